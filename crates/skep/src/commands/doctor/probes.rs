//! What is asked of each server. Each function gives one line about the answer.

use std::time::{Instant, SystemTime};
use std::{io, process};

use skep_config::{Config, Connection};
use skep_databases::Source;
use skep_error::{Error, Result};
use skep_terminal::count;
use skep_warehouse::{Location, StoreKind, Subject, Warehouse};

pub(super) fn log_in(connection: &Connection) -> Result<String> {
    let started = Instant::now();
    Source::connect(connection)?;
    Ok(format!("logged in to {connection} in {} ms", started.elapsed().as_millis()))
}

#[cfg(feature = "cluster")]
pub(super) fn count_executors(config: &Config, scheduler: &str) -> Result<String> {
    let skep_cluster::Census { executors, slots } = skep_cluster::census(config, scheduler)?;
    Ok(format!("{} with {} at {scheduler}", count(executors.into(), "executor"), count(slots.into(), "slot")))
}

#[cfg(not(feature = "cluster"))]
pub(super) fn count_executors(_: &Config, _: &str) -> Result<String> {
    Err(skep_engine::remote::not_built())
}

pub(super) fn list_databases(warehouse: &Warehouse) -> Result<String> {
    let databases = warehouse.catalog().database_names()?;
    let place = warehouse.config().catalog.uri.as_ref().map_or("the embedded catalog", |_| "the metastore");
    Ok(format!("{} in {place}", count(databases.len() as u64, "database")))
}

pub(super) fn reach(warehouse: &Warehouse, address: &str) -> Result<String> {
    let entries = warehouse.storage().list(&warehouse.locate(address)?)?;
    Ok(format!("{} at its root", count(entries.len() as u64, "name")))
}

/// Leaves nothing behind. A folder that is missing is not made, since it would belong to whoever ran this.
pub(super) fn write_in_folder(warehouse: &Warehouse) -> Result<String> {
    const CONTENTS: &str = "skep doctor";
    let (storage, folder) = (warehouse.storage(), warehouse.folder()?);
    if folder.store() == StoreKind::Embedded {
        storage.create_folder(&Location::root())?;
    }
    let mut place = folder.clone();
    while let Some(parent) = place.parent().filter(|_| folder.store() != StoreKind::S3) {
        if storage.stat(&place)?.is_some() {
            break;
        }
        place = parent;
    }
    let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let file = place.join(&format!(".skep-doctor-{}-{nanoseconds}", process::id()));
    let written = storage.put_new(&file, CONTENTS.as_bytes());
    let read = written.and_then(|_| Ok(io::read_to_string(storage.open(&file)?)?));
    let removed = storage.remove(&file);
    if read? != CONTENTS {
        return Err(Error::external(format!("{file} did not read as it was written")));
    }
    removed.map(|()| match place == folder {
        true => format!("wrote, read and removed a file in {folder}"),
        false => format!("{folder} is yet to be made; wrote, read and removed a file in {place}"),
    })
}

pub(super) fn read_journal(warehouse: &Warehouse) -> Result<String> {
    let writes = warehouse.unfinished_writes()?;
    if writes.is_empty() {
        return Ok("no write is unfinished".to_owned());
    }
    let names = |subjects: &[Subject]| subjects.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let writes: Vec<_> = writes.iter().map(|(id, subjects)| format!("{id} ({})", names(subjects))).collect();
    Err(Error::external(format!("committed and not yet finished: {}", writes.join(", ")))
        .hint("unless their jobs are still running, finish them with `skep recover`"))
}
