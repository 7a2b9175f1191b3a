//! The one line that says what a job did.

use std::time::Instant;

use indicatif::HumanCount;
use serde_json::{Value, json};
use skep_engine::Written;
use skep_error::Result;

use super::{print, say};

/// A rate over fewer rows than this says only how long starting takes.
const ROWS_FOR_A_RATE: u64 = 10_000;

pub struct Summary {
    pub headline: String,
    pub rows: u64,
    pub started: Instant,
    pub remarks: Vec<String>,
    /// An object with the rest of the fields of the JSON form.
    pub details: Value,
}

impl Summary {
    pub fn print(self, json: bool) -> Result<()> {
        let seconds = self.started.elapsed().as_secs_f64();
        if json {
            let mut summary = json!({ "status": "done", "rows": self.rows, "seconds": (seconds * 1e3).round() / 1e3 });
            if let (Value::Object(summary), Value::Object(details)) = (&mut summary, self.details) {
                summary.extend(details);
            }
            return print(summary);
        }
        let mut line = format!("{} in {seconds:.2} s", self.headline);
        if self.rows >= ROWS_FOR_A_RATE {
            line += &format!(" ({} rows/s)", HumanCount((self.rows as f64 / seconds) as u64));
        }
        say([vec![line], self.remarks].concat().join("; "));
        Ok(())
    }
}

pub fn written_json(target: &str, written: &Written) -> Value {
    json!({
        "table": target,
        "rows": written.rows,
        "partitions": written.partitions,
        "rounded_values": written.rounded_values,
        "replaced_values": written.replaced_values,
        "rejected_rows": written.rejected_rows,
        "rejects_file": written.rejects_file.as_ref().map(|file| file.to_string_lossy()),
    })
}
