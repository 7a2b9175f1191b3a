//! A small table, changes to it, and a way to see all of its state.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use skep_config::Config;
use skep_error::Result;
use skep_formats::{Properties, StoredAs};
use skep_types::{Column, HiveType};
use skep_warehouse::{Access, Cursor, Database, Fill, Layout, NewFile, Table, TableName, Warehouse};

pub(crate) fn open(home: &Path) -> Warehouse {
    Warehouse::open(&Config::load_from(home).unwrap()).unwrap()
}

pub(crate) fn table(name: &str) -> Table {
    let columns = vec![Column::new("a", HiveType::String)];
    let layout = Layout::new(columns, StoredAs::Text, Properties::new());
    let partition_keys = vec![Column::new("day", HiveType::String)];
    Table { partition_keys, created: 0, ..Table::new(&Database::new("default"), name, layout) }
}

/// Overwrites each day's partition with two files, and sets the cursor, all to `version`.
pub(crate) fn load(warehouse: &Arc<Warehouse>, table: &Table, days: &[&str], version: &str) -> Result<()> {
    let mut writer = warehouse.write([table.name.clone()], Access::Exclusive)?;
    let staging = writer.stage(&table.location)?;
    let file = |_| {
        let (location, mut sink) = staging.create()?;
        sink.write_all(version.as_bytes())?;
        drop(sink);
        staging.seal(std::slice::from_ref(&location)).map(|()| NewFile::numbered(location, ""))
    };
    let files = days.iter().map(|_| (0..2).map(file).collect()).collect::<Result<Vec<Vec<_>>>>()?;
    writer.publish(|change| {
        change.put_table(table.clone())?;
        for (day, files) in days.iter().zip(files) {
            change.fill(table, &[(*day).to_owned()], files, Fill::Overwrite)?;
        }
        let cursor =
            Cursor { source: "shop".to_owned(), position: version.to_owned(), seen: version.into(), is_stale: false };
        change.set_cursor(&table.name, cursor);
        Ok(())
    })
}

pub(crate) fn drop_table(warehouse: &Arc<Warehouse>, table: &Table) -> Result<()> {
    warehouse.write([table.name.clone()], Access::Exclusive)?.publish(|change| change.drop_table(table))
}

/// What a reader of these tables sees: their partitions' contents and their cursors.
pub(crate) fn state(warehouse: &Warehouse, tables: &[&str]) -> Vec<String> {
    let names: Vec<_> = tables.iter().map(|name| TableName::new("default", name)).collect();
    let guard = warehouse.read(names.clone()).unwrap();
    let mut seen = Vec::new();
    for name in names {
        seen.extend(warehouse.catalog().table(&name).unwrap().map(|table| table.location.to_string()));
        for partition in warehouse.catalog().partitions(&name).unwrap() {
            for file in warehouse.data_files(&partition.location).unwrap() {
                // In a bucket, a name ends in a tag that differs from write to write.
                let name: Vec<_> = file.location.name().split('-').take(2).collect();
                let mut text = format!("{}/{} ", partition.location, name.join("-"));
                warehouse.storage().open(&file.location).unwrap().read_to_string(&mut text).unwrap();
                seen.push(text);
            }
        }
        seen.extend(
            warehouse
                .cursors(&name)
                .unwrap()
                .into_iter()
                .map(|cursor| format!("{name} at {} {:?}", cursor.position, cursor.seen)),
        );
    }
    let folder = guard.end(warehouse.folder()).unwrap().to_string();
    seen.into_iter().map(|line| line.replace(&folder, "")).collect()
}

/// The names of all files, hidden ones too, under a folder.
pub(crate) fn files(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let name = |path: &Path| path.file_name().unwrap().to_string_lossy().into_owned();
    entries
        .flat_map(
            |path| if path.is_dir() && !name(&path).starts_with(".staging") { files(&path) } else { vec![name(&path)] },
        )
        .collect()
}
