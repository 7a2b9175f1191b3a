//! The files of a table's or a partition's folder: listing, comparing and staging them.

use std::io::Read;

use skep_engine::Progress;
use skep_error::{Context, Error, Result};
use skep_warehouse::{Location, Warehouse};

const CHUNK_BYTES: u64 = 1 << 20;

pub(super) struct Folder {
    pub(super) location: Location,
    /// Each path inside the folder, in order, with its size.
    pub(super) files: Vec<(String, u64)>,
}

impl Folder {
    /// Empty files count too, since Hive wants one for each empty bucket.
    pub(super) fn list(warehouse: &Warehouse, location: &Location) -> Result<Self> {
        let rowless = warehouse.storage().list(location)?.into_iter();
        let rowless = rowless.filter(|entry| !entry.is_folder && !entry.location.is_hidden() && !entry.holds_rows());
        let files = warehouse.data_files(location)?.into_iter().chain(rowless).map(|file| {
            let path = location.path_to(&file.location).filter(|path| !path.is_empty());
            Ok((path.ok_or_else(|| Error::invalid(format!("{location} is not a folder")))?.to_owned(), file.bytes))
        });
        let mut files = files.collect::<Result<Vec<_>>>()?;
        files.sort();
        Ok(Self { location: location.clone(), files })
    }

    /// Reads both, since an overwrite often leaves files of the same names and sizes.
    pub(super) fn equals(&self, other: &Self, warehouse: &Warehouse, progress: &Progress) -> Result<bool> {
        if self.files != other.files {
            return Ok(false);
        }
        for (path, bytes) in &self.files {
            let files = [self, other].map(|folder| folder.location.join(path));
            let mut readers = [warehouse.storage().open(&files[0])?, warehouse.storage().open(&files[1])?];
            for _ in 0..bytes.div_ceil(CHUNK_BYTES) {
                progress.check()?;
                let mut chunks = [Vec::new(), Vec::new()];
                for ((reader, chunk), file) in readers.iter_mut().zip(&mut chunks).zip(&files) {
                    reader.take(CHUNK_BYTES).read_to_end(chunk).context(|| format!("cannot read {file}"))?;
                }
                if chunks[0] != chunks[1] {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
