//! Decodes rows from bytes in memory as if a server had sent them. It is the way in for `fuzz/`.

use skep_error::Result;
use skep_types::Column;

use crate::source::batches::Batches;
use crate::{Description, Piece, mysql, postgres};

/// `answer` is the packets of a prepared statement's result. `types` has the protocol's type and flags for each column.
pub fn mysql(answer: &[u8], types: &[(u8, u16)], columns: Vec<Column>) -> Result<Vec<Piece>> {
    pieces(columns, |batches| mysql::replay(answer, types, batches))
}

/// `messages` are those of a binary `COPY`. `types` has the OID of each column's type.
pub fn postgres(messages: &[&[u8]], types: &[u32], columns: Vec<Column>) -> Result<Vec<Piece>> {
    pieces(columns, |batches| postgres::replay(messages, types, batches))
}

pub(crate) fn pieces(columns: Vec<Column>, decode: impl FnOnce(&mut Batches) -> Result<()>) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut deliver = |piece| {
        pieces.push(piece);
        Ok(())
    };
    let description =
        Description { columns, source_types: Vec::new(), comment: None, key: Vec::new(), estimated_rows: None };
    let mut batches = Batches::new(description, true, &mut deliver);
    decode(&mut batches)?;
    batches.flush()?;
    Ok(pieces)
}
