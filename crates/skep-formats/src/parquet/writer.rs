//! Writing a Parquet file.

use std::io::{self, Write};
use std::iter;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Field;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use skep_error::Result;
use skep_types::Column;

use super::chunk::FlatChunk;
use super::extremes::Extremes;
use super::stand_in::{Schemas, relabel, stand_in};
use super::{ParquetFormat, library_error, tuning};
use crate::format::check_types;
use crate::shift::{Shift, ZONE_MARK};
use crate::{FileWriter, years};

/// A row group is held in memory until it ends.
const ROW_GROUP_BYTES: usize = 16 << 20;

/// These tell Hive and Spark to read old dates and times by today's rules.
const FOOTER_MARKS: [(&str, &str); 3] = [
    ("writer.date.proleptic", "true"),
    ("writer.zone.conversion.legacy", "false"),
    // Spark refuses old dates unless the file says that it follows Spark 3.1 or later.
    ("org.apache.spark.version", "3.1.0"),
];

/// Hive 3 ignores the zone of a file whose writer's name does not start with that of Java's library.
const CREATED_BY: &str = concat!("parquet-mr compatible skep version ", env!("CARGO_PKG_VERSION"));

impl ParquetFormat {
    pub(crate) fn writer(&self, columns: &[Column], out: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        let schemas = Schemas::new(columns)?;
        let marks = FOOTER_MARKS.into_iter().chain([(ZONE_MARK, self.shift.zone())]);
        let marks = marks.map(|(key, value)| KeyValue::new(key.to_owned(), value.to_owned()));
        let properties = WriterProperties::builder()
            .set_created_by(CREATED_BY.to_owned())
            .set_key_value_metadata(Some(marks.collect()))
            .build();
        let file = SerializedFileWriter::new(out, schemas.declared.root_schema_ptr(), Arc::new(properties));
        let (file, columns) = (file.map_err(library_error)?, columns.to_vec());
        Ok(Box::new(ParquetWriter {
            compression: tuning::compression(self.codec)?,
            columns,
            shift: self.shift.clone(),
            schemas,
            chunks: Vec::new(),
            file,
        }))
    }
}

struct ParquetWriter {
    compression: Compression,
    columns: Vec<Column>,
    shift: Shift,
    schemas: Schemas,
    /// One for each column. Empty between row groups.
    chunks: Vec<(Chunk, Extremes)>,
    file: SerializedFileWriter<Box<dyn Write + Send>>,
}

enum Chunk {
    Flat(Box<FlatChunk>),
    /// One for each scalar in the column's type.
    Library(Vec<ArrowColumnWriter>),
}

impl Chunk {
    fn write(&mut self, field: &Field, array: &ArrayRef) -> Result<(), ParquetError> {
        match self {
            Self::Flat(chunk) => chunk.write(array),
            Self::Library(writers) => {
                compute_leaves(field, array)?.iter().zip(writers).try_for_each(|(leaf, writer)| writer.write(leaf))
            }
        }
    }

    fn memory_size(&self) -> usize {
        match self {
            Self::Flat(chunk) => chunk.memory_size(),
            Self::Library(writers) => writers.iter().map(ArrowColumnWriter::memory_size).sum(),
        }
    }
}

impl ParquetWriter {
    fn start_row_group(&mut self, first: &RecordBatch) -> Result<(), ParquetError> {
        let properties = Arc::new(tuning::properties(self.compression, &self.columns, first));
        // The library makes column writers only for a file, from which it takes the schema and the properties.
        let schema = self.schemas.encoded.root_schema_ptr();
        let model = SerializedFileWriter::new(io::sink(), schema, Arc::clone(&properties))?;
        let factory = ArrowRowGroupWriterFactory::new(&model, Arc::clone(&self.schemas.stand_in));
        let mut writers = factory.create_column_writers(0)?.into_iter().enumerate().peekable();
        for (position, field) in self.schemas.stand_in.fields().iter().enumerate() {
            let is_own = |(leaf, _): &(usize, _)| self.schemas.encoded.get_column_root_idx(*leaf) == position;
            let leaves = iter::from_fn(|| writers.next_if(is_own)).map(|(_, writer)| writer).collect();
            let flat = tuning::flat_chunk(&properties, field, first.column(position)).map(Box::new);
            self.chunks.push((flat.map_or(Chunk::Library(leaves), Chunk::Flat), Extremes::default()));
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<(), ParquetError> {
        if self.chunks.is_empty() {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        let mut declared = self.schemas.declared.columns().iter();
        for ((chunk, extremes), column) in self.chunks.drain(..).zip(&self.columns) {
            let describe = |metadata: &mut ColumnChunkMetaData| {
                if let Some(statistics) = extremes.statistics(&column.hive_type.to_arrow()) {
                    *metadata = metadata.clone().into_builder().set_statistics(statistics).build()?;
                }
                Ok::<_, ParquetError>(())
            };
            match chunk {
                Chunk::Flat(chunk) => {
                    let leaf =
                        declared.next().ok_or_else(|| ParquetError::General("a column is missing".to_owned()))?;
                    let (bytes, mut closed) = chunk.close(leaf)?;
                    describe(&mut closed.metadata)?;
                    group.append_column(&bytes, closed)?;
                }
                Chunk::Library(leaves) => {
                    for (chunk, leaf) in leaves.into_iter().zip(&mut declared) {
                        let mut chunk = chunk.close()?;
                        relabel(&mut chunk.close_mut().metadata, leaf)?;
                        describe(&mut chunk.close_mut().metadata)?;
                        chunk.append_to_row_group(&mut group)?;
                    }
                }
            }
        }
        group.close().map(drop)
    }
}

impl FileWriter for ParquetWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        check_types(&self.columns, batch)?;
        if let Some(value) = years::unwritable(batch).first() {
            return Err(value.reason.in_column(&self.columns[value.column]));
        }
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let batch = &self.shift.apply(batch)?;
        if self.chunks.is_empty() {
            self.start_row_group(batch).map_err(library_error)?;
        }
        let columns = self.schemas.stand_in.fields().iter().zip(batch.columns());
        for ((chunk, extremes), (field, array)) in self.chunks.iter_mut().zip(columns) {
            extremes.add(array);
            chunk.write(field, &stand_in(array)?).map_err(library_error)?;
        }
        if self.buffered_bytes() >= ROW_GROUP_BYTES { self.flush_buffered() } else { Ok(()) }
    }

    fn buffered_bytes(&self) -> usize {
        self.chunks.iter().map(|(chunk, _)| chunk.memory_size()).sum()
    }

    fn flush_buffered(&mut self) -> Result<()> {
        self.end_row_group().map_err(library_error)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush_buffered()?;
        self.file.finish().map(drop).map_err(library_error)
    }
}
