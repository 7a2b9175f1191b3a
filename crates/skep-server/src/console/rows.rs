//! Rows as JSON. Every cell is text or null, since JavaScript's numbers would lose digits.

use arrow::array::RecordBatch;
use serde_json::{Value, json};
use skep_error::Result;
use skep_types::{Column, Printer};

pub(super) fn columns_json(columns: &[Column]) -> Vec<Value> {
    columns
        .iter()
        .map(|it| json!({ "name": it.name, "type": it.hive_type.to_string(), "comment": it.comment }))
        .collect()
}

pub(super) fn cells(batches: &[RecordBatch]) -> Result<Vec<Vec<Option<String>>>> {
    let mut rows = Vec::new();
    for batch in batches {
        let printers = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        rows.extend((0..batch.num_rows()).map(|row| printers.iter().map(|printer| cell(printer, row)).collect()));
    }
    Ok(rows)
}

/// Bytes that are not text are shown in hexadecimal.
fn cell(printer: &Printer, row: usize) -> Option<String> {
    (!printer.is_null(row)).then(|| {
        let mut bytes = Vec::new();
        printer.write(row, &mut bytes);
        String::from_utf8(bytes).unwrap_or_else(|error| format!("0x{}", hex::encode_upper(error.as_bytes())))
    })
}
