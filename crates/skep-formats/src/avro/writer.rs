//! Writing an Avro file.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use arrow::array::RecordBatch;
use skep_error::Result;
use skep_types::{Column, arrow_schema};

use super::binary::{WEIGHTLESS_VALUES, put_count};
use super::container::{CODEC_KEY, Marker, SCHEMA_KEY, header};
use super::encode::{self, Encoder};
use super::{AvroFormat, Record, blocks};
use crate::format::check_types;
use crate::shift::{Shift, ZONE_MARK};
use crate::{Codec, FileWriter, Unwritable, years};

/// Before compression. Small enough to stay in the processor's cache.
const BLOCK_BYTES: usize = 256 << 10;

/// These tell Hive and Spark to read old dates and times by today's rules.
const HEADER_MARKS: [(&str, &str); 3] =
    [("writer.proleptic", "true"), ("writer.zone.conversion.legacy", "false"), ("org.apache.spark.version", "3.1.0")];

impl AvroFormat {
    pub(crate) fn unwritable(&self, columns: &[Column], batch: &RecordBatch) -> Vec<Unwritable> {
        let mut found = [years::unwritable(batch), self.shift.unwritable(batch)].concat();
        // Only a table's own schema can be narrower than its columns. If it is unlike them, the writer says so.
        let declared = self.declared.as_ref().filter(|_| check_types(columns, batch).is_ok());
        let mut scratch = Vec::new();
        for (column, encoder) in declared.and_then(|record| encoders(record, columns, batch).ok()).unwrap_or_default() {
            for row in 0..batch.num_rows() {
                scratch.clear();
                found.extend(encoder.encode(&mut scratch, row).err().map(|reason| Unwritable { row, column, reason }));
            }
        }
        found
    }

    pub(crate) fn writer(&self, columns: &[Column], mut out: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        let record = self.record(columns)?;
        encoders(&record, columns, &RecordBatch::new_empty(arrow_schema(columns)))?;
        let random = RandomState::new();
        let marker: Marker = std::array::from_fn(|index| random.hash_one(index) as u8);
        let own = [
            (SCHEMA_KEY, record.json.as_str()),
            (CODEC_KEY, blocks::name_of(self.codec)?),
            (ZONE_MARK, self.shift.zone()),
        ];
        out.write_all(&header(&[&own[..], &HEADER_MARKS].concat(), marker))?;
        let block = Block { out, codec: self.codec, marker, rows: 0, bytes: Vec::new(), packed: Vec::new() };
        Ok(Box::new(AvroWriter { record, columns: columns.to_vec(), shift: self.shift.clone(), block }))
    }
}

fn encoders<'a>(record: &'a Record, columns: &[Column], batch: &RecordBatch) -> Result<Vec<(usize, Encoder<'a>)>> {
    let members = columns.iter().map(|column| (column.name.as_str(), &column.hive_type));
    encode::fields(&record.fields, members, batch.columns())
}

struct AvroWriter {
    record: Record,
    columns: Vec<Column>,
    shift: Shift,
    block: Block,
}

impl FileWriter for AvroWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        check_types(&self.columns, batch)?;
        if let Some(value) = years::unwritable(batch).first() {
            return Err(value.reason.in_column(&self.columns[value.column]));
        }
        let batch = &self.shift.apply(batch)?;
        let encoders = encoders(&self.record, &self.columns, batch)?;
        for row in 0..batch.num_rows() {
            for (column, encoder) in &encoders {
                encoder.encode(&mut self.block.bytes, row).map_err(|flaw| flaw.in_column(&self.columns[*column]))?;
            }
            self.block.rows += 1;
            if self.block.bytes.len() >= BLOCK_BYTES || self.block.rows >= WEIGHTLESS_VALUES as usize {
                self.block.end()?;
            }
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.block.bytes.capacity() + self.block.packed.capacity()
    }

    fn flush_buffered(&mut self) -> Result<()> {
        self.block.end()?;
        (self.block.bytes, self.block.packed) = Default::default();
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.block.end()?;
        Ok(self.block.out.flush()?)
    }
}

/// The rows that are not yet in the file.
struct Block {
    out: Box<dyn Write + Send>,
    codec: Codec,
    marker: Marker,
    rows: usize,
    bytes: Vec<u8>,
    packed: Vec<u8>,
}

impl Block {
    fn end(&mut self) -> Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        blocks::check_size(self.bytes.len())?;
        blocks::pack(self.codec, &mut self.bytes, &mut self.packed)?;
        blocks::check_size(self.packed.len())?;
        self.bytes.clear();
        let mut sizes = Vec::new();
        put_count(&mut sizes, std::mem::take(&mut self.rows));
        put_count(&mut sizes, self.packed.len());
        self.packed.extend(self.marker);
        self.out.write_all(&sizes)?;
        Ok(self.out.write_all(&self.packed)?)
    }
}
