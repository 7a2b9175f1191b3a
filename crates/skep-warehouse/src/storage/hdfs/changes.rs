//! The changes that cannot simply be repeated.
//!
//! A NameNode may carry out a call and die before it answers. The client has no way to ask for that answer again, so
//! each of these looks at what its first attempt left.

use std::io::Read;
use std::sync::Arc;

use hdfs_native::HdfsError;
use hdfs_native::client::FileStatus;
use skep_error::{Error, Kind, Result};

use super::{HdfsStorage, found, status};
use crate::{Location, Storage};

impl HdfsStorage {
    pub(super) fn move_within(&self, from: &Location, to: &Location) -> Result<()> {
        let ((service, source), (other, target)) = (self.place(from)?, self.place(to)?);
        if self.addresses.is_fixed(from) {
            return Err(Error::invalid("it is part of a mount table"));
        }
        if !Arc::ptr_eq(&service, &other) {
            return Err(Error::unsupported("they lie in different name services").hint("copy it, then remove it"));
        }
        let (client, source, target) = (&service.client, &source, &target);
        service.wait(service.call(|is_in_doubt| async move {
            match client.rename(source, target, false).await {
                Err(HdfsError::FileNotFound(_))
                    if is_in_doubt && found(client.get_file_info(source).await)?.is_none() =>
                {
                    client.get_file_info(target).await.map(drop)
                }
                moved => moved,
            }
        }))
    }

    /// Moves a draft to its name, and says whether the name was free.
    pub(super) fn claim(&self, draft: &Location, file: &Location, contents: &[u8]) -> Result<bool> {
        let ((service, source), (_, target)) = (self.place(draft)?, self.place(file)?);
        // The NameNode looks at the source first, so a name that an earlier attempt took is never reported as taken.
        match service.repeatable(|| service.client.rename(&source, &target, false)) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == Kind::AlreadyExists => Ok(false),
            // The draft is gone: an earlier attempt moved it, unless someone removed it.
            Err(error) if error.kind() == Kind::NotFound => {
                let mut stored = Vec::new();
                self.open(file)?.take(contents.len() as u64 + 1).read_to_end(&mut stored)?;
                if stored == contents { Ok(true) } else { Err(error) }
            }
            Err(_) if self.stat(file).is_ok_and(|entry| entry.is_some_and(|entry| entry.is_folder)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub(super) fn remove_tree(&self, location: &Location) -> Result<()> {
        self.at(location, "remove", |service, path| {
            if path == "/" || self.addresses.is_fixed(location) {
                return Err(Error::invalid("it is the root of a file system, or part of a mount table"));
            }
            let Some(seen) = &status(service, path)? else { return Ok(()) };
            service.wait(service.call(|is_in_doubt| async move {
                // Someone may have put a new file, such as a lock, where the first attempt removed one.
                let is_new = |now: FileStatus| !now.isdir && now.modification_time != seen.modification_time;
                if is_in_doubt && found(service.client.get_file_info(path).await)?.is_none_or(is_new) {
                    return Ok(());
                }
                service.client.delete(path, true).await.map(drop)
            }))
        })
    }
}
