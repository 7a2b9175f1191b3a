//! Aligned tables, in which a Chinese character takes two columns.

use skep_jobs::words::draw_table;
use skep_types::{Column, Printer};

use super::Layout;

/// Aligning needs every row, so a long result is drawn as several tables.
const PAGE_ROWS: usize = 5000;

pub(super) struct Pages {
    header: Option<Vec<String>>,
    is_numeric: Vec<bool>,
    rows: Vec<Vec<String>>,
    is_first: bool,
}

impl Pages {
    pub(super) fn new(header: Option<Vec<String>>, columns: &[Column]) -> Self {
        let is_numeric = columns.iter().map(|column| column.hive_type.is_numeric()).collect();
        Self { header, is_numeric, rows: Vec::new(), is_first: true }
    }

    fn draw(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(draw_table(self.header.as_deref(), &self.is_numeric, self.rows.drain(..)).as_bytes());
        out.push(b'\n');
        self.is_first = false;
    }
}

impl Layout for Pages {
    fn row(&mut self, values: &[Printer], row: usize, out: &mut Vec<u8>) {
        self.rows.push(values.iter().map(|value| value.text(row).unwrap_or_else(|| "NULL".to_owned())).collect());
        if self.rows.len() == PAGE_ROWS {
            self.draw(out);
        }
    }

    fn end(&mut self, out: &mut Vec<u8>) {
        if !self.rows.is_empty() || (self.is_first && self.header.is_some()) {
            self.draw(out);
        }
    }
}
