//! Cutting rows into what the server is sent: pieces of one `LOAD DATA` stream, or whole `INSERT` statements.

use std::mem;

use arrow::array::{ArrayRef, AsArray};
use skep_error::{Error, Result};

use super::encode::{FIELDS, LITERALS};
use crate::target::{Encoder, Fields, Method, Rows};

/// Large enough that the wait between two statements is nothing beside the work of one.
const CHUNK_BYTES: usize = 256 * 1024;
/// Room in a packet for the command and the few words around a piece of a value.
const PACKET_SLACK: usize = 128;

pub(crate) struct Chunk {
    pub(super) text: Vec<u8>,
    /// Zero for a statement that only prepares the next.
    pub(super) rows: u64,
}

/// What comes before and after the rows of an `INSERT`.
pub(super) struct Insert {
    pub(super) head: String,
    pub(super) tail: String,
}

pub(crate) struct Chunker {
    /// `None` for `LOAD DATA`.
    insert: Option<Insert>,
    /// The server's `max_allowed_packet`.
    packet: usize,
    names: Vec<String>,
    staged: bool,
    chunk: Chunk,
}

impl Chunker {
    pub(super) fn new(insert: Option<Insert>, packet: usize, names: Vec<String>, staged: bool) -> Self {
        Self { insert, packet, names, staged, chunk: Chunk { text: Vec::new(), rows: 0 } }
    }

    /// No statement can carry such a value, or select it again. `LOAD DATA` could store some, but both ways agree.
    fn refuse_values_past_a_packet(&self, rows: &Rows<'_>) -> Result<()> {
        for (array, name) in rows.columns.iter().zip(&self.names) {
            let offsets = (array.as_string_opt::<i32>().map(|strings| strings.offsets()))
                .or_else(|| array.as_binary_opt::<i32>().map(|bytes| bytes.offsets()));
            let large =
                offsets.and_then(|offsets| offsets.lengths().enumerate().find(|&(_, bytes)| bytes > self.packet));
            if let Some((row, bytes)) = large {
                let (place, packet) = (rows.name(row), self.packet);
                return Err(Error::refused(format!(
                    "{name} has {bytes} bytes in {place}, and the server takes {packet}"
                ))
                .hint("raise the server's max_allowed_packet"));
            }
        }
        Ok(())
    }

    fn take(&mut self) -> Option<Chunk> {
        if self.chunk.rows == 0 {
            return None;
        }
        let mut chunk = mem::replace(&mut self.chunk, Chunk { text: Vec::with_capacity(2 * CHUNK_BYTES), rows: 0 });
        chunk.text.extend(self.insert.iter().flat_map(|insert| insert.tail.bytes()));
        Some(chunk)
    }

    fn stream(&mut self, rows: &Rows<'_>, send: &mut impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        let fields = Fields::new(&rows.columns, &FIELDS)?;
        for row in 0..rows.len() {
            fields.write_row(row, &mut self.chunk.text);
            self.chunk.text.push(b'\n');
            self.chunk.rows += 1;
            if self.chunk.text.len() >= CHUNK_BYTES {
                self.take().map(&mut *send).transpose()?;
            }
        }
        Ok(())
    }

    fn statements(&mut self, rows: &Rows<'_>, around: usize, send: &mut impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        let fields = Fields::new(&rows.columns, &LITERALS)?;
        let longest = self.packet.saturating_sub(PACKET_SLACK + around);
        let mut values = Vec::new();
        for row in 0..rows.len() {
            values.clear();
            fields.write_row(row, &mut values);
            if self.chunk.text.len() + values.len() > CHUNK_BYTES.min(longest) {
                self.take().map(&mut *send).transpose()?;
            }
            if values.len() > longest {
                values.clear();
                self.send_ahead(&rows.columns, &fields, row, &mut values, send)?;
                self.append(&values);
                // The next such row needs the same variables.
                self.take().map(&mut *send).transpose()?;
            } else {
                self.append(&values);
            }
        }
        Ok(())
    }

    fn append(&mut self, values: &[u8]) {
        let lead = self.insert.as_ref().filter(|_| self.chunk.rows == 0).map_or(",", |insert| &insert.head);
        for part in [lead.as_bytes(), b"(", values, b")"] {
            self.chunk.text.extend_from_slice(part);
        }
        self.chunk.rows += 1;
    }

    /// For a row that no packet holds: builds its strings in variables, piece by piece, and puts those in `values`.
    fn send_ahead(
        &self,
        columns: &[ArrayRef],
        fields: &Fields<'_>,
        row: usize,
        values: &mut Vec<u8>,
        send: &mut impl FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        let piece_bytes = (self.packet.saturating_sub(PACKET_SLACK) / 2).max(1);
        for (column, array) in columns.iter().enumerate() {
            let text = array.as_string_opt::<i32>().map(|strings| strings.value(row).as_bytes());
            let bytes = text.or_else(|| array.as_binary_opt::<i32>().map(|bytes| bytes.value(row)));
            let Some(bytes) = bytes.filter(|bytes| array.is_valid(row) && !bytes.is_empty()) else {
                fields.write(column, row, values);
                values.push(b',');
                continue;
            };
            for (index, piece) in bytes.chunks(piece_bytes).enumerate() {
                let so_far = if index == 0 { "X''".to_owned() } else { format!("@v{column}") };
                let mut statement = format!("SET @v{column} = CONCAT({so_far}, ").into_bytes();
                LITERALS.write_bytes(piece, &mut statement);
                statement.push(b')');
                send(Chunk { text: statement, rows: 0 })?;
            }
            let variable =
                if text.is_some() { format!("CONVERT(@v{column} USING utf8mb4),") } else { format!("@v{column},") };
            values.extend(variable.bytes());
        }
        values.pop();
        Ok(())
    }
}

impl Encoder for Chunker {
    type Chunk = Chunk;

    fn method(&self) -> Method {
        if self.insert.is_some() { Method::Inserts } else { Method::LoadData }
    }

    fn refuses_repeated_keys(&self) -> bool {
        self.staged
    }

    fn encode(&mut self, rows: &Rows<'_>, send: &mut impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        self.refuse_values_past_a_packet(rows)?;
        match &self.insert {
            Some(insert) => self.statements(rows, insert.head.len() + insert.tail.len(), send),
            None => self.stream(rows, send),
        }
    }

    fn finish(mut self) -> Option<Chunk> {
        self.take()
    }
}
