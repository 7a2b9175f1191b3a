//! The rows that are held in memory together, and stored column by column.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StructArray};
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::{Stream, StripeFooter, Type};
use prost::Message;
use skep_error::Result;

use super::column::ColumnWriter;
use super::compress::Compressor;
use super::statistics::Statistics;
use super::stream::Chunks;

/// The rows in a row group, the least that a reader can skip.
pub(super) const GROUP_ROWS: usize = 10_000;

pub(super) struct Stripe {
    columns: Vec<ColumnWriter>,
    rows: usize,
}

#[derive(Default)]
pub(super) struct FinishedStripe {
    pub(super) indexes: Vec<Chunks>,
    pub(super) data: Vec<Chunks>,
    pub(super) footer: StripeFooter,
    pub(super) statistics: Vec<Statistics>,
}

impl Stripe {
    pub(super) fn new(types: &[Type]) -> Self {
        Self { columns: types.iter().map(ColumnWriter::new).collect(), rows: 0 }
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn room_in_group(&self) -> usize {
        GROUP_ROWS - self.rows % GROUP_ROWS
    }

    pub(super) fn memory(&self) -> usize {
        self.columns.iter().map(ColumnWriter::memory).sum()
    }

    /// `rows` must not be empty, and must fit the row group.
    pub(super) fn write(&mut self, rows: &StructArray, compressor: Compressor) -> Result<()> {
        let mut waiting: Vec<(u32, ArrayRef)> = vec![(0, Arc::new(rows.clone()))];
        while let Some((column, array)) = waiting.pop() {
            waiting.extend(self.columns[column as usize].write(array, compressor)?);
        }
        self.rows += rows.len();
        if self.rows.is_multiple_of(GROUP_ROWS) { self.end_group(compressor) } else { Ok(()) }
    }

    fn end_group(&mut self, compressor: Compressor) -> Result<()> {
        self.columns.iter_mut().try_for_each(|column| column.end_group(compressor))
    }

    pub(super) fn finish(mut self, compressor: Compressor) -> Result<FinishedStripe> {
        if !self.rows.is_multiple_of(GROUP_ROWS) {
            self.end_group(compressor)?;
        }
        let (mut stripe, mut data_streams) = (FinishedStripe::default(), Vec::new());
        for (number, column) in (0..).zip(self.columns) {
            let (encoded, index, statistics) = column.finish(compressor)?;
            let index = Chunks::of(&index.encode_to_vec(), compressor)?;
            stripe.footer.streams.push(describe(StreamKind::RowIndex, number, &index));
            stripe.indexes.push(index);
            for (kind, stream) in encoded.streams {
                data_streams.push(describe(kind, number, &stream.chunks));
                stripe.data.push(stream.chunks);
            }
            stripe.footer.columns.push(encoded.encoding);
            stripe.statistics.push(statistics);
        }
        stripe.footer.streams.extend(data_streams);
        // Readers restore the clock time that the writer saw in this zone.
        stripe.footer.writer_timezone = Some("UTC".to_owned());
        Ok(stripe)
    }
}

fn describe(kind: StreamKind, column: u32, chunks: &Chunks) -> Stream {
    Stream { kind: Some(kind.into()), column: Some(column), length: Some(chunks.bytes() as u64) }
}
