//! What a job did, in the words that commands and pipelines share.

use std::path::Path;

use comfy_table::{CellAlignment, Table};
use indicatif::HumanCount;
use skep_engine::Written;

use crate::{Exported, ImportedTable};

/// The mysql client's borders.
const BORDERS: &str = "||--+-++|    ++++++";

/// `1 row`, or `2,000 rows`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

pub fn written_remarks(written: &Written) -> Vec<String> {
    let Written { partitions, rounded_values, replaced_values, rejected_rows, rejects_file, .. } = written;
    let remarks = [
        (*partitions > 0).then(|| count(*partitions as u64, "partition")),
        (*rounded_values > 0).then(|| format!("rounded {}", count(*rounded_values, "value"))),
        (*replaced_values > 0).then(|| format!("replaced delimiters in {}", count(*replaced_values, "value"))),
        rejects_file
            .as_ref()
            .map(|file| format!("rejected {}, kept in {}", count(*rejected_rows, "row"), file.display())),
    ];
    remarks.into_iter().flatten().collect()
}

impl ImportedTable {
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.created.then(|| "created the table".to_owned()));
        remarks.extend(written_remarks(&self.written));
        if !self.columns_left_out.is_empty() {
            remarks.push(format!("left out the columns that it lacks: {}", self.columns_left_out.join(", ")));
        }
        if self.zero_dates > 0 {
            remarks.push(format!("{} became NULL", count(self.zero_dates, "zero date")));
        }
        remarks.extend(self.notes.iter().cloned());
        remarks.extend(self.cursor.iter().map(|value| format!("cursor at {value}")));
        remarks
    }
}

pub fn export_remarks(exported: &Exported, rejects_file: Option<&Path>) -> Vec<String> {
    let Exported { rejected, deleted, created_table, columns_left_out, method, .. } = exported;
    let remarks = [
        created_table.then(|| "created the table".to_owned()),
        (*deleted > 0).then(|| format!("deleted {}", count(*deleted, "old row"))),
        (!columns_left_out.is_empty()).then(|| format!("left out generated columns: {}", columns_left_out.join(", "))),
        rejects_file.map(|file| format!("rejected {}, kept in {}", count(*rejected, "row"), file.display())),
        Some(format!("by {method}")),
    ];
    remarks.into_iter().flatten().collect()
}

/// An aligned table, in which a Chinese character takes two columns.
pub fn draw_table(header: Option<&[String]>, is_numeric: &[bool], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(BORDERS);
    if let Some(names) = header {
        table.set_header(names.iter().cloned().map(visible));
    }
    table.add_rows(rows.map(|row| row.into_iter().map(visible)));
    for (column, _) in table.column_iter_mut().zip(is_numeric).filter(|(_, is_numeric)| **is_numeric) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.to_string()
}

/// A control character in a value would break the alignment, or give orders to the terminal.
fn visible(text: String) -> String {
    if !text.contains(char::is_control) {
        return text;
    }
    text.chars().map(|it| if it.is_control() { it.escape_debug().to_string() } else { it.to_string() }).collect()
}
