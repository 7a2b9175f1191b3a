//! Passing over a value that is not wanted.

use super::binary::{Damaged, Input};
use super::schema::Schema;

#[inline(always)]
pub(super) fn skip(schema: &Schema, input: &mut Input<'_>) -> Result<(), Damaged> {
    let schema = match schema {
        Schema::Union(branches) => &branches[input.index(branches.len())?],
        other => other,
    };
    match schema {
        Schema::Null => Ok(()),
        Schema::Int | Schema::Long | Schema::Date | Schema::Timestamp(_) | Schema::Enum(_) => input.long().map(drop),
        Schema::Boolean => input.array::<1>().map(drop),
        Schema::Float => input.array::<4>().map(drop),
        Schema::Double => input.array::<8>().map(drop),
        Schema::Bytes(size) | Schema::Decimal { size, .. } => input.bytes(*size).map(drop),
        Schema::String | Schema::Char(_) | Schema::Varchar(_) => input.bytes(None).map(drop),
        nested => skip_nested(nested, input),
    }
}

#[inline(never)]
fn skip_nested(schema: &Schema, input: &mut Input<'_>) -> Result<(), Damaged> {
    match schema {
        Schema::Array(item) => input.items(|input| skip(item, input)).map(drop),
        Schema::Map(value) => input.items(|input| input.bytes(None).and_then(|_| skip(value, input))).map(drop),
        Schema::Record(fields) => fields.iter().try_for_each(|field| skip(&field.schema, input)),
        other => skip(other, input),
    }
}
