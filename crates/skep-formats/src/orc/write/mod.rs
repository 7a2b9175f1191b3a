//! Writing an ORC file: its stripes, then the footers that describe them.

mod column;
mod compress;
mod dictionary;
mod patches;
mod runs;
mod schema;
mod statistics;
mod stream;
mod strings;
mod stripe;
mod values;
mod width;

use std::io::{BufWriter, Write};
use std::mem;

use arrow::array::{RecordBatch, StructArray};
use orc_rust::proto::{CalendarKind, Footer, Metadata, PostScript, StripeInformation, StripeStatistics, Type};
use prost::Message;
use skep_error::Result;
use skep_types::Column;

use self::compress::{BLOCK_BYTES, Compressor};
use self::statistics::Statistics;
use self::stream::Chunks;
use self::stripe::{GROUP_ROWS, Stripe};
use super::MAGIC;
use crate::format::check_types;
use crate::{Codec, FileWriter, Flaw, Unwritable, years};

/// The layout of Hive 0.12, which every later version writes too.
const FORMAT_VERSION: [u32; 2] = [0, 12];
/// Readers trust statistics by the faults of Java's writer that this number says are absent. From 7 on they trust those
/// of timestamps and decimals, and 7 is the last that Hive 3 knows.
const WRITER_VERSION: u32 = 7;
/// A stripe is held in memory until it ends.
const STRIPE_BYTES: usize = 32 << 20;

pub(super) fn unwritable(batch: &RecordBatch) -> Vec<Unwritable> {
    let mut found = years::unwritable(batch);
    found.extend(years::find(batch, Flaw::JustBefore1970, values::is_just_before_1970));
    found
}

pub(super) fn writer(codec: Codec, columns: &[Column], out: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
    let (types, compressor) = (schema::types(columns)?, Compressor::new(codec)?);
    let mut out = BufWriter::new(out);
    out.write_all(MAGIC.as_bytes())?;
    Ok(Box::new(OrcWriter {
        columns: columns.to_vec(),
        stripe: Stripe::new(&types),
        stripes: Vec::new(),
        metadata: Metadata::default(),
        statistics: vec![Statistics::default(); types.len()],
        types,
        compressor,
        out,
        written: MAGIC.len() as u64,
    }))
}

struct OrcWriter {
    columns: Vec<Column>,
    types: Vec<Type>,
    stripe: Stripe,
    stripes: Vec<StripeInformation>,
    metadata: Metadata,
    /// Of the whole file, for each of `types`.
    statistics: Vec<Statistics>,
    compressor: Compressor,
    out: BufWriter<Box<dyn Write + Send>>,
    written: u64,
}

impl OrcWriter {
    /// Returns how many bytes the streams took.
    fn put(&mut self, streams: impl IntoIterator<Item = Chunks>) -> Result<u64> {
        let start = self.written;
        for stream in streams {
            stream.write_to(&mut self.out)?;
            self.written += stream.bytes() as u64;
        }
        Ok(self.written - start)
    }

    fn put_message(&mut self, message: &impl Message) -> Result<u64> {
        let chunks = Chunks::of(&message.encode_to_vec(), self.compressor)?;
        self.put([chunks])
    }
}

impl FileWriter for OrcWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        check_types(&self.columns, batch)?;
        if let Some(value) = unwritable(batch).first() {
            return Err(value.reason.in_column(&self.columns[value.column]));
        }
        let (rows, mut done) = (StructArray::from(batch.clone()), 0);
        while done < batch.num_rows() {
            let count = self.stripe.room_in_group().min(batch.num_rows() - done);
            self.stripe.write(&rows.slice(done, count), self.compressor)?;
            done += count;
            if self.buffered_bytes() >= STRIPE_BYTES {
                self.flush_buffered()?;
            }
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.stripe.memory()
    }

    fn flush_buffered(&mut self) -> Result<()> {
        if self.stripe.rows() == 0 {
            return Ok(());
        }
        let stripe = mem::replace(&mut self.stripe, Stripe::new(&self.types));
        let (rows, stripe) = (stripe.rows(), stripe.finish(self.compressor)?);
        let information = StripeInformation {
            offset: Some(self.written),
            index_length: Some(self.put(stripe.indexes)?),
            data_length: Some(self.put(stripe.data)?),
            footer_length: Some(self.put_message(&stripe.footer)?),
            number_of_rows: Some(rows as u64),
            ..StripeInformation::default()
        };
        self.stripes.push(information);
        let col_stats = statistics::describe(&stripe.statistics, &self.types);
        self.metadata.stripe_stats.push(StripeStatistics { col_stats });
        self.statistics.iter_mut().zip(&stripe.statistics).for_each(|(file, stripe)| file.merge(stripe));
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush_buffered()?;
        let metadata = mem::take(&mut self.metadata);
        let footer = Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(self.written),
            number_of_rows: Some(self.stripes.iter().map(StripeInformation::number_of_rows).sum()),
            statistics: statistics::describe(&self.statistics, &self.types),
            stripes: mem::take(&mut self.stripes),
            types: mem::take(&mut self.types),
            row_index_stride: Some(GROUP_ROWS as u32),
            calendar: Some(CalendarKind::ProlepticGregorian.into()),
            software_version: Some(concat!("skep ", env!("CARGO_PKG_VERSION")).to_owned()),
            ..Footer::default()
        };
        let postscript = PostScript {
            metadata_length: Some(self.put_message(&metadata)?),
            footer_length: Some(self.put_message(&footer)?),
            compression: Some(self.compressor.kind().into()),
            compression_block_size: Some(BLOCK_BYTES as u64),
            version: FORMAT_VERSION.into(),
            writer_version: Some(WRITER_VERSION),
            magic: Some(MAGIC.to_owned()),
            ..PostScript::default()
        };
        self.out.write_all(&postscript.encode_to_vec())?;
        self.out.write_all(&[postscript.encoded_len() as u8])?;
        Ok(self.out.flush()?)
    }
}
