//! Storage in a bucket of S3, or of a store that speaks its protocol.
//!
//! A path is its key, byte for byte. A folder is a prefix, and an empty one is kept by a marker whose key ends in `/`,
//! as in Hadoop's S3A.

mod client;
mod moves;
mod objects;
mod reader;
mod refusal;
mod uploads;
mod writer;
mod xml;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use futures::future::{join, try_join_all};
use skep_config::Config;
use skep_error::{Context, Error, Result};
use tokio::sync::OnceCell;

use self::client::Client;
use self::objects::{Depth, Object, Put};
use self::reader::ObjectReader;
use self::writer::ObjectWriter;
use super::runtime::wait;
use super::{Batch, Entry, FileReader, FileSink, Space, Storage};
use crate::Location;
use crate::location::draft_name;

/// How EMR and the older Hadoop clients mark a folder.
const OLD_MARKER: &str = "_$folder$";

pub(super) struct S3Storage {
    client: Arc<Client>,
    /// For parts that wait to be uploaded.
    spool: PathBuf,
    refuses_overwrites: OnceCell<bool>,
}

impl S3Storage {
    pub(super) fn new(config: &Config, address: &str) -> Result<Self> {
        let client = Client::new(config.bucket(address)?).context(|| format!("cannot use {address}"))?;
        Ok(Self { client: Arc::new(client), spool: config.home.join("tmp"), refuses_overwrites: OnceCell::new() })
    }

    /// The one address of a bucket that has several.
    pub(super) fn usual_address(address: &str) -> String {
        match address.split_once("://") {
            Some(("s3a" | "s3n", bucket)) => format!("s3://{bucket}"),
            _ => address.to_owned(),
        }
    }

    /// Some stores accept a condition and ignore it, so it is tried on a file of our own.
    async fn probe(&self, folder: &str) -> Result<bool> {
        let key = format!("{folder}{}", draft_name());
        if self.client.put_if_absent(&key, Bytes::from_static(b"1")).await? != Put::Written {
            return Ok(false);
        }
        let second = self.client.put_if_absent(&key, Bytes::from_static(b"2")).await;
        self.client.delete(&key).await?;
        Ok(second? == Put::Taken)
    }
}

impl Client {
    /// The file at a place, or all that lies in the folder there.
    async fn objects_at(&self, location: &Location) -> Result<Vec<Object>> {
        let file = self.file_at(location).await?;
        if file.as_ref().is_some_and(|file| file.bytes > 0) {
            return Ok(Vec::from_iter(file));
        }
        let prefix = prefix(location);
        let mut inside = self.list(&prefix, Depth::All).await?.objects;
        // Some stores keep real folders and list no marker for them, so each folder is given one.
        let folders = inside.iter().flat_map(|it| it.key.match_indices('/').map(|(end, _)| &it.key[..=end]));
        let folders: BTreeSet<_> = folders.filter(|folder| folder.len() >= prefix.len()).collect();
        let markers: Vec<_> = folders.into_iter().map(Object::marker).collect();
        inside.retain(|object| !object.is_marker());
        inside.extend(markers);
        Ok(if inside.is_empty() { Vec::from_iter(file) } else { inside })
    }

    async fn file_at(&self, location: &Location) -> Result<Option<Object>> {
        match key(location) {
            "" => Ok(None),
            key => Ok(self.head(key).await?.map(|(object, _)| object)),
        }
    }

    /// A folder that another program made may have no marker, and would go with the last thing in it.
    async fn keep_parent(&self, location: &Location) -> Result<()> {
        self.put_marker(&location.parent().as_ref().map(prefix).unwrap_or_default()).await
    }
}

fn key(location: &Location) -> &str {
    &location.path()[1..]
}

fn prefix(folder: &Location) -> String {
    if key(folder).is_empty() { String::new() } else { format!("{}/", key(folder)) }
}

fn file_entry(location: Location, object: &Object) -> Entry {
    let (bytes, modified) = (object.bytes, object.modified());
    Entry { location, is_folder: false, bytes, modified, mode: 0o666, attributes: None }
}

/// A prefix has no time. S3A gives the present too.
fn folder_entry(location: Location) -> Entry {
    Entry { location, is_folder: true, bytes: 0, modified: SystemTime::now(), mode: 0o777, attributes: None }
}

impl Storage for S3Storage {
    fn stat(&self, location: &Location) -> Result<Option<Entry>> {
        wait(async {
            let prefix = prefix(location);
            let (file, inside) = join(self.client.file_at(location), self.client.list(&prefix, Depth::Glance)).await;
            // The answer to a HEAD has no body, so the listing's error says more.
            let is_folder = inside?.keys().next().is_some() || prefix.is_empty();
            Ok(match file?.filter(|file| file.bytes > 0 || !is_folder) {
                Some(file) => Some(file_entry(location.clone(), &file)),
                None => is_folder.then(|| folder_entry(location.clone())),
            })
        })
        .context(|| format!("cannot read {location}"))
    }

    fn list(&self, folder: &Location) -> Result<Vec<Entry>> {
        let prefix = prefix(folder);
        let listing = wait(self.client.list(&prefix, Depth::Children)).context(|| format!("cannot list {folder}"))?;
        let place = |key: &str| {
            let name = key.strip_prefix(&prefix)?.trim_end_matches('/');
            (!["", ".", ".."].contains(&name)).then(|| folder.join(name))
        };
        let mut entries: Vec<_> = listing.folders.iter().filter_map(|key| place(key).map(folder_entry)).collect();
        for object in listing.objects.iter().filter(|object| object.bytes > 0 || !object.key.ends_with(OLD_MARKER)) {
            let entry =
                |location| if object.is_marker() { folder_entry(location) } else { file_entry(location, object) };
            entries.extend(place(&object.key).map(entry));
        }
        entries.sort_by(|a, b| a.location.cmp(&b.location));
        // An empty file that has a folder's name is some program's marker.
        entries.dedup_by(|later, earlier| later.location == earlier.location && later.bytes == 0);
        Ok(entries)
    }

    fn open(&self, file: &Location) -> Result<Box<dyn FileReader>> {
        Ok(Box::new(ObjectReader::open(&self.client, file).context(|| format!("cannot open {file}"))?))
    }

    fn create(&self, file: &Location) -> Result<Box<dyn FileSink>> {
        // Names in a staging folder are random.
        if !file.is_reserved() && wait(self.client.file_at(file)).context(|| format!("cannot create {file}"))?.is_some()
        {
            return Err(Error::already_exists(format!("cannot create {file}: it exists")));
        }
        Ok(Box::new(ObjectWriter::new(Arc::clone(&self.client), file.clone(), self.spool.clone())))
    }

    fn put_new(&self, file: &Location, contents: &[u8]) -> Result<bool> {
        wait(async {
            let folder = file.parent().as_ref().map(prefix).unwrap_or_default();
            let put = match self.refuses_overwrites.get_or_try_init(|| self.probe(&folder)).await? {
                true => self.client.put_if_absent(key(file), Bytes::copy_from_slice(contents)).await?,
                false => Put::NotImplemented,
            };
            if put != Put::NotImplemented {
                return Ok(put == Put::Written);
            }
            Err(Error::unsupported("the store cannot refuse to overwrite a file, so two jobs could both win a lock")
                .hint(match self.client.bucket.is_oss {
                    true => "use a bucket that has never had versioning: with it, OSS ignores x-oss-forbid-overwrite",
                    false => "upgrade the store to a version that honours If-None-Match on PUT",
                }))
        })
        .context(|| format!("cannot write {file}"))
    }

    fn create_folder(&self, folder: &Location) -> Result<()> {
        wait(async {
            if self.client.file_at(folder).await?.is_some_and(|file| file.bytes > 0) {
                return Err(Error::already_exists("a file has that name"));
            }
            self.client.put_marker(&prefix(folder)).await
        })
        .context(|| format!("cannot create the folder {folder}"))
    }

    /// Only a file appears whole. A folder's files appear one by one, and go from `from` when all are there.
    fn rename(&self, from: &Location, to: &Location) -> Result<()> {
        let failed = || format!("cannot move {from} to {to}");
        if self.stat(to)?.is_some() {
            return Err(Error::already_exists("that name is taken").context(failed()));
        } else if prefix(to).starts_with(&prefix(from)) {
            return Err(Error::invalid("a folder cannot move into itself").context(failed()));
        }
        wait(async {
            let objects = self.client.objects_at(from).await?;
            let targets: Vec<_> = objects.iter().map(|object| moves::moved_key(object, from, to)).collect();
            let copied = try_join_all(objects.iter().zip(&targets).map(|(it, key)| self.client.copy(it, key))).await?;
            if copied.is_empty() || copied.contains(&false) {
                return Err(Error::not_found("it is not there, or changed meanwhile"));
            }
            self.client.delete_all(&Vec::from_iter(&objects)).await?;
            self.client.keep_parent(from).await
        })
        .context(failed)
    }

    fn move_all(&self, batch: &Batch) -> Result<()> {
        moves::take(&self.client, batch)
    }

    fn remove(&self, location: &Location) -> Result<()> {
        wait(async {
            if location.is_staging() {
                // This needs a right that writers may lack, and a lifecycle rule can do it too.
                let _ = self.client.abort_all(&prefix(location)).await;
            }
            let objects = self.client.objects_at(location).await?;
            self.client.delete_all(&Vec::from_iter(&objects)).await?;
            if objects.is_empty() { Ok(()) } else { self.client.keep_parent(location).await }
        })
        .context(|| format!("cannot remove {location}"))
    }

    fn remove_if_empty(&self, folder: &Location) -> Result<bool> {
        wait(async {
            let prefix = prefix(folder);
            if !self.client.list(&prefix, Depth::Glance).await?.keys().eq([&prefix]) {
                return Ok(false);
            }
            self.client.delete_all(&[&Object::marker(&prefix)]).await?;
            self.client.keep_parent(folder).await.map(|()| true)
        })
        .context(|| format!("cannot remove {folder}"))
    }

    /// What the store has accepted is durable.
    fn sync(&self, _location: &Location) -> Result<()> {
        Ok(())
    }

    /// The store keeps no time that can be set, and no permissions. S3A accepts both calls too.
    fn set_modified(&self, _location: &Location, _time: SystemTime) -> Result<()> {
        Ok(())
    }

    fn set_mode(&self, _location: &Location, _mode: u32) -> Result<()> {
        Ok(())
    }

    /// A bucket has no size. These are S3A's figures.
    fn space(&self, _location: &Location) -> Result<Space> {
        const UNLIMITED: u64 = i64::MAX.cast_unsigned();
        Ok(Space { total: UNLIMITED, used: 0, available: UNLIMITED })
    }

    fn canonical(&self, location: &Location) -> Location {
        location.at_address(&Self::usual_address(location.address()))
    }
}
