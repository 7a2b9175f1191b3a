//! Sorting any number of records in a fixed amount of memory: sorted runs go to scratch files, and are then merged.

use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use skep_engine::{Progress, scratch_file};
use skep_error::{Context, Error, Result};

/// In a run, each record follows its length.
const LENGTH_BYTES: usize = size_of::<u32>();
const READ_BYTES: usize = 32 << 10;
const WRITE_BYTES: usize = 256 << 10;

/// What a sort may use.
#[derive(Clone, Copy)]
pub(super) struct Scratch<'s> {
    pub(super) folder: &'s Path,
    pub(super) memory: usize,
    pub(super) progress: &'s Progress,
}

/// Turns one stream's records into runs.
pub(super) struct Sorter<'s> {
    memory: usize,
    bytes: Vec<u8>,
    records: Vec<Range<usize>>,
    file: RunFile<'s>,
    runs: Vec<Run>,
}

impl<'s> Sorter<'s> {
    /// One of `streams` that share the memory.
    pub(super) fn new(scratch: Scratch<'s>, streams: usize) -> Self {
        let (memory, file) = (scratch.memory / streams.max(1), RunFile::new(scratch.folder));
        Self { memory, bytes: Vec::new(), records: Vec::new(), file, runs: Vec::new() }
    }

    /// Adds the record that `write` appends.
    pub(super) fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.records.push(start..self.bytes.len());
        if self.bytes.len() + size_of_val(&self.records[..]) < self.memory { Ok(()) } else { self.spill() }
    }

    /// Records that all fit in memory stay there.
    pub(super) fn finish(mut self) -> Result<Vec<Run>> {
        if !self.runs.is_empty() {
            self.spill()?;
            return Ok(self.runs);
        }
        let mut buffer = Vec::with_capacity(self.bytes.len() + self.records.len() * LENGTH_BYTES);
        drain_sorted(&self.bytes, &mut self.records).try_for_each(|record| write_record(record, &mut buffer))?;
        Ok(vec![Run { buffer, ..Run::default() }])
    }

    fn spill(&mut self) -> Result<()> {
        let mut sorted = drain_sorted(&self.bytes, &mut self.records);
        self.runs.push(self.file.append(move |put| sorted.try_for_each(put))?);
        self.bytes.clear();
        Ok(())
    }
}

fn drain_sorted<'r>(bytes: &'r [u8], records: &'r mut Vec<Range<usize>>) -> impl Iterator<Item = &'r [u8]> {
    // Rows tend to come in long stretches of key order, which the stable sort only has to merge.
    records.sort_by_key(|record| &bytes[record.clone()]);
    records.drain(..).map(|record| &bytes[record])
}

fn write_record(record: &[u8], out: &mut impl Write) -> Result<()> {
    let length = u32::try_from(record.len()).map_err(|_| Error::unsupported("a row is larger than 4 GB"))?;
    out.write_all(&length.to_le_bytes())?;
    Ok(out.write_all(record)?)
}

/// A scratch file of runs, which is made for the first of them and goes with the last.
struct RunFile<'s> {
    folder: &'s Path,
    file: Option<Arc<File>>,
    length: u64,
}

impl<'s> RunFile<'s> {
    fn new(folder: &'s Path) -> Self {
        Self { folder, file: None, length: 0 }
    }

    /// `fill` puts the run's records, in order.
    fn append(&mut self, fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>) -> Result<Run> {
        let file = self.file.take().map_or_else(|| scratch_file(self.folder).map(Arc::new), Ok)?;
        let failure = || format!("cannot write a scratch file in {}", self.folder.display());
        let (mut out, start, mut longest) = (BufWriter::with_capacity(WRITE_BYTES, &*file), self.length, 0);
        fill(&mut |record| {
            longest = record.len().max(longest);
            self.length += (LENGTH_BYTES + record.len()) as u64;
            write_record(record, &mut out).context(failure)
        })?;
        out.flush().context(failure)?;
        self.file = Some(Arc::clone(&file));
        Ok(Run { file: self.file.clone(), unread: start..self.length, longest, ..Run::default() })
    }
}

/// Sorted records, in a buffer and then in a file.
#[derive(Default)]
pub(super) struct Run {
    buffer: Vec<u8>,
    /// The current record's place in the buffer.
    head: Range<usize>,
    file: Option<Arc<File>>,
    unread: Range<u64>,
    /// The length of the longest record in the file.
    longest: usize,
}

impl Run {
    fn head(&self) -> &[u8] {
        &self.buffer[self.head.clone()]
    }

    /// Moves to the next record, if there is one.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let rest = &self.buffer[self.head.end..];
            let wanted = LENGTH_BYTES + rest.first_chunk().map_or(0, |length| u32::from_le_bytes(*length) as usize);
            if wanted <= rest.len() {
                self.head = self.head.end + LENGTH_BYTES..self.head.end + wanted;
                return Ok(true);
            }
            let Some(file) = self.file.as_ref().filter(|_| !self.unread.is_empty()) else { return Ok(false) };
            let kept = rest.len();
            let more = ((wanted.max(READ_BYTES) - kept) as u64).min(self.unread.end - self.unread.start);
            self.buffer.copy_within(self.head.end.., 0);
            self.buffer.resize(kept + more as usize, 0);
            file.read_exact_at(&mut self.buffer[kept..], self.unread.start).context(|| "cannot read a scratch file")?;
            (self.head, self.unread.start) = (0..0, self.unread.start + more);
        }
    }

    /// What it takes to read the run, besides what it holds already.
    fn memory(&self) -> usize {
        self.file.as_ref().map_or(0, |_| self.longest.max(READ_BYTES))
    }
}

/// The run with the least record is the greatest, and so on top of a heap.
impl Ord for Run {
    fn cmp(&self, other: &Self) -> Ordering {
        other.head().cmp(self.head())
    }
}

impl PartialOrd for Run {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.head() == other.head()
    }
}

impl Eq for Run {}

/// The records of many runs, in order.
pub(super) struct Records<'s> {
    runs: BinaryHeap<Run>,
    progress: &'s Progress,
}

impl<'s> Records<'s> {
    /// If there are too many runs to read at once, some are first merged into longer ones.
    pub(super) fn merge(scratch: Scratch<'s>, mut runs: VecDeque<Run>) -> Result<Self> {
        let mut needed: usize = runs.iter().map(Run::memory).sum();
        while needed > scratch.memory && runs.len() > 2 {
            let (mut group, mut taken) = (Vec::new(), 0);
            while let Some(run) = runs.pop_front_if(|run| group.len() < 2 || taken + run.memory() <= scratch.memory) {
                taken += run.memory();
                group.push(run);
            }
            let mut records = Self::open(group, scratch.progress)?;
            let longer = RunFile::new(scratch.folder).append(|put| {
                while let Some(record) = records.peek() {
                    put(record)?;
                    records.advance()?;
                }
                Ok(())
            })?;
            needed = needed - taken + longer.memory();
            runs.push_back(longer);
        }
        Self::open(runs, scratch.progress)
    }

    fn open(runs: impl IntoIterator<Item = Run>, progress: &'s Progress) -> Result<Self> {
        let mut heap = BinaryHeap::new();
        for mut run in runs {
            if run.advance()? {
                heap.push(run);
            }
        }
        Ok(Self { runs: heap, progress })
    }

    pub(super) fn peek(&self) -> Option<&[u8]> {
        self.runs.peek().map(Run::head)
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        let Some(mut run) = self.runs.peek_mut() else { return Ok(()) };
        match run.advance() {
            Ok(true) if run.head.start > LENGTH_BYTES => Ok(()),
            // Once for each buffer is often enough to notice Ctrl-C.
            Ok(true) => self.progress.check(),
            ended => {
                PeekMut::pop(run);
                ended.map(drop)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn records_come_back_in_order_with_any_memory(
            streams in vec(vec((vec(0..3_u8, 0..4), prop_oneof![9 => 1..9_usize, 1 => 1..READ_BYTES]), 0..60), 0..4),
            memory in (6..22).prop_map(|bits| 1_usize << bits),
        ) {
            let (folder, progress) = (tempfile::tempdir()?, Progress::default());
            let scratch = Scratch { folder: folder.path(), memory, progress: &progress };
            let (mut expected, mut runs) = (Vec::new(), VecDeque::new());
            for stream in &streams {
                let mut sorter = Sorter::new(scratch, streams.len());
                for record in stream.iter().map(|(bytes, times)| bytes.repeat(*times)) {
                    sorter.push(|out| out.extend_from_slice(&record)).unwrap();
                    expected.push(record);
                }
                runs.extend(sorter.finish().unwrap());
            }
            expected.sort();
            let mut records = Records::merge(scratch, runs).unwrap();
            prop_assert!(records.runs.len() <= 2 || records.runs.iter().map(Run::memory).sum::<usize>() <= memory);
            for record in &expected {
                prop_assert!(records.peek() == Some(record));
                records.advance().unwrap();
            }
            prop_assert!(records.peek().is_none());
        }
    }
}
