//! Sharing a scan's files out among the cores.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::common::stats::Precision;
use datafusion::common::{Statistics, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result as DataFusionResult;
use datafusion::physical_plan::ExecutionPlan;
use skep_error::{Error, Result};
use skep_warehouse::{FileReader, Location, Storage, Warehouse, for_each_place};

use super::ahead::OpenAhead;
use super::folders::Folder;

/// Opening a file takes about as long as reading this much of one.
const OPENING_BYTES: u64 = 32 << 10;
/// Less is not worth a thread. It also keeps the rows of a small table in the order of its files.
const MIN_SHARE_BYTES: u64 = 4 << 20;
/// Guesses, good enough to tell the small side of a join from the large.
const COMPRESSION_RATIO: u64 = 3;
const BYTES_PER_VALUE: u64 = 12;

/// Rides on a [`PartitionedFile`], whose own path cannot spell every location.
#[derive(Clone)]
pub(super) struct DataFile {
    pub(super) location: Location,
    pub(super) bytes: u64,
    pub(super) folder: Arc<Folder>,
    ahead: Arc<OpenAhead>,
    /// Among the scan's files.
    index: usize,
}

impl DataFile {
    pub(super) fn of(part: &PartitionedFile) -> DataFusionResult<&Self> {
        part.extension().ok_or_else(|| internal_datafusion_err!("a file has no location"))
    }

    pub(super) fn open(&self, storage: &dyn Storage) -> Result<Box<dyn FileReader>> {
        self.ahead.take(storage, self.index).map_or_else(|| storage.open(&self.location), Ok)
    }

    fn is_splittable(&self) -> bool {
        self.folder.format.is_splittable(self.location.name())
    }

    fn unpacked_bytes(&self) -> u64 {
        let is_packed = self.folder.format.is_compressed(self.location.name());
        if is_packed { self.bytes.saturating_mul(COMPRESSION_RATIO) } else { self.bytes }
    }

    pub(super) fn part(&self, start: u64, end: u64) -> PartitionedFile {
        let mut file = PartitionedFile::new(self.location.path(), self.bytes).with_extension(self.clone());
        file.partition_values.clone_from(&self.folder.values);
        if end - start == self.bytes { file } else { file.with_range(start.cast_signed(), end.cast_signed()) }
    }
}

/// The files that a node reads, if it is the scan of a table.
pub(crate) fn files_of(node: &dyn ExecutionPlan) -> impl Iterator<Item = &Location> {
    let config = node.downcast_ref::<DataSourceExec>().and_then(|scan| scan.data_source().downcast_ref());
    let parts = config.into_iter().flat_map(|config: &FileScanConfig| &config.file_groups).flat_map(FileGroup::iter);
    parts.filter_map(|part| Some(&part.extension::<DataFile>()?.location))
}

pub(super) fn list(warehouse: &Warehouse, folders: Vec<Folder>, are_files: bool) -> Result<Vec<DataFile>> {
    let listings = for_each_place(
        &folders,
        |folder| &folder.location,
        |Folder { location: place, .. }| match are_files {
            true => {
                Ok(vec![warehouse.storage().stat(place)?.ok_or_else(|| Error::not_found(format!("{place} has gone")))?])
            }
            false => warehouse.data_files(place),
        },
    )?;
    let files = folders.into_iter().map(Arc::new).zip(listings).flat_map(|(folder, entries)| {
        entries.into_iter().map(move |entry| (Arc::clone(&folder), entry.location, entry.bytes))
    });
    Ok(in_order(files.collect()))
}

/// Files with their sizes, in the order in which they will be read.
pub(super) fn in_order(files: Vec<(Arc<Folder>, Location, u64)>) -> Vec<DataFile> {
    let ahead = Arc::new(OpenAhead::new(files.iter().map(|(_, location, bytes)| (location, *bytes))));
    let file =
        |(index, (folder, location, bytes))| DataFile { location, bytes, folder, ahead: Arc::clone(&ahead), index };
    files.into_iter().enumerate().map(file).collect()
}

pub(super) fn estimate(files: &[DataFile], schema: &Schema) -> Statistics {
    let bytes: u64 = files.iter().map(DataFile::unpacked_bytes).sum();
    let rows = bytes.div_ceil(BYTES_PER_VALUE * schema.fields().len().max(1) as u64);
    Statistics::new_unknown(schema)
        .with_num_rows(Precision::Inexact(rows as usize))
        .with_total_byte_size(Precision::Inexact(bytes as usize))
}

/// From one to `cores` groups of about equal work, in the order of the files.
pub(super) fn spread(files: Vec<DataFile>, cores: usize) -> Vec<FileGroup> {
    let total: u64 = files.iter().map(|file| file.bytes + OPENING_BYTES).sum();
    let count = (total / MIN_SHARE_BYTES).clamp(1, cores.max(1) as u64);
    let share = total.div_ceil(count);
    let (mut groups, mut done) = (vec![Vec::new(); count as usize], 0);
    for file in files {
        done += OPENING_BYTES / 2;
        let mut start = 0;
        while start < file.bytes {
            let room = if file.is_splittable() { share - (done + start) % share } else { file.bytes };
            let end = file.bytes.min(start + room);
            groups[((done + start.midpoint(end)) / share) as usize].push(file.part(start, end));
            start = end;
        }
        done += file.bytes + OPENING_BYTES / 2;
    }
    groups.retain(|group| !group.is_empty());
    groups.resize(groups.len().max(1), Vec::new());
    groups.into_iter().map(FileGroup::new).collect()
}
