//! A field's default, from its JSON to the bytes that a file would hold. Then it is read like any other value.

use serde_json::Value;
use skep_error::{Error, Result};

use super::binary::{put_bytes, put_count, put_items, put_long};
use super::schema::{Field, Schema};

/// `None` if the field is NULL where it is missing.
pub(super) fn encoded(field: &Field) -> Result<Option<Vec<u8>>> {
    let Some(default) = field.default.as_ref().filter(|default| !default.is_null()) else { return Ok(None) };
    let mut out = Vec::new();
    put(&mut out, &field.schema, default)
        .ok_or_else(|| Error::invalid(format!("the default of the Avro field {} is not of its type", field.name)))?;
    Ok(Some(out))
}

fn put(out: &mut Vec<u8>, schema: &Schema, value: &Value) -> Option<()> {
    match schema {
        Schema::Null => value.as_null()?,
        Schema::Boolean => out.push(value.as_bool()?.into()),
        Schema::Int | Schema::Date => put_long(out, i32::try_from(value.as_i64()?).ok()?.into()),
        Schema::Long | Schema::Timestamp(_) => put_long(out, value.as_i64()?),
        Schema::Float => out.extend((value.as_f64()? as f32).to_le_bytes()),
        Schema::Double => out.extend(value.as_f64()?.to_le_bytes()),
        Schema::Bytes(size) | Schema::Decimal { size, .. } => {
            // Each character stands for one byte.
            let bytes = value.as_str()?.chars().map(|byte| u8::try_from(byte).ok()).collect::<Option<Vec<_>>>()?;
            match size {
                None => put_bytes(out, &bytes),
                Some(size) => out.extend((bytes.len() == *size).then_some(bytes)?),
            }
        }
        Schema::String | Schema::Char(_) | Schema::Varchar(_) => put_bytes(out, value.as_str()?.as_bytes()),
        Schema::Enum(symbols) => put_count(out, symbols.iter().position(|symbol| value == symbol)?),
        Schema::Array(item) => {
            put_items(out, value.as_array()?.iter(), |out, value| put(out, item, value).ok_or(())).ok()?;
        }
        Schema::Map(item) => {
            let put_entry = |out: &mut Vec<u8>, (key, value): (&String, _)| {
                put_bytes(out, key.as_bytes());
                put(out, item, value).ok_or(())
            };
            put_items(out, value.as_object()?.iter(), put_entry).ok()?;
        }
        Schema::Record(fields) => {
            for field in fields {
                put(out, &field.schema, value.as_object()?.get(&field.name).or(field.default.as_ref())?)?;
            }
        }
        Schema::Union(branches) => {
            let branch = branches.iter().position(|branch| (*branch == Schema::Null) == value.is_null())?;
            put_count(out, branch);
            put(out, &branches[branch], value)?;
        }
    }
    Some(())
}
