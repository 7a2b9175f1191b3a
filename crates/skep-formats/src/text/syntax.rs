//! How a line holds a row. This is all that the SerDes differ in.

use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch};
use serde::{Deserialize, Serialize};
use skep_error::Result;
use skep_types::{Column, HiveType};

use super::Serde;
use super::csv::Csv;
use super::delimited::Delimited;
use super::json::Json;
use super::records::Records;
use super::regex::Pattern;
use super::spark_csv::SparkCsv;
use crate::format::check_types;
use crate::{Flaw, Properties};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Syntax {
    Delimited(Delimited),
    Csv(Csv),
    SparkCsv(SparkCsv),
    Json(Json),
    Regex(Pattern),
    Records(Box<Records>),
}

impl Syntax {
    pub(super) fn new(serde: Option<Serde>, properties: &Properties) -> Result<Self> {
        match serde {
            None => Delimited::new(properties).map(Self::Delimited),
            Some(Serde::MultiDelimit | Serde::ContribMultiDelimit) => Delimited::multi(properties).map(Self::Delimited),
            Some(Serde::OpenCsv) => Csv::new(properties).map(Self::Csv),
            Some(Serde::SparkCsv) => SparkCsv::new(properties).map(Self::SparkCsv),
            Some(Serde::Json | Serde::HcatalogJson) => Json::hive(properties).map(Self::Json),
            Some(Serde::OpenxJson) => Json::openx(properties).map(Self::Json),
            Some(Serde::Regex | Serde::ContribRegex) => Pattern::new(properties).map(Self::Regex),
        }
    }

    /// Reads the columns at `positions` among those `stored`.
    pub(super) fn parser(&self, stored: &[Column], positions: &[usize]) -> Result<Box<dyn LineParser>> {
        let leading = positions.iter().max().map_or(0, |last| last + 1);
        Ok(match self {
            Self::Delimited(delimited) => Box::new(delimited.parser(leading, stored.len())),
            Self::Csv(csv) => Box::new(csv.parser(leading)),
            Self::Records(records) => Box::new(records.parser(leading)),
            Self::SparkCsv(csv) => Box::new(csv.parser(leading)),
            Self::Json(json) => Box::new(json.parser(stored, positions)),
            Self::Regex(pattern) => Box::new(pattern.parser(leading, stored.len())?),
        })
    }

    pub(super) fn encoder<'a>(
        &'a self,
        columns: &[Column],
        batch: &'a RecordBatch,
    ) -> Result<Box<dyn LineEncoder + 'a>> {
        check_types(columns, batch)?;
        Ok(match self {
            Self::Delimited(delimited) => Box::new(delimited.encoder(columns, batch)?),
            Self::Csv(csv) => Box::new(csv.encoder(columns, batch)?),
            Self::SparkCsv(csv) => Box::new(csv.encoder(columns, batch)?),
            Self::Json(json) => Box::new(json.encoder(columns, batch)?),
            Self::Records(records) => Box::new(records.encoder(columns, batch)?),
            Self::Regex(_) => return Err(Pattern::read_only()),
        })
    }

    /// What a header line has between the names of the columns.
    pub(super) fn separator(&self) -> &[u8] {
        match self {
            Self::Delimited(delimited) => delimited.field_delimiter(),
            Self::Csv(csv) => csv.separator(),
            Self::Records(records) => records.delimiter(),
            Self::SparkCsv(csv) => csv.separator(),
            Self::Json(_) | Self::Regex(_) => b",",
        }
    }
}

/// Some lines of UTF-8, without their endings.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    /// Less than 2 GiB, with [`WINDOW`](super::search::WINDOW) to spare after the last line.
    pub(super) bytes: &'a [u8],
    pub(super) lines: &'a [Range<usize>],
}

pub(super) trait LineParser: Send {
    /// Finds the fields of these lines, and forgets the last ones.
    fn split(&mut self, block: Block<'_>) -> Result<()>;

    /// One column of the block that was split.
    fn column(&self, bytes: &[u8], position: usize, hive_type: &HiveType) -> Result<ArrayRef>;
}

/// Encodes one batch. The same code decides what cannot be written, so the two never disagree.
pub(super) trait LineEncoder {
    fn columns(&self) -> usize;

    /// Appends a value with the punctuation that goes with it.
    fn field(&self, row: usize, column: usize, out: &mut Vec<u8>) -> Result<(), Flaw>;

    /// Whether it is already known that no value of a column has a flaw.
    fn is_flawless(&self, column: usize) -> bool;

    #[inline]
    fn end_line(&self, out: &mut Vec<u8>) {
        out.push(b'\n');
    }

    /// Appends a row with its ending. The error has the column.
    fn line(&self, row: usize, out: &mut Vec<u8>) -> Result<(), (usize, Flaw)> {
        for column in 0..self.columns() {
            self.field(row, column, out).map_err(|flaw| (column, flaw))?;
        }
        self.end_line(out);
        Ok(())
    }
}
