//! What a statement gives back.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, arrow_schema};

use crate::{Rows, Written};

pub enum Outcome {
    Done,
    Rows(Rows),
    Written { target: String, written: Written },
}

impl Outcome {
    /// Rows of strings.
    pub(crate) fn rows<const N: usize>(names: [&str; N], rows: &[[String; N]]) -> Result<Self> {
        let columns = Vec::from(names.map(|name| Column::new(name, HiveType::String)));
        let array = |column| Arc::new(StringArray::from_iter_values(rows.iter().map(|row: &[String; N]| &row[column])));
        let arrays = (0..N).map(|column| array(column) as ArrayRef).collect();
        let batch = RecordBatch::try_new(arrow_schema(&columns), arrays).map_err(Error::internal)?;
        Ok(Self::Rows(Rows::ready(columns, batch)))
    }

    /// One column of strings.
    pub(crate) fn lines(name: &str, lines: impl IntoIterator<Item = String>) -> Result<Self> {
        Self::rows([name], &lines.into_iter().map(|line| [line]).collect::<Vec<_>>())
    }
}
