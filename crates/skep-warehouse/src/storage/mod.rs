//! Where files are kept.

mod batch;
mod crossing;
mod glob;
mod hdfs;
mod local;
mod local_file;
mod parallel;
mod runtime;
mod s3;
mod stores;

use std::io::{self, Write};
use std::time::SystemTime;

use skep_error::Result;

pub use self::batch::Batch;
pub(crate) use self::batch::Move;
pub use self::glob::{Hidden, NameGlob};
pub use self::hdfs::{NameNode, NameNodeState, SafeMode};
pub use self::parallel::{for_each_place, side_by_side};
pub(crate) use self::stores::Stores;
use crate::{Location, StoreKind};

/// Errors name the location.
pub trait Storage: Send + Sync {
    /// `None` if nothing is there.
    fn stat(&self, location: &Location) -> Result<Option<Entry>>;
    /// What a folder holds, hidden names too, sorted. A missing folder is empty.
    fn list(&self, folder: &Location) -> Result<Vec<Entry>>;
    fn open(&self, file: &Location) -> Result<Box<dyn FileReader>>;
    /// Makes a new file in a folder that exists.
    fn create(&self, file: &Location) -> Result<Box<dyn FileSink>>;
    /// Writes a whole, durable file unless the name is taken, and says whether it did. Of two that race, one wins, and
    /// no one ever sees part of the file. Its folder exists.
    fn put_new(&self, file: &Location, contents: &[u8]) -> Result<bool>;
    /// Makes the folder and its parents, unless they exist.
    fn create_folder(&self, folder: &Location) -> Result<()>;
    /// Moves a file or a folder to a free name in a folder that exists. `to` appears whole or not at all.
    fn rename(&self, from: &Location, to: &Location) -> Result<()>;
    /// Takes those of a publish's moves that are still to take, with as short a time of mixed files as the store allows.
    fn move_all(&self, batch: &Batch) -> Result<()> {
        batch.take_by_renames(self)
    }
    /// Removes a file, or a folder with all that is in it. Nothing need be there.
    fn remove(&self, location: &Location) -> Result<()>;
    /// Removes a folder only if it is empty, and says whether it did.
    fn remove_if_empty(&self, folder: &Location) -> Result<bool>;
    /// Makes a file's contents, or a folder's list of names, survive a power cut.
    fn sync(&self, location: &Location) -> Result<()>;
    fn set_modified(&self, location: &Location, time: SystemTime) -> Result<()>;
    /// Sets the permission bits.
    fn set_mode(&self, location: &Location, mode: u32) -> Result<()>;
    /// Does nothing in a store whose entries have no [`Attributes`].
    fn set_owner(&self, _location: &Location, _owner: Option<&str>, _group: Option<&str>) -> Result<()> {
        Ok(())
    }
    /// Likewise.
    fn set_replication(&self, _file: &Location, _copies: u32) -> Result<()> {
        Ok(())
    }
    /// Fails if the store would deny this user the right. A store that cannot be asked beforehand denies none.
    fn check_right(&self, _location: &Location, _right: Right) -> Result<()> {
        Ok(())
    }
    /// The totals of a file or a folder, if the store can give them without a walk.
    fn summary(&self, _location: &Location) -> Result<Option<Summary>> {
        Ok(None)
    }
    /// The size of the disk that holds a place.
    fn space(&self, location: &Location) -> Result<Space>;
    /// The same place as [`Location::local`] would name it, links resolved, so that two spellings can be compared.
    fn canonical(&self, location: &Location) -> Location;
}

impl dyn Storage {
    pub(crate) fn sync_all(&self, locations: &[Location]) -> Result<()> {
        sync_each(locations, |location| self.sync(location))
    }

    /// Sets the mode of a folder that several users write in. What they make there takes the folder's group.
    pub fn share_folder(&self, folder: &Location, mode: u32) -> Result<()> {
        const SET_GROUP: u32 = 0o2000;
        match folder.store() {
            StoreKind::Local => self.set_mode(folder, mode | SET_GROUP),
            StoreKind::Hdfs => self.set_mode(folder, mode),
            _ => Ok(()),
        }
    }
}

/// A disk takes little longer over many flushes that wait together than over one.
fn sync_each(locations: &[Location], sync: impl Fn(&Location) -> Result<()> + Sync) -> Result<()> {
    const FEW: usize = 8;
    if locations.len() <= FEW { locations.iter().try_for_each(sync) } else { side_by_side(locations, sync).map(drop) }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub location: Location,
    pub is_folder: bool,
    pub bytes: u64,
    pub modified: SystemTime,
    /// The permission bits.
    pub mode: u32,
    pub attributes: Option<Box<Attributes>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    Read,
    Write,
    /// To take it out of its folder.
    Move,
}

/// What only HDFS keeps.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attributes {
    pub owner: String,
    pub group: String,
    /// Zero for a folder, as is the block size.
    pub replication: u32,
    pub block_bytes: u64,
}

/// A place and all that lies in it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Summary {
    pub folders: u64,
    pub files: u64,
    pub bytes: u64,
    /// With every replica.
    pub stored_bytes: u64,
    /// The most files and folders.
    pub name_quota: Option<u64>,
    /// The most stored bytes.
    pub space_quota: Option<u64>,
}

/// In bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Space {
    pub total: u64,
    pub used: u64,
    pub available: u64,
}

pub trait FileReader: io::Read + io::Seek + Send {}

impl<T: io::Read + io::Seek + Send> FileReader for T {}

/// The file is complete after [`close`](Self::close), and durable after [`Storage::sync`].
pub trait FileSink: Write + Send {
    /// Called once, after the last write.
    fn close(&mut self) -> Result<()>;
}
