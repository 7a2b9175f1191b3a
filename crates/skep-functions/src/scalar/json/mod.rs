//! Reading values out of JSON text. Only what is asked for is parsed into values.

mod outline;
pub(crate) mod parts;
mod path;
mod text;

use std::cell::LazyCell;

use arrow::array::ArrayRef;
use skep_error::Result;
use skep_types::HiveType;

use self::outline::Outline;
use self::path::{Step, descend, follow, read_path};
use self::text::{each_member, put_value, strict};
use crate::Typed;
use crate::call::{Call, Parameter};
use crate::kernel::Batch;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;

pub(super) const FUNCTIONS: &[Entry] = &[(
    "get_json_object(json, path)",
    "The value at a path such as `$.items[0].id`, as a string. NULL if there is none.",
    Scalar(get_json_object),
)];

fn get_json_object(call: Call) -> Result<Typed> {
    let path = match call.env.switches.spark_strings {
        true => call.pattern(1, |path| Ok(read_path(path)))?,
        // Hive also takes `$.[0]` for `$[0]`.
        false => call.pattern(1, |path| {
            Ok(path.strip_prefix("$.[").map_or_else(|| read_path(path), |rest| read_path(&format!("$[{rest}"))))
        })?,
    };
    call.kernel(&[Parameter::Text], HiveType::String, move |batch| {
        let (texts, places, mut paths) = (batch.text(0), batch.places(0), path.read(batch));
        let outline = LazyCell::new(|| Outline::of(batch.raw(0)));
        batch.written(|row, out| {
            let (json, path) = (texts.at(row)?, paths.at(row)?.as_deref()?);
            if let [Step::Member(key), rest @ ..] = path
                && let Some(object) = outline.object(places.at(row)?, json)
            {
                return descend(object.member(key)?, rest, out);
            }
            follow(&strict(json), path, out)
        })
    })
}

/// For `json_tuple`: a column for each argument after the first, holding the member that it names.
pub(crate) fn members(batch: &Batch) -> Result<Vec<ArrayRef>> {
    let (texts, text_type) = (batch.text(0), HiveType::String.to_arrow());
    let documents: Vec<_> = (0..batch.rows).map(|row| texts.at(row).map(strict)).collect();
    let keys: Vec<_> = (1..batch.arity()).map(|index| batch.text(index)).collect();
    let mut found = vec![None; batch.rows * keys.len()];
    for (row, (document, found)) in documents.iter().zip(found.chunks_mut(keys.len().max(1))).enumerate() {
        let keep = |name: &str, value| {
            keys.iter()
                .zip(&mut *found)
                .filter(|(key, _)| key.at(row) == Some(name))
                .for_each(|(_, it)| *it = Some(value));
        };
        if document.as_ref().and_then(|document| each_member(document, keep)).is_none() {
            found.fill(None);
        }
    }
    let columns = Batch::new(Vec::new(), batch.rows, &text_type);
    (0..keys.len()).map(|index| columns.written(|row, out| put_value(found[row * keys.len() + index]?, out))).collect()
}
