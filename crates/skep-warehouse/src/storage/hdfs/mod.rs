//! Storage on HDFS and ViewFS.

mod addresses;
mod changes;
mod errors;
mod name_nodes;
mod reader;
mod service;
mod sink;
mod upload;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::acl::FsAction;
use hdfs_native::client::FileStatus;
use parking_lot::Mutex;
use skep_config::Config;
use skep_error::{Context, Error, Kind, Result};

use self::addresses::Addresses;
pub use self::name_nodes::{NameNode, NameNodeState, SafeMode};
use self::reader::Reader;
use self::service::Service;
use self::sink::Sink;
use self::upload::Upload;
use super::{Attributes, Entry, FileReader, FileSink, Right, Space, Storage, Summary, runtime};
use crate::Location;
use crate::location::draft_name;

/// Serves every `hdfs://` and `viewfs://` address.
pub(super) struct HdfsStorage {
    config: Config,
    addresses: Addresses,
    services: Mutex<HashMap<String, Arc<Service>>>,
}

impl HdfsStorage {
    pub(super) fn new(config: &Config) -> Self {
        Self { config: config.clone(), addresses: Addresses::new(config), services: Mutex::default() }
    }

    /// `None` for a place of ViewFS that is in no mount.
    fn find(&self, location: &Location) -> Result<Option<(Arc<Service>, String)>> {
        let Some((names, path)) = self.addresses.resolve(location)? else { return Ok(None) };
        let mut services = self.services.lock();
        if let Some(service) = services.get(&names.name) {
            return Ok(Some((Arc::clone(service), path)));
        }
        let service = Arc::new(Service::new(&self.config, names)?);
        services.insert(service.names.name.clone(), Arc::clone(&service));
        Ok(Some((service, path)))
    }

    fn place(&self, location: &Location) -> Result<(Arc<Service>, String)> {
        self.find(location)?.ok_or_else(|| Error::not_found(format!("no link of the mount table covers {location}")))
    }

    /// Does `work` with the service that holds a place and the path there. `doing` completes "cannot".
    fn at<T>(
        &self,
        location: &Location,
        doing: &str,
        work: impl FnOnce(&Arc<Service>, &str) -> Result<T>,
    ) -> Result<T> {
        let done = self.place(location).and_then(|(service, path)| work(&service, &path));
        done.context(|| format!("cannot {doing} {location}"))
    }

    fn is_mount_folder(&self, location: &Location) -> bool {
        !self.addresses.mounted_in(location).is_empty()
    }

    /// Whether one name service holds both.
    pub(super) fn are_together(&self, one: &Location, other: &Location) -> Result<bool> {
        Ok(Arc::ptr_eq(&self.place(one)?.0, &self.place(other)?.0))
    }
}

impl Storage for HdfsStorage {
    fn stat(&self, location: &Location) -> Result<Option<Entry>> {
        if self.is_mount_folder(location) {
            let (location, modified) = (location.clone(), SystemTime::UNIX_EPOCH);
            return Ok(Some(Entry { location, is_folder: true, bytes: 0, modified, mode: 0o555, attributes: None }));
        }
        let status = self.find(location).and_then(|place| match place {
            Some((service, path)) => status(&service, &path),
            None => Ok(None),
        });
        Ok(status.context(|| format!("cannot read {location}"))?.map(|status| entry(location.clone(), status)))
    }

    fn list(&self, folder: &Location) -> Result<Vec<Entry>> {
        let failed = || format!("cannot list {folder}");
        let (mounted, mut entries) = (self.addresses.mounted_in(folder), Vec::new());
        if let Some((service, path)) = self.find(folder).context(failed)? {
            let listed = service.repeatable(|| async { found(service.client.list_status(&path, false).await) });
            for status in listed.context(failed)?.into_iter().flatten() {
                if status.path == path {
                    return Err(Error::invalid("it is a file, not a folder").context(failed()));
                }
                let name = status.path.rsplit('/').next().unwrap_or_default();
                if !mounted.contains(name) {
                    entries.push(entry(folder.join(name), status));
                }
            }
        }
        for name in mounted {
            entries.extend(self.stat(&folder.join(&name))?);
        }
        entries.sort_unstable_by(|a, b| a.location.cmp(&b.location));
        Ok(entries)
    }

    fn open(&self, file: &Location) -> Result<Box<dyn FileReader>> {
        self.at(file, "open", |service, path| {
            let reader = service.repeatable(|| service.client.read(path))?;
            Ok(Box::new(Reader::new(Arc::clone(service), file.clone(), reader)) as _)
        })
    }

    fn create(&self, file: &Location) -> Result<Box<dyn FileSink>> {
        self.at(file, "create", |service, path| {
            Ok(Box::new(Sink::start(file.clone(), Upload::create(service, path)?)?) as _)
        })
    }

    fn put_new(&self, file: &Location, contents: &[u8]) -> Result<bool> {
        let Some(folder) = file.parent() else { return Ok(false) };
        let draft = folder.join(&draft_name());
        let written = self.place(&draft).and_then(|(service, path)| {
            let mut upload = Upload::create(&service, &path)?;
            runtime::wait(async {
                upload.write(Bytes::copy_from_slice(contents)).await?;
                upload.close().await
            })
        });
        let is_put = written.and_then(|()| self.claim(&draft, file, contents));
        if !matches!(is_put, Ok(true)) {
            // A draft that stays is hidden, and does no harm.
            let _ = self.remove(&draft);
        }
        is_put.context(|| format!("cannot write {file}"))
    }

    fn create_folder(&self, folder: &Location) -> Result<()> {
        if self.is_mount_folder(folder) {
            return Ok(());
        }
        self.at(folder, "create the folder", |service, path| {
            service.repeatable(|| service.client.mkdirs(path, 0o777, true))
        })
    }

    fn rename(&self, from: &Location, to: &Location) -> Result<()> {
        self.move_within(from, to).context(|| format!("cannot move {from} to {to}"))
    }

    fn remove(&self, location: &Location) -> Result<()> {
        self.remove_tree(location)
    }

    fn remove_if_empty(&self, folder: &Location) -> Result<bool> {
        if self.addresses.is_fixed(folder) || !self.stat(folder)?.is_some_and(|entry| entry.is_folder) {
            return Ok(false);
        }
        self.at(folder, "remove", |service, path| {
            service.wait(service.call(|is_in_doubt| async move {
                match service.client.delete(path, false).await {
                    Err(error) if errors::exception(&error) == "PathIsNotEmptyDirectoryException" => Ok(false),
                    removed => Ok(removed? || is_in_doubt),
                }
            }))
        })
    }

    /// A file is synced as it is closed, and the NameNode journals a change before it answers.
    fn sync(&self, _location: &Location) -> Result<()> {
        Ok(())
    }

    fn set_modified(&self, location: &Location, time: SystemTime) -> Result<()> {
        const UNCHANGED: u64 = u64::MAX;
        self.at(location, "set the time of", |service, path| {
            let since = time.duration_since(SystemTime::UNIX_EPOCH).ok();
            let millis = since.and_then(|since| u64::try_from(since.as_millis()).ok());
            let millis = millis.ok_or_else(|| Error::invalid("HDFS keeps no time before 1970"))?;
            service.repeatable(|| service.client.set_times(path, millis, UNCHANGED))
        })
    }

    fn set_mode(&self, location: &Location, mode: u32) -> Result<()> {
        self.at(location, "set the permissions of", |service, path| {
            service.repeatable(|| service.client.set_permission(path, mode))
        })
    }

    fn set_owner(&self, location: &Location, owner: Option<&str>, group: Option<&str>) -> Result<()> {
        self.at(location, "set the owner of", |service, path| {
            service.repeatable(|| service.client.set_owner(path, owner, group))
        })
    }

    fn set_replication(&self, file: &Location, copies: u32) -> Result<()> {
        self.at(file, "set the replication of", |service, path| {
            let is_set = service.repeatable(|| service.client.set_replication(path, copies))?;
            if is_set { Ok(()) } else { Err(Error::invalid("it is missing, a folder, or erasure-coded")) }
        })
    }

    fn check_right(&self, location: &Location, right: Right) -> Result<()> {
        match right {
            Right::Read if self.is_mount_folder(location) => Ok(()),
            Right::Read => self.at(location, "read", |service, path| {
                service.repeatable(|| service.client.check_access(path, FsAction::Read))
            }),
            Right::Write => self.at(location, "write to", |service, path| {
                service.repeatable(|| service.client.check_access(path, FsAction::Write))
            }),
            // A move onto itself meets every check, the sticky bit's and safe mode's too, before it is found pointless.
            Right::Move => self.at(location, "move or remove", |service, path| {
                match service.repeatable(|| service.client.rename(path, path, false)) {
                    Err(error) if error.kind() == Kind::AlreadyExists => Ok(()),
                    checked => checked,
                }
            }),
        }
    }

    fn summary(&self, location: &Location) -> Result<Option<Summary>> {
        if self.is_mount_folder(location) {
            return Ok(None);
        }
        let totals = self
            .at(location, "measure", |service, path| service.repeatable(|| service.client.get_content_summary(path)))?;
        // "None" is sent as -1.
        let quota = |limit: u64| i64::try_from(limit).is_ok().then_some(limit);
        Ok(Some(Summary {
            folders: totals.directory_count,
            files: totals.file_count,
            bytes: totals.length,
            stored_bytes: totals.space_consumed,
            name_quota: quota(totals.quota),
            space_quota: quota(totals.space_quota),
        }))
    }

    fn space(&self, location: &Location) -> Result<Space> {
        self.at(location, "measure the cluster of", |service, _| name_nodes::space(service))
    }

    fn canonical(&self, location: &Location) -> Location {
        let place = self.addresses.resolve(location).ok().flatten();
        place.and_then(|(names, path)| names.root().ok()?.descend(&path).ok()).unwrap_or_else(|| location.clone())
    }
}

fn status(service: &Service, path: &str) -> Result<Option<FileStatus>> {
    service.repeatable(|| async { found(service.client.get_file_info(path).await) })
}

fn found<T>(result: Result<T, HdfsError>) -> Result<Option<T>, HdfsError> {
    match result {
        Err(HdfsError::FileNotFound(_)) => Ok(None),
        result => result.map(Some),
    }
}

fn entry(location: Location, status: FileStatus) -> Entry {
    let (replication, block_bytes) = (status.replication.unwrap_or(0), status.blocksize.unwrap_or(0));
    let since = Duration::from_millis(status.modification_time);
    Entry {
        location,
        is_folder: status.isdir,
        bytes: status.length as u64,
        modified: SystemTime::UNIX_EPOCH.checked_add(since).unwrap_or(SystemTime::UNIX_EPOCH),
        mode: u32::from(status.permission) & 0o1777,
        attributes: Some(Box::new(Attributes { owner: status.owner, group: status.group, replication, block_bytes })),
    }
}
