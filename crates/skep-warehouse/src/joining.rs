//! Keeps a home from changing warehouses only because the environment has changed.

use std::fs;
use std::path::Path;

use skep_config::{Config, Origin};
use skep_error::{Context, Error, Result};

use crate::{Catalog, StoreKind};

/// These files in the home say that the environment has led it to a cluster, and hold the address.
const JOINED_STORE: &str = "joined-store";
const JOINED_CATALOG: &str = "joined-catalog";

const JOIN: &str = "to use the cluster, put under [cluster] in config.toml: conf_dirs =";

/// Refuses a configuration that leaves it open which warehouse is meant, and notes a cluster that is joined.
pub(crate) fn settle(config: &Config, embedded: &dyn Catalog) -> Result<()> {
    let (origins, mut notes) = (&config.origins, Vec::new());
    let tables = || -> Result<Vec<_>> {
        Ok(embedded.table_locations()?.into_iter().filter(|(name, _)| !name.is_private()).collect())
    };
    for (name, address, origin) in [
        (JOINED_STORE, &config.storage.default, &origins.store),
        (JOINED_CATALOG, &config.catalog.uri, &origins.catalog),
    ] {
        let note = config.home.join(name);
        match (address, fs::read_to_string(&note)) {
            (None, Ok(before)) if *origin == Origin::Default => return Err(left(before.trim(), &note)),
            (Some(address), Err(_)) if origins.is_ambient(origin) => {
                let is_in_use = match name {
                    JOINED_CATALOG => !tables()?.is_empty(),
                    _ => {
                        tables()?.iter().any(|(_, folder)| folder.store() == StoreKind::Embedded)
                            || holds_files(&config.home.join("fs"))
                    }
                };
                if is_in_use {
                    return Err(two_warehouses(config, address, origin));
                }
                notes.push((note, address));
            }
            _ => {}
        }
    }
    if let Some(option) = moved_by_job(config) {
        let note = config.home.join(JOINED_STORE);
        let joined = fs::read_to_string(&note).ok();
        let is_usual = joined.is_some_and(|joined| Some(joined.trim()) == config.storage.default.as_deref())
            && !matches!(origins.warehouse, Origin::Job(_));
        if !is_usual && !tables()?.is_empty() {
            return Err(Error::refused(format!("{option} moves the warehouse away from the embedded catalog's tables"))
                .hint("name the store and the folder for all jobs, as `default` and `warehouse` under [storage] in config.toml")
                .hint("if the address should mean skep's own warehouse, list it there in local_aliases"));
        }
        notes.extend(config.storage.default.as_ref().filter(|_| !is_usual).map(|address| (note, address)));
    }
    if let Some(origin) = config.unserved_metastore()
        && tables()?.is_empty()
    {
        return Err(Error::invalid(format!(
            "Hive keeps its catalog in a database ({origin}), and no metastore service is named"
        ))
        .hint(
            "skep reaches Hive's tables only through the service: start it with Hive's own `hive --service metastore`",
        )
        .hint("then name it in hive.metastore.uris, or under [catalog] in config.toml: uri = \"thrift://host:9083\"")
        .hint("to use skep's own catalog, which Hive does not see, put there: uri = \"embedded\""));
    }
    let write = |(note, address): &(std::path::PathBuf, &String)| {
        fs::write(note, format!("{address}\n")).context(|| format!("cannot write {}", note.display()))
    };
    notes.iter().try_for_each(write)
}

/// With no metastore, these settings also say where locks and cursors are, so all jobs must agree on them.
fn moved_by_job(config: &Config) -> Option<&str> {
    match (&config.origins.store, &config.origins.warehouse) {
        _ if config.catalog.uri.is_some() => None,
        (Origin::Job(option), _) => Some(option),
        (_, Origin::Job(option)) if config.storage.default.is_some() => Some(option),
        _ => None,
    }
}

fn two_warehouses(config: &Config, address: &str, origin: &Origin) -> Error {
    let mut folders: Vec<_> = config.origins.files.iter().filter_map(|(file, _)| file.parent()).collect();
    // The first folder that has a file is the one that is read, and Hadoop's may hold a stale hive-site.xml.
    folders.dedup();
    folders.reverse();
    Error::refused(format!(
        "skep's own warehouse in {} is in use, and the environment points at {address} ({origin})",
        config.home.display()
    ))
    .hint("to go on with skep's own warehouse, put under [cluster] in config.toml: conf_dirs = []")
    .hint(format!("{JOIN} {folders:?}"))
}

/// Such as under cron, which does not read the profile that sets the variables.
fn left(address: &str, note: &Path) -> Error {
    Error::refused(format!("earlier commands used {address}, and nothing in this environment points at it"))
        .hint("set HADOOP_CONF_DIR and HIVE_CONF_DIR as they were then")
        .hint(format!("{JOIN} [\"FOLDER\"], which holds whatever the environment is"))
        .hint(format!("to use skep's own warehouse, put there conf_dirs = [], or remove {}", note.display()))
}

/// The trash and staged files are hidden, and do not count.
fn holds_files(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        !entry.file_name().to_string_lossy().starts_with(['.', '_']) && (!is_folder || holds_files(&entry.path()))
    })
}
