//! Dividing one stream's rows between partitions: one file for each, in bounded memory, however many there are.

use std::collections::HashMap;
use std::mem;
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::compute::interleave_record_batch;
use skep_error::{Error, Result};
use skep_formats::FileWriter;
use skep_types::Printer;
use skep_warehouse::{Location, Staging};

use super::Destination;
use super::buckets::Piece;
use super::conform::Conformed;
use super::spill::{Place, Spill};
use crate::buckets::Placement;

/// The first partitions get a writer each. The rows of the others are set aside and written in turn at the end.
const MAX_OPEN_FILES: usize = 12;
const MAX_PARTITIONS: usize = 100_000;
/// Rows are copied out in pieces, so that the copy adds little to what is held.
const ROWS_AT_A_TIME: usize = 8192;

/// Rows that wait for their bucket's file, and where those of each bucket are.
pub(super) type SetAside = (Spill, Vec<Piece>);

pub(super) struct PartitionedWriter<'a> {
    destination: &'a Destination,
    /// With this, each bucket of a partition counts as a partition, and all are set aside.
    placement: Option<&'a Placement>,
    staging: &'a Staging,
    scratch_folder: &'a Path,
    memory: usize,
    partitions: Vec<Partition>,
    /// Positions in `partitions`, by the printed values of the dynamic keys.
    positions: HashMap<Vec<u8>, usize>,
    /// Batches whose rows go several ways. Dividing many at once gives each partition rows enough to be worth a call.
    held: Vec<RecordBatch>,
    held_bytes: usize,
    spill: Option<Spill>,
}

#[derive(Default)]
struct Partition {
    values: Vec<String>,
    bucket: u32,
    file: Option<OpenFile>,
    /// Batch and row, in `held`.
    rows: Vec<(usize, usize)>,
    spilled: Vec<Place>,
}

struct OpenFile {
    location: Location,
    writer: Box<dyn FileWriter>,
}

impl<'a> PartitionedWriter<'a> {
    pub(super) fn new(
        destination: &'a Destination,
        placement: Option<&'a Placement>,
        staging: &'a Staging,
        scratch: &'a Path,
        memory: usize,
    ) -> Self {
        Self {
            destination,
            placement,
            staging,
            scratch_folder: scratch,
            memory,
            partitions: Vec::new(),
            positions: HashMap::new(),
            held: Vec::new(),
            held_bytes: 0,
            spill: None,
        }
    }

    pub(super) fn write(&mut self, Conformed { data, keys }: &Conformed) -> Result<()> {
        if data.num_rows() == 0 {
            return Ok(());
        }
        let keys = keys.iter().map(|key| Printer::new(key)).collect::<Result<Vec<_>>>()?;
        let buckets = self.placement.map(|placement| placement.buckets(data)).transpose()?;
        if keys.is_empty() && buckets.is_none() {
            let only = self.position(&[], &keys, 0, 0)?;
            return self.deliver(only, data);
        }
        let (mut key, mut previous, mut position) = (Vec::new(), Vec::new(), 0);
        for row in 0..data.num_rows() {
            key.clear();
            for printer in &keys {
                if !printer.is_null(row) {
                    printer.write(row, &mut key);
                }
                // No text holds this byte.
                key.push(0xFF);
            }
            let bucket = buckets.as_ref().map_or(0, |buckets| buckets.value(row).cast_unsigned());
            key.extend(bucket.to_le_bytes());
            if key != previous {
                position = self.position(&key, &keys, row, bucket)?;
                mem::swap(&mut key, &mut previous);
            }
            self.partitions[position].rows.push((self.held.len(), row));
        }
        self.held_bytes += data.get_array_memory_size() + data.num_rows() * size_of::<(usize, usize)>();
        self.held.push(data.clone());
        let enough = if self.partitions.len() > MAX_OPEN_FILES { self.memory / 2 } else { self.memory / 16 };
        if self.held_bytes > enough { self.divide() } else { Ok(()) }
    }

    /// The finished files, each with its partition's values.
    pub(super) fn finish(mut self) -> Result<Vec<(Vec<String>, Location)>> {
        let (held, mut files) = (mem::take(&mut self.held), Vec::new());
        for partition in mem::take(&mut self.partitions) {
            let mut file = partition.file.map_or_else(|| self.open(), Ok)?;
            let spilled = (self.spill.as_mut().into_iter())
                .flat_map(|spill| partition.spilled.iter().map(move |&place| spill.get(place)));
            for batch in spilled.chain(gather(&held, &partition.rows)) {
                file.writer.write(&batch?)?;
                if file.writer.buffered_bytes() > self.memory / 2 {
                    file.writer.flush_buffered()?;
                }
            }
            file.writer.finish()?;
            files.push((partition.values, file.location));
        }
        self.staging.seal(&files.iter().map(|(_, file)| file.clone()).collect::<Vec<_>>())?;
        Ok(files)
    }

    /// In place of [`Self::finish`], for buckets: each has one file, which takes the rows of all the streams.
    pub(super) fn set_aside(mut self) -> Result<Option<SetAside>> {
        self.divide()?;
        let piece = |Partition { values, bucket, spilled, .. }| Piece { values, bucket, places: spilled };
        Ok(self.spill.map(|spill| (spill, self.partitions.into_iter().map(piece).collect())))
    }

    fn position(&mut self, key: &[u8], keys: &[Printer], row: usize, bucket: u32) -> Result<usize> {
        if let Some(&position) = self.positions.get(key) {
            return Ok(position);
        }
        if self.partitions.len() == MAX_PARTITIONS {
            return Err(Error::refused(format!("the rows fall into more than {MAX_PARTITIONS} partitions or buckets"))
                .hint("partition by something coarser, such as the day or the month"));
        }
        let values = self.destination.partition_values(keys.iter().map(|key| key.text(row)));
        self.partitions.push(Partition { values, bucket, ..Partition::default() });
        self.positions.insert(key.to_vec(), self.partitions.len() - 1);
        Ok(self.partitions.len() - 1)
    }

    fn divide(&mut self) -> Result<()> {
        let held = mem::take(&mut self.held);
        self.held_bytes = 0;
        for position in 0..self.partitions.len() {
            let rows = mem::take(&mut self.partitions[position].rows);
            gather(&held, &rows).try_for_each(|batch| self.deliver(position, &batch?))?;
        }
        Ok(())
    }

    fn deliver(&mut self, position: usize, batch: &RecordBatch) -> Result<()> {
        if position >= MAX_OPEN_FILES || self.placement.is_some() {
            let mut spill = self.spill.take().map_or_else(|| Spill::new(self.scratch_folder), Ok)?;
            self.partitions[position].spilled.push(spill.put(batch)?);
            self.spill = Some(spill);
            return Ok(());
        }
        let file = self.partitions[position].file.take().map_or_else(|| self.open(), Ok)?;
        self.partitions[position].file.insert(file).writer.write(batch)?;

        let open = self.partitions.iter_mut().take(MAX_OPEN_FILES).filter_map(|partition| partition.file.as_mut());
        let writers: Vec<_> = open.map(|file| &mut file.writer).collect();
        if writers.iter().map(|writer| writer.buffered_bytes()).sum::<usize>() <= self.memory {
            return Ok(());
        }
        writers.into_iter().max_by_key(|writer| writer.buffered_bytes()).map_or(Ok(()), |most| most.flush_buffered())
    }

    fn open(&self) -> Result<OpenFile> {
        let (location, sink) = self.staging.create()?;
        Ok(OpenFile { location, writer: self.destination.format.writer(&self.destination.columns, sink)? })
    }
}

fn gather<'a>(held: &'a [RecordBatch], rows: &'a [(usize, usize)]) -> impl Iterator<Item = Result<RecordBatch>> + 'a {
    let held: Vec<_> = held.iter().collect();
    rows.chunks(ROWS_AT_A_TIME).map(move |rows| interleave_record_batch(&held, rows).map_err(Error::internal))
}
