//! PostgreSQL's array columns.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryBuilder};
use arrow::datatypes::DataType;
use skep_error::Result;

use super::{Checked, Values, check, into_strings, require};
use crate::target::misfit::{Fault, Misfit};
use crate::target::{Domain, Fields, Syntax};

const QUOTED_ITEMS: Syntax = Syntax {
    null: b"NULL",
    separator: b',',
    quote: Some(b'"'),
    before_hex: b"",
    escapes: &[(b'\\', b'\\'), (b'"', b'"')],
};
const BINARY_ITEMS: Syntax = Syntax { quote: None, before_hex: br"\\x", ..QUOTED_ITEMS };

/// Checks each item against `item`, and writes each array as `{1,2}`.
pub(super) fn literals(values: &Values<'_>, item: &Domain, takes_text: bool, round: bool) -> Result<Checked> {
    let Some(lists) = values.array.as_list_opt::<i32>() else {
        return Ok(values.strings(|text| require(takes_text && text.ends_with('}'), Fault::Not("an array"))));
    };
    // A slice shares the items of the whole array.
    let offsets: Vec<_> = lists.offsets().iter().map(|&offset| (offset - lists.offsets()[0]) as usize).collect();
    let items = lists.values().slice(lists.offsets()[0] as usize, offsets[lists.len()]);
    let items = match check(&items, item, round)? {
        Ok(items) => [items],
        Err(Misfit { row: item, fault }) => {
            return Ok(Err(Misfit { row: offsets.partition_point(|&offset| offset <= item) - 1, fault }));
        }
    };
    let syntax = if *items[0].data_type() == DataType::Binary { &BINARY_ITEMS } else { &QUOTED_ITEMS };
    let fields = Fields::new(&items, syntax)?;
    let (mut builder, mut literal) = (BinaryBuilder::new(), Vec::new());
    for (row, ends) in offsets.windows(2).enumerate() {
        literal.clear();
        literal.push(b'{');
        for item in ends[0]..ends[1] {
            literal.extend((item > ends[0]).then_some(syntax.separator));
            fields.write(0, item, &mut literal);
        }
        literal.push(b'}');
        builder.append_option(lists.is_valid(row).then_some(&literal));
    }
    Ok(into_strings(builder.finish()).map(|literals| Arc::new(literals) as _))
}
