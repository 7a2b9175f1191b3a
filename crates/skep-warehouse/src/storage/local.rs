//! Storage on the machine's own disks, with `fs/` standing in for HDFS.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use skep_error::{Context, Error, Kind, Result};
use uuid::Uuid;

use super::local_file::LocalFile;
use super::{Entry, FileReader, FileSink, Space, Storage};
use crate::Location;

pub(crate) struct LocalStorage {
    root: PathBuf,
    /// Whether the root is another process's, which may be on another machine.
    is_borrowed: bool,
}

impl LocalStorage {
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root, is_borrowed: false }
    }

    pub(crate) fn borrowed(root: PathBuf) -> Self {
        Self { root, is_borrowed: true }
    }

    fn path(&self, location: &Location) -> PathBuf {
        if location.is_local() { location.path().into() } else { self.root.join(&location.path()[1..]) }
    }
}

impl Storage for LocalStorage {
    fn stat(&self, location: &Location) -> Result<Option<Entry>> {
        let metadata =
            unless_missing(fs::metadata(self.path(location))).context(|| format!("cannot read {location}"))?;
        Ok(metadata.map(|metadata| Entry {
            location: location.clone(),
            is_folder: metadata.is_dir(),
            bytes: metadata.len(),
            modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
            mode: metadata.permissions().mode() & 0o1777,
            attributes: None,
        }))
    }

    fn list(&self, folder: &Location) -> Result<Vec<Entry>> {
        let failed = || format!("cannot list {folder}");
        let mut entries = Vec::new();
        for item in unless_missing(fs::read_dir(self.path(folder))).context(failed)?.into_iter().flatten() {
            let item = item.context(failed)?;
            let name = item.file_name().into_string().map_err(|name| {
                Error::invalid(format!("the name {} is not UTF-8", name.display())).context(failed()).hint("rename it")
            })?;
            let location = folder.join(&name);
            match self.stat(&location)? {
                Some(entry) => entries.push(entry),
                None if item.path().is_symlink() && !location.is_hidden() => {
                    return Err(Error::not_found(format!("{location} is a link to nothing")).context(failed()));
                }
                None => {}
            }
        }
        entries.sort_unstable_by(|a, b| a.location.cmp(&b.location));
        Ok(entries)
    }

    fn open(&self, file: &Location) -> Result<Box<dyn FileReader>> {
        match File::open(self.path(file)).context(|| format!("cannot open {file}")) {
            Ok(opened) => Ok(Box::new(opened)),
            Err(error) if self.is_borrowed && error.kind() == Kind::NotFound => Err(error.hint(format!(
                "executors must see the submitter's {} at the same path: mount it there, or use HDFS or S3",
                self.root.display()
            ))),
            Err(error) => Err(error),
        }
    }

    fn create(&self, file: &Location) -> Result<Box<dyn FileSink>> {
        let file = File::create_new(self.path(file)).context(|| format!("cannot create {file}"))?;
        Ok(Box::new(LocalFile::new(file)))
    }

    fn put_new(&self, file: &Location, contents: &[u8]) -> Result<bool> {
        put_new(&self.path(file), contents).context(|| format!("cannot write {file}"))
    }

    fn create_folder(&self, folder: &Location) -> Result<()> {
        fs::create_dir_all(self.path(folder)).context(|| format!("cannot create the folder {folder}"))
    }

    fn rename(&self, from: &Location, to: &Location) -> Result<()> {
        let (source, target) = (self.path(from), self.path(to));
        if target.exists() {
            return Err(Error::already_exists(format!("cannot move {from} to {to}, which exists")));
        }
        match rename_to_free_name(&source, &target) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => move_across_devices(&source, &target),
            done => done,
        }
        .context(|| format!("cannot move {from} to {to}"))
    }

    fn remove(&self, location: &Location) -> Result<()> {
        remove(&self.path(location)).context(|| format!("cannot remove {location}"))
    }

    fn remove_if_empty(&self, folder: &Location) -> Result<bool> {
        match unless_missing(fs::remove_dir(self.path(folder))) {
            Err(error) if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::NotADirectory) => Ok(false),
            removed => Ok(removed.context(|| format!("cannot remove {folder}"))?.is_some()),
        }
    }

    fn sync(&self, location: &Location) -> Result<()> {
        sync(&self.path(location)).context(|| format!("cannot write {location} to disk"))
    }

    fn set_modified(&self, location: &Location, time: SystemTime) -> Result<()> {
        let set = File::open(self.path(location)).and_then(|file| file.set_modified(time));
        set.context(|| format!("cannot set the time of {location}"))
    }

    fn set_mode(&self, location: &Location, mode: u32) -> Result<()> {
        fs::set_permissions(self.path(location), fs::Permissions::from_mode(mode))
            .context(|| format!("cannot set the permissions of {location}"))
    }

    fn space(&self, location: &Location) -> Result<Space> {
        let disk = rustix::fs::statvfs(self.path(location)).map_err(io::Error::from);
        let disk = disk.context(|| format!("cannot measure the disk of {location}"))?;
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        let used = bytes(disk.f_blocks.saturating_sub(disk.f_bfree));
        Ok(Space { total: bytes(disk.f_blocks), used, available: bytes(disk.f_bavail) })
    }

    fn canonical(&self, location: &Location) -> Location {
        let path = self.path(location);
        let resolved = path
            .ancestors()
            .find_map(|ancestor| Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?)));
        Location::local(&resolved.unwrap_or(path)).unwrap_or_else(|_| location.clone())
    }
}

/// A job that was paused before this call, and taken for dead, must not replace what another has put there since.
fn rename_to_free_name(source: &Path, target: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    use rustix::io::Errno;
    match renameat_with(CWD, source, CWD, target, RenameFlags::NOREPLACE) {
        // NFS has no such call.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => fs::rename(source, target),
        renamed => Ok(renamed?),
    }
}

/// Unlike a rename, a link fails if its name is taken.
fn put_new(path: &Path, contents: &[u8]) -> io::Result<bool> {
    let draft = path.with_file_name(format!(".{}.partial", Uuid::new_v4().simple()));
    let linked = fs::write(&draft, contents).and_then(|()| sync(&draft)).and_then(|()| fs::hard_link(&draft, path));
    remove(&draft)?;
    match linked {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        linked => linked.and_then(|()| path.parent().map_or(Ok(()), sync)).map(|()| true),
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn remove(path: &Path) -> io::Result<()> {
    match unless_missing(fs::symlink_metadata(path))? {
        Some(metadata) if metadata.is_dir() => unless_missing(fs::remove_dir_all(path)).map(drop),
        Some(_) => unless_missing(fs::remove_file(path)).map(drop),
        None => Ok(()),
    }
}

/// Names the file that lies beside a target for as long as the source of its copy may still be there.
pub(super) fn leaving_note(target: impl Display) -> String {
    format!(".{target}.leaving")
}

/// Copies under a hidden name first, so that the target appears whole.
fn move_across_devices(source: &Path, target: &Path) -> io::Result<()> {
    let name = target.file_name().unwrap_or_default().display();
    let [partial, note] = [format!(".{name}.partial"), leaving_note(&name)].map(|it| target.with_file_name(it));
    let sync_parent = |path: &Path| path.parent().map_or(Ok(()), sync);
    remove(&partial)?;
    copy(source, &partial)?;
    File::create(&note)?;
    sync_parent(target)?;
    fs::rename(&partial, target)?;
    sync_parent(target)?;
    remove(source)?;
    sync_parent(source)?;
    remove(&note)?;
    // A note that came back after a power cut would condemn the next file with the source's name.
    sync_parent(target)
}

fn copy(source: &Path, target: &Path) -> io::Result<()> {
    if source.is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(source)?, target);
    }
    if source.is_dir() {
        fs::create_dir(target)?;
        for item in fs::read_dir(source)? {
            let name = item?.file_name();
            copy(&source.join(&name), &target.join(&name))?;
        }
    } else {
        fs::copy(source, target)?;
    }
    sync(target)
}
