//! Rows as JSON.

use skep_formats::local::distinct_names;
use skep_types::Printer;

use super::Layout;

/// An array of objects, one on each line.
pub(super) struct Json {
    keys: Vec<String>,
    is_empty: bool,
}

impl Json {
    /// A repeated name gets a number, since JSON readers keep only one value for a key.
    pub(super) fn new(names: &[String]) -> Self {
        let keys = distinct_names(names).into_iter();
        Self { keys: keys.map(|key| format!("{}:", serde_json::Value::from(key))).collect(), is_empty: true }
    }
}

impl Layout for Json {
    fn row(&mut self, values: &[Printer], row: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(if std::mem::take(&mut self.is_empty) { b"[\n{" } else { b",\n{" });
        for (index, (key, value)) in self.keys.iter().zip(values).enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend_from_slice(key.as_bytes());
            value.write_json(row, out);
        }
        out.push(b'}');
    }

    fn end(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.is_empty { b"[]\n" } else { b"\n]\n" });
    }
}
