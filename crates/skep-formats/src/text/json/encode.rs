//! Rows to JSON objects.

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Float32Type, Float64Type};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, Printer};

use super::Json;
use super::decode::is_lower_case;
use crate::nested::items_of;
use crate::text::syntax::LineEncoder;
use crate::{Flaw, years};

/// The members of an object, each with the punctuation and the key that come before it.
pub(in crate::text) struct Object<'a>(Vec<(Vec<u8>, Encoder<'a>)>);

struct Encoder<'a> {
    json: &'a Json,
    array: &'a dyn Array,
    printer: Printer<'a>,
    shape: Shape<'a>,
}

enum Shape<'a> {
    /// Whole numbers, decimals and booleans.
    Bare,
    Floating,
    Text,
    Time,
    /// Hive 3 keeps bytes as a string, so they must be UTF-8.
    Binary,
    Array(&'a [i32], Box<Encoder<'a>>),
    Map(&'a [i32], Box<[Encoder<'a>; 2]>),
    Struct(Object<'a>),
}

impl Json {
    pub(in crate::text) fn encoder<'a>(&'a self, columns: &[Column], batch: &'a RecordBatch) -> Result<Object<'a>> {
        let columns = columns.iter().map(|column| (&column.name, &column.hive_type));
        self.object(columns.zip(batch.columns().iter().map(AsRef::as_ref)))
    }

    fn object<'a, 'n>(
        &'a self,
        members: impl Iterator<Item = ((&'n String, &'n HiveType), &'a dyn Array)>,
    ) -> Result<Object<'a>> {
        let (mut object, mut keys) = (Vec::new(), std::collections::HashSet::new());
        for ((name, hive_type), array) in members {
            let key = self.key_of(name);
            if !keys.insert(if self.minds_case { key.to_owned() } else { key.to_lowercase() }) {
                return Err(Error::refused(format!("two values would have the JSON key `{key}`"))
                    .hint("give each column a name of its own"));
            }
            let mut opening = vec![if object.is_empty() { b'{' } else { b',' }];
            serde_json::to_writer(&mut opening, key).map_err(Error::internal)?;
            opening.push(b':');
            object.push((opening, self.value(hive_type, array)?));
        }
        Ok(Object(object))
    }

    fn value<'a>(&'a self, hive_type: &HiveType, array: &'a dyn Array) -> Result<Encoder<'a>> {
        let shape = match hive_type {
            HiveType::Array(item) => {
                let list = array.as_list::<i32>();
                Shape::Array(list.value_offsets(), Box::new(self.value(item, list.values())?))
            }
            HiveType::Map(key, value) => {
                let map = array.as_map();
                let pair = [self.value(key, map.keys())?, self.value(value, map.values())?];
                Shape::Map(map.value_offsets(), Box::new(pair))
            }
            HiveType::Struct(fields) => {
                let arrays = array.as_struct().columns().iter().map(AsRef::as_ref);
                Shape::Struct(self.object(fields.iter().map(|(name, field)| (name, field)).zip(arrays))?)
            }
            HiveType::Binary => Shape::Binary,
            _ if hive_type.is_floating() => Shape::Floating,
            _ if hive_type.is_text() => Shape::Text,
            _ if hive_type.is_temporal() => Shape::Time,
            _ => Shape::Bare,
        };
        Ok(Encoder { json: self, array, printer: Printer::new(array)?, shape })
    }
}

impl LineEncoder for Object<'_> {
    fn columns(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn field(&self, row: usize, column: usize, out: &mut Vec<u8>) -> Result<(), Flaw> {
        let (opening, value) = &self.0[column];
        out.extend_from_slice(opening);
        value.write(row, out)?;
        if column + 1 == self.0.len() {
            out.push(b'}');
        }
        Ok(())
    }

    fn is_flawless(&self, column: usize) -> bool {
        let (_, Encoder { json, array, shape, .. }) = &self.0[column];
        match shape {
            Shape::Bare | Shape::Text => true,
            Shape::Time => json.times.is_empty() && !years::any_outside(*array),
            _ => false,
        }
    }
}

impl Encoder<'_> {
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Flaw> {
        match &self.shape {
            _ if self.printer.is_null(row) => out.extend_from_slice(b"null"),
            Shape::Floating if !self.is_finite(row) => return Err(Flaw::NotInJson),
            Shape::Bare | Shape::Floating => self.printer.write(row, out),
            Shape::Binary if str::from_utf8(self.array.as_binary::<i32>().value(row)).is_err() => {
                return Err(Flaw::NotInJson);
            }
            Shape::Text | Shape::Binary => self.printer.write_json(row, out),
            Shape::Time if years::is_outside(self.array, row) => return Err(Flaw::YearOutOfRange),
            Shape::Time => {
                out.push(b'"');
                let start = out.len();
                self.printer.write(row, out);
                if out[start..].contains(&b':') && self.json.times.misreads(&out[start..]) {
                    return Err(Flaw::OtherTime);
                }
                out.push(b'"');
            }
            Shape::Array(offsets, item) => enclose(*b"[]", items_of(offsets, row), out, |at, out| item.write(at, out))?,
            Shape::Map(offsets, pair) => enclose(*b"{}", items_of(offsets, row), out, |at, out| {
                pair[0].write_key(at, out)?;
                out.push(b':');
                pair[1].write(at, out)
            })?,
            Shape::Struct(object) => (0..object.columns()).try_for_each(|member| object.field(row, member, out))?,
        }
        Ok(())
    }

    fn write_key(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Flaw> {
        let start = out.len();
        self.write(row, out)?;
        match self.shape {
            Shape::Bare | Shape::Floating => {
                out.insert(start, b'"');
                out.push(b'"');
            }
            Shape::Text if self.json.lowers_map_keys() && !is_lower_case(&out[start..]) => return Err(Flaw::KeyCase),
            Shape::Text | Shape::Time | Shape::Binary => {}
            Shape::Array(..) | Shape::Map(..) | Shape::Struct(_) => return Err(Flaw::NotInJson),
        }
        Ok(())
    }

    fn is_finite(&self, row: usize) -> bool {
        self.array.as_primitive_opt::<Float64Type>().is_none_or(|numbers| numbers.value(row).is_finite())
            && self.array.as_primitive_opt::<Float32Type>().is_none_or(|numbers| numbers.value(row).is_finite())
    }
}

fn enclose(
    [open, close]: [u8; 2],
    items: std::ops::Range<usize>,
    out: &mut Vec<u8>,
    write: impl Fn(usize, &mut Vec<u8>) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    out.push(open);
    for item in items.clone() {
        if item > items.start {
            out.push(b',');
        }
        write(item, out)?;
    }
    out.push(close);
    Ok(())
}
