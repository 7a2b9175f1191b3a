//! Paths, in any store.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use skep_config::StorageSettings;
use skep_error::{Error, Result};

use crate::stamps::new_id;

const LOCAL_SCHEME: &str = "file://";
pub(crate) const TRASH: &str = ".Trash";
/// The trash of a remote store that does not hold the shared ledger.
pub(crate) const REMOTE_TRASH: &str = ".skep-trash";
/// The shared ledger's folder, in the warehouse folder.
pub(crate) const LEDGER: &str = ".skep";
const STAGING: &str = ".staging-";

/// The name of the staging folder of the write with this id.
pub(crate) fn staging_name(id: &str) -> String {
    format!("{STAGING}{id}")
}

/// A hidden name of its own, for a file that is not whole yet.
pub(crate) fn draft_name() -> String {
    format!(".{}.partial", new_id())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StoreKind {
    /// `fs/` in skep's home.
    Embedded,
    /// The machine's own files.
    Local,
    Hdfs,
    /// S3, or a store that speaks its protocol.
    S3,
    /// One that a catalog may name, and that skep cannot open.
    Other,
}

impl StoreKind {
    pub fn of_scheme(scheme: &str) -> Self {
        match scheme {
            "file" => Self::Local,
            "hdfs" | "viewfs" => Self::Hdfs,
            "s3" | "s3a" | "s3n" | "oss" => Self::S3,
            _ => Self::Other,
        }
    }
}

/// An absolute path with no `.` or `..` in it: `/a/b` in `fs/`, `file:///a/b` on the machine, or `hdfs://host/a/b`.
///
/// The default store is spelt out too, so a stored location keeps its meaning when the configuration changes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Location(String);

impl Location {
    /// The root of `fs/`.
    pub fn root() -> Self {
        Self("/".to_owned())
    }

    /// The root of the store where paths without a scheme live.
    pub(crate) fn default_root(storage: &StorageSettings) -> Result<Self> {
        let Some(address) = &storage.default else { return Ok(Self::root()) };
        let alone = StorageSettings { default: None, ..storage.clone() };
        Ok(Self::parse(address, &alone)?.store_root())
    }

    /// The folder for new databases, as far as the configuration tells.
    pub(crate) fn warehouse_folder(storage: &StorageSettings) -> Result<Self> {
        Self::parse(storage.folder(), storage)
    }

    /// A path as a script writes it. Relative paths start in the user's HDFS home, as they do on a cluster.
    pub(crate) fn parse(text: &str, storage: &StorageSettings) -> Result<Self> {
        let scheme = text.split_once(":/").filter(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric()));
        let Some((scheme, rest)) = scheme else {
            let root = Self::default_root(storage)?;
            return match text {
                "" => Err(Error::invalid("the path is empty")),
                _ if text.starts_with('/') => root.descend(text),
                _ => root.descend(&format!("user/{}/{text}", skep_config::user_name())),
            };
        };
        let (host, path) = rest.strip_prefix('/').map_or(("", rest), |rest| rest.split_once('/').unwrap_or((rest, "")));
        let scheme = scheme.to_ascii_lowercase();
        let address = format!("{scheme}://{host}");
        let is_name_node = scheme == "hdfs" && host.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
        match (scheme.as_str(), host) {
            ("file", "" | "localhost") => Self::local(Path::new(&format!("/{path}"))),
            ("hdfs", "") => Self::default_root(storage)?.descend(path),
            _ if storage.is_local(&address) => Self::root().descend(path),
            ("file", _) => Err(Error::invalid("a path that starts with file:// cannot name a host")
                .hint("write file:///absolute/path")),
            // Locations are shown and stored, so they hold no keys.
            _ if rest.contains('@') && host.contains([':', '@']) && !host.starts_with('[') && !is_name_node => {
                Err(Error::invalid(format!("a path that starts with {scheme}:// cannot hold keys"))
                    .hint("give them in the environment or in config.toml"))
            }
            _ if host.is_empty() || host.contains('@') => Err(Error::invalid(format!(
                "a path that starts with {scheme}:// needs a host or a bucket, and no login"
            ))),
            _ => Self(format!("{address}/")).descend(path),
        }
    }

    /// A path on the machine's own file system, relative to the working folder.
    pub fn local(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let text = path.to_str().ok_or_else(|| Error::invalid(format!("the path {} is not UTF-8", path.display())))?;
        Self(format!("{LOCAL_SCHEME}/")).descend(text)
    }

    /// Follows a relative path, which may not climb out of the root.
    pub(crate) fn descend(self, path: &str) -> Result<Self> {
        path.split('/').try_fold(self, |location, name| match name {
            "" | "." => Ok(location),
            ".." => location.parent().ok_or_else(|| Error::invalid(format!("the path {path} climbs above the root"))),
            _ if name.contains('\0') => Err(Error::invalid("a path cannot hold a NUL character")),
            _ => Ok(location.join(name)),
        })
    }

    /// Appends names that are known to be safe: listed from storage, escaped, or our own.
    #[must_use]
    pub fn join(&self, relative: &str) -> Self {
        Self(format!("{}/{relative}", self.0.strip_suffix('/').unwrap_or(&self.0)))
    }

    pub fn parent(&self) -> Option<Self> {
        let (before, name) = self.0.rsplit_once('/')?;
        let is_top = before == self.address();
        (!name.is_empty()).then(|| Self(self.0[..before.len() + usize::from(is_top)].to_owned()))
    }

    /// This location, then each folder above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The last name in the path.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Hive and Hadoop pass over names that start with `_` or `.`.
    pub fn is_hidden(&self) -> bool {
        self.name().starts_with(['_', '.'])
    }

    pub(crate) fn is_staging(&self) -> bool {
        self.name().starts_with(STAGING)
    }

    /// Whether this is, or lies in, the staging folder of a write.
    pub(crate) fn is_staged(&self) -> bool {
        self.path().split('/').any(|name| name.starts_with(STAGING))
    }

    /// Whether this is, or lies in, skep's trash, its shared ledger or the staging folder of a write.
    pub fn is_reserved(&self) -> bool {
        let mut names = self.path().split('/').skip(1);
        let is_ours = |name: &str| name.starts_with(STAGING) || [LEDGER, REMOTE_TRASH].contains(&name);
        !self.is_local() && (names.clone().next() == Some(TRASH) || names.any(is_ours))
    }

    /// Whether a location that was read from a place that others write has no `.` or `..` in it after all.
    pub(crate) fn is_normal(&self) -> bool {
        self.path().starts_with('/') && self.store_root().descend(self.path()).is_ok_and(|normal| normal == *self)
    }

    /// Whether a path as a script writes it may stand for other paths than itself.
    pub fn is_glob(text: &str) -> bool {
        text.contains(['*', '?', '[', '{', '\\'])
    }

    pub fn is_local(&self) -> bool {
        self.0.starts_with(LOCAL_SCHEME)
    }

    /// Whether it is in a cluster's store, where Hive and Spark read and write too.
    pub fn is_shared(&self) -> bool {
        !matches!(self.store(), StoreKind::Embedded | StoreKind::Local)
    }

    pub fn store(&self) -> StoreKind {
        self.address().split_once(':').map_or(StoreKind::Embedded, |(scheme, _)| StoreKind::of_scheme(scheme))
    }

    /// The scheme and the host, as in `hdfs://host:8020`. Empty for `fs/`.
    pub fn address(&self) -> &str {
        if self.0.starts_with('/') {
            return "";
        }
        let Some(host) = self.0.find("://").map(|at| at + "://".len()) else { return "" };
        self.0[host..].find('/').map_or(&self.0, |length| &self.0[..host + length])
    }

    #[must_use]
    pub fn store_root(&self) -> Self {
        Self(format!("{}/", self.address()))
    }

    /// The same path at another address.
    pub(crate) fn at_address(&self, address: &str) -> Self {
        Self(format!("{address}{}", self.path()))
    }

    /// The path without its address. It starts with `/`.
    pub fn path(&self) -> &str {
        &self.0[self.address().len()..]
    }

    /// The path from this folder down to `other`: empty if they are the same, `None` if `other` is not inside.
    pub fn path_to<'a>(&self, other: &'a Self) -> Option<&'a str> {
        let rest = other.0.strip_prefix(self.0.strip_suffix('/').unwrap_or(&self.0))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Where this is once the folder `from` has moved to `to`.
    pub(crate) fn moved(self, from: &Self, to: &Self) -> Self {
        match from.path_to(&self) {
            None => self,
            Some("") => to.clone(),
            Some(inside) => to.join(inside),
        }
    }

    /// Whether `other` is this location or lies inside it.
    pub fn contains(&self, other: &Self) -> bool {
        self.path_to(other).is_some()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<String> {
        let local_aliases = vec!["hdfs://old-nn:8020/".to_owned()];
        Location::parse(text, &StorageSettings { local_aliases, ..StorageSettings::default() })
            .map(|location| location.0)
    }

    #[test]
    fn paths_are_normalised() {
        for (text, expected) in [
            ("/a//b/./c/../", "/a/b"),
            ("hdfs:///a", "/a"),
            ("hdfs://old-nn:8020/a", "/a"),
            ("hdfs://old-nn:8020", "/"),
            ("file:/a", "file:///a"),
            ("file:///a/../b", "file:///b"),
            ("/a:/b", "/a:/b"),
            ("HDFS://nn:8020/a/../b", "hdfs://nn:8020/b"),
            ("hdfs://nn:8020/a@b", "hdfs://nn:8020/a@b"),
            ("s3a://bucket", "s3a://bucket/"),
        ] {
            assert_eq!(parse(text).unwrap(), expected);
        }
    }

    #[test]
    fn no_path_leaves_the_root_or_holds_keys() {
        for text in ["/..", "/a/../../etc", "../../../../etc", "hdfs://nn/..", "s3a://id:k/ey@bucket/a", ""] {
            assert!(parse(text).is_err(), "{text}");
        }
        for text in ["s3a://id:key@bucket/a", "hdfs://etl:key@nn/a", "hdfs://etl:key/rest@nn/a"] {
            assert!(!parse(text).unwrap_err().to_string().contains(":key"), "{text}");
        }
    }

    #[test]
    fn containment_goes_by_whole_names() {
        let (folder, local) = (Location::root().join("a"), Location::local(Path::new("/a/b")).unwrap());
        assert_eq!(folder.path_to(&folder.join("b/c")), Some("b/c"));
        assert!(Location::root().contains(&folder) && folder.contains(&folder));
        assert!(!folder.contains(&Location::root().join("ab")) && !Location::root().contains(&local));
        assert_eq!(local.parent().unwrap().parent().unwrap().parent(), None);
    }
}
