//! Finds a cluster's XML files.

use std::env;
use std::path::{Path, PathBuf};

use skep_error::{Error, Result};

use crate::Origin;
use crate::variables::Environment;

/// For each program: the variable for its folder, or else the one for its home, and the folder in that.
const PROGRAMS: [(&str, &str, &str); 3] = [
    ("HADOOP_CONF_DIR", "HADOOP_HOME", "etc/hadoop"),
    ("HIVE_CONF_DIR", "HIVE_HOME", "conf"),
    ("SPARK_CONF_DIR", "SPARK_HOME", "conf"),
];

/// Every variable that can lead skep to a cluster's files, a login or a scheduler.
pub const CLUSTER_VARIABLES: [&str; 9] = [
    PROGRAMS[0].0,
    PROGRAMS[0].1,
    PROGRAMS[1].0,
    PROGRAMS[1].1,
    PROGRAMS[2].0,
    PROGRAMS[2].1,
    CACHE,
    KEYTAB,
    SCHEDULER_VARIABLE,
];
pub const SCHEDULER_VARIABLE: &str = "SKEP_CLUSTER";
pub(crate) const CACHE: &str = "KRB5CCNAME";
pub(crate) const KEYTAB: &str = "KRB5_CLIENT_KTNAME";

/// In the order of reading, each with the program whose folder is searched first.
const FILES: [(&str, usize); 3] = [("core-site.xml", 0), ("hdfs-site.xml", 0), ("hive-site.xml", 1)];

type Found = Vec<(PathBuf, Origin)>;

/// The first file of each name in the folders that `config.toml` lists.
pub(crate) fn in_folders(folders: &[PathBuf], home: &Path) -> Result<Found> {
    let folders = folders.iter().map(|folder| existing(home.join(folder), Origin::ConfigToml));
    let folders = folders.collect::<Result<Found>>()?;
    let found: Found = FILES.iter().filter_map(|(name, _)| first_with(name, &folders)).collect();
    match folders.first() {
        Some((folder, _)) if found.is_empty() => Err(Error::not_found(format!(
            "{}, which config.toml names, holds no core-site.xml, hdfs-site.xml or hive-site.xml",
            folder.display()
        ))),
        _ => Ok(found),
    }
}

pub(crate) fn in_environment(variable: Environment) -> Result<Found> {
    let mut folders = Vec::new();
    for (own, home, inside) in PROGRAMS {
        folders.push(match (variable(own), variable(home)) {
            (Some(list), _) => {
                let listed = env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty());
                // Such a list is a class path, whose other entries may be anything.
                let (found, missing): (Vec<_>, Vec<_>) =
                    listed.map(|folder| existing(folder, Origin::Environment(own))).partition(Result::is_ok);
                if found.is_empty() { missing } else { found }.into_iter().collect::<Result<_>>()?
            }
            (None, Some(folder)) => vec![(Path::new(&folder).join(inside), Origin::Environment(home))],
            (None, None) => Vec::new(),
        });
    }
    let search = |&(name, own): &(&str, usize)| first_with(name, folders[own].iter().chain(folders.iter().flatten()));
    Ok(FILES.iter().filter_map(search).collect())
}

fn existing(folder: PathBuf, origin: Origin) -> Result<(PathBuf, Origin)> {
    if folder.is_dir() {
        return Ok((folder, origin));
    }
    Err(Error::not_found(format!("{}, which {origin} names, is not a folder", folder.display()))
        .hint("name the folder that holds the cluster's XML files")
        .hint("to use no cluster's files, put under [cluster] in config.toml: conf_dirs = []"))
}

/// A file that cannot be looked at counts as there, so that reading it says why.
fn first_with<'a>(name: &str, folders: impl IntoIterator<Item = &'a (PathBuf, Origin)>) -> Option<(PathBuf, Origin)> {
    let mut files = folders.into_iter().map(|(folder, origin)| (folder.join(name), origin.clone()));
    files.find(|(file, _)| file.is_symlink() || file.try_exists().unwrap_or(true))
}
