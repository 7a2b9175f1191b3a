//! JSON text as arrays and maps of strings. Hive has none of these, so warehouses have written them in Java.

use std::sync::Arc;

use arrow::array::{ArrayBuilder, StringBuilder};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use skep_error::Result;
use skep_types::HiveType;

use super::text::{each_member, put_value, strict};
use crate::Typed;
use crate::call::{Call, Parameter};
use crate::kernel::nested::{self, Ends};
use crate::registry::Builder::Scalar;
use crate::registry::Entry;

pub(crate) const FUNCTIONS: &[Entry] = &[
    ("json_to_array(json)", "The items of a JSON array, as strings. NULL for any other text.", Scalar(json_to_array)),
    ("json_to_map(json)", "The members of a JSON object, as strings. NULL for any other text.", Scalar(json_to_map)),
    ("json_object_keys(json)", "The keys of a JSON object. NULL for any other text.", Scalar(json_object_keys)),
];

pub(crate) fn json_to_array(call: Call) -> Result<Typed> {
    call.kernel(&[Parameter::Text], HiveType::Array(HiveType::String.into()), |batch| {
        let (texts, mut ends, mut values) = (batch.text(0), Ends::new(batch.rows), Values::default());
        for row in 0..batch.rows {
            let text = texts.at(row).map(strict);
            let items = text.as_deref().and_then(|text| serde_json::from_str::<Vec<&RawValue>>(text).ok());
            items.iter().flatten().for_each(|item| values.push(item.get()));
            ends.push(values.strings.len(), items.is_some())?;
        }
        ends.finish(batch.result(), Arc::new(values.strings.finish()))
    })
}

fn json_to_map(call: Call) -> Result<Typed> {
    call.kernel(&[Parameter::Text], HiveType::Map(HiveType::String.into(), HiveType::String.into()), |batch| {
        let (texts, mut ends) = (batch.text(0), Ends::new(batch.rows));
        let (mut keys, mut values) = (StringBuilder::new(), Values::default());
        for row in 0..batch.rows {
            let text = texts.at(row).map(strict);
            let members = text.as_deref().and_then(members);
            for (key, value) in members.iter().flatten() {
                keys.append_value(key);
                values.push(value);
            }
            ends.push(keys.len(), members.is_some())?;
        }
        ends.finish(batch.result(), nested::entries(Arc::new(keys.finish()), Arc::new(values.strings.finish()))?)
    })
}

fn json_object_keys(call: Call) -> Result<Typed> {
    call.kernel(&[Parameter::Text], HiveType::Array(HiveType::String.into()), |batch| {
        let (texts, mut ends, mut keys) = (batch.text(0), Ends::new(batch.rows), StringBuilder::new());
        for row in 0..batch.rows {
            let text = texts.at(row).map(strict);
            let members = text.as_deref().and_then(members);
            members.iter().flatten().for_each(|(key, _)| keys.append_value(key));
            ends.push(keys.len(), members.is_some())?;
        }
        ends.finish(batch.result(), Arc::new(keys.finish()))
    })
}

/// An object's members in their order. Of a key that repeats, the last value counts.
fn members(text: &str) -> Option<IndexMap<String, &str>> {
    let mut members = IndexMap::new();
    each_member(text, |key, value| _ = members.insert(key.to_owned(), value)).map(|()| members)
}

/// JSON values, spelt as `get_json_object` spells them.
#[derive(Default)]
struct Values {
    strings: StringBuilder,
    scratch: Vec<u8>,
}

impl Values {
    fn push(&mut self, json: &str) {
        self.scratch.clear();
        let written = put_value(json, &mut self.scratch);
        self.strings.append_option(written.and_then(|()| str::from_utf8(&self.scratch).ok()));
    }
}
