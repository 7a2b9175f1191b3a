//! Writing a Parquet file.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use skep_error::Result;
use skep_types::Column;

use super::stand_in::{Schemas, relabel, stand_in};
use super::{ParquetFormat, library_error, tuning};
use crate::format::check_types;
use crate::{Codec, FileWriter, Flaw, Unwritable, years};

/// A row group is held in memory until it ends.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// These tell Hive and Spark to shift no time, and to read old dates in today's calendar.
const FOOTER_MARKS: [(&str, &str); 4] = [
    ("writer.time.zone", "UTC"),
    ("writer.date.proleptic", "true"),
    ("writer.zone.conversion.legacy", "false"),
    // Spark refuses old dates unless the file says that it follows Spark 3.1 or later.
    ("org.apache.spark.version", "3.1.0"),
];

impl ParquetFormat {
    pub(crate) fn unwritable(batch: &RecordBatch) -> Vec<Unwritable> {
        let suspects = batch.columns().iter().enumerate().filter(|(_, array)| years::any_outside(array));
        let found = suspects.flat_map(|(column, array)| {
            let rows = (0..array.len()).filter(|&row| years::is_outside(array, row));
            rows.map(move |row| Unwritable { row, column, reason: Flaw::YearOutOfRange })
        });
        found.collect()
    }

    pub(crate) fn writer(&self, columns: &[Column], out: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        let schemas = Schemas::new(columns)?;
        let marks = FOOTER_MARKS.map(|(key, value)| KeyValue::new(key.to_owned(), value.to_owned()));
        let properties = WriterProperties::builder().set_key_value_metadata(Some(marks.into())).build();
        let file = SerializedFileWriter::new(out, schemas.declared.root_schema_ptr(), Arc::new(properties));
        let (file, columns) = (file.map_err(library_error)?, columns.to_vec());
        Ok(Box::new(ParquetWriter { codec: self.codec, columns, schemas, chunks: Vec::new(), file }))
    }
}

struct ParquetWriter {
    codec: Codec,
    columns: Vec<Column>,
    schemas: Schemas,
    /// One for each scalar of the schema. Empty between row groups.
    chunks: Vec<ArrowColumnWriter>,
    file: SerializedFileWriter<Box<dyn Write + Send>>,
}

impl ParquetWriter {
    fn start_row_group(&mut self, first: &RecordBatch) -> Result<(), ParquetError> {
        let properties = Arc::new(tuning::properties(self.codec, &self.columns, first));
        // The library makes column writers only for a file, from which it takes the schema and the properties.
        let model = SerializedFileWriter::new(io::sink(), self.schemas.encoded.root_schema_ptr(), properties)?;
        let factory = ArrowRowGroupWriterFactory::new(&model, Arc::clone(&self.schemas.stand_in));
        self.chunks = factory.create_column_writers(0)?;
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<(), ParquetError> {
        if self.chunks.is_empty() {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for (chunk, declared) in self.chunks.drain(..).zip(self.schemas.declared.columns()) {
            let mut chunk = chunk.close()?;
            relabel(&mut chunk.close_mut().metadata, declared)?;
            chunk.append_to_row_group(&mut group)?;
        }
        group.close().map(drop)
    }
}

impl FileWriter for ParquetWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        check_types(&self.columns, batch)?;
        if let Some(value) = ParquetFormat::unwritable(batch).first() {
            return Err(value.reason.in_column(&self.columns[value.column]));
        }
        if batch.num_rows() == 0 {
            return Ok(());
        }
        if self.chunks.is_empty() {
            self.start_row_group(batch).map_err(library_error)?;
        }
        let mut chunks = self.chunks.iter_mut();
        for (field, array) in self.schemas.stand_in.fields().iter().zip(batch.columns()) {
            let leaves = compute_leaves(field, &stand_in(array)?).map_err(library_error)?;
            leaves.iter().zip(&mut chunks).try_for_each(|(leaf, chunk)| chunk.write(leaf)).map_err(library_error)?;
        }
        if self.buffered_bytes() >= ROW_GROUP_BYTES { self.flush_buffered() } else { Ok(()) }
    }

    fn buffered_bytes(&self) -> usize {
        self.chunks.iter().map(ArrowColumnWriter::memory_size).sum()
    }

    fn flush_buffered(&mut self) -> Result<()> {
        self.end_row_group().map_err(library_error)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush_buffered()?;
        self.file.finish().map(drop).map_err(library_error)
    }
}
