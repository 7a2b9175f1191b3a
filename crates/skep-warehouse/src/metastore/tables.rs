//! Tables, to and from the server's form.

use skep_error::{Context, Error, Kind, Result};
use skep_formats::{AvroFormat, Properties};

use super::databases::{read_owner, write_owner};
use super::{Metastore, constraints, layouts, patch, spark, spark_schema, statistics, wire};
use crate::{BucketHash, Layout, Location, Notes, Table, TableKind, TableName, avro_schema};

const COMMENT: &str = "comment";
pub(super) const EXTERNAL: &str = "EXTERNAL";
pub(super) const PURGE: &str = "external.table.purge";
/// Hive 4 has no plain managed tables. It makes external ones that purge, and marks them so.
pub(super) const TRANSLATED: &str = "TRANSLATED_TO_EXTERNAL";

/// The parameters that a user could have set, and that would be true of a copy of the definition too.
pub(super) fn users_properties(stored: &wire::Table) -> Properties {
    let mut properties = stored.parameters.clone();
    properties.retain(|key, _| {
        let is_bookkeeping = [statistics::DDL_TIME, constraints::UNSERVED, TRANSLATED].contains(&key.as_str());
        !is_bookkeeping && !statistics::is_statistic(key) && !spark::is_own_property(key)
    });
    properties
}

fn kind(stored: &wire::Table) -> TableKind {
    let is_external = stored.kind == wire::EXTERNAL || stored.is(EXTERNAL);
    let purges = stored.is(PURGE) && (stored.is(TRANSLATED) || is_from_hive_4(stored));
    if is_external && !purges { TableKind::External } else { TableKind::Managed }
}

pub(super) fn is_from_hive_4(stored: &wire::Table) -> bool {
    stored.id.is_some()
}

/// Tables from before Hive 3 do not say.
pub(super) fn bucket_hash(stored: &wire::Table) -> BucketHash {
    match stored.get(BucketHash::PROPERTY).map(str::trim) {
        Some("2") => BucketHash::Murmur,
        _ => BucketHash::Java,
    }
}

/// Their files are not simply their rows.
pub(super) fn refuse_foreign(stored: &wire::Table) -> Result<()> {
    let input = stored.storage.input_format.as_deref();
    let marks = [stored.get("table_type"), stored.get("storage_handler"), spark::provider(stored), input];
    let lake = ["Iceberg", "Delta", "Hudi", "Paimon"].into_iter().find(|name| {
        marks.iter().flatten().any(|mark| mark.to_lowercase().split('.').any(|word| word == name.to_lowercase()))
    });
    let what = match (lake, stored.get("storage_handler")) {
        (Some(lake), _) => format!("{lake} tables"),
        (_, Some(handler)) => format!("tables of the storage handler {handler}"),
        _ if stored.is("transactional") => "transactional (ACID) tables".to_owned(),
        _ if ![wire::MANAGED, wire::EXTERNAL].contains(&stored.kind.as_str()) => {
            format!("tables of type {}", stored.kind)
        }
        _ => return Ok(()),
    };
    Err(Error::unsupported(format!("{what} are not supported"))
        .hint("copy the rows into a plain table in Hive or Spark first"))
}

impl Metastore {
    pub(super) fn stored_table(&self, name: &TableName) -> Result<Option<wire::Table>> {
        Ok(self.client.table(name)?.filter(|stored| !stored.is_view()))
    }

    pub(super) fn folder_of(&self, stored: &wire::Table) -> Result<Location> {
        self.read_location(spark::path(stored).or(stored.storage.location.as_deref()))
    }

    pub(super) fn read_with_constraints(&self, stored: &wire::Table) -> Result<Table> {
        let mut table = self.read_table(stored)?;
        table.notes.constraints = self.read_constraints(stored)?;
        Ok(table)
    }

    /// Without the constraints, which take more calls.
    pub(super) fn read_table(&self, stored: &wire::Table) -> Result<Table> {
        self.translate(stored).context(|| format!("cannot use the table {}", stored.name()))
    }

    fn translate(&self, stored: &wire::Table) -> Result<Table> {
        refuse_foreign(stored)?;
        let (layout, partition_keys) = match spark::provider(stored) {
            Some(provider) => spark::read(stored, provider)?,
            None => (
                layouts::read(&stored.storage, layouts::read_columns(&stored.storage.columns)?, bucket_hash(stored))?,
                layouts::read_columns(&stored.partition_keys)?,
            ),
        };
        let (kind, mut properties) = (kind(stored), users_properties(stored));
        properties.remove(EXTERNAL);
        if kind == TableKind::Managed && stored.is(EXTERNAL) {
            properties.remove(PURGE);
        }
        // To us, a table that does not say has version 2.
        match layout.buckets.as_ref().map(|buckets| buckets.hash) {
            Some(BucketHash::Java) => _ = properties.insert(BucketHash::PROPERTY.to_owned(), "1".to_owned()),
            Some(BucketHash::Murmur) => _ = properties.remove(BucketHash::PROPERTY),
            None => {}
        }
        let notes = Notes {
            owner: read_owner(stored.owner.as_ref(), stored.owner_type),
            skew: layouts::read_skew(&stored.storage.skew, &layout.columns),
            constraints: Vec::new(),
        };
        let mut table = Table {
            name: stored.name(),
            kind,
            location: self.folder_of(stored)?,
            layout,
            partition_keys,
            comment: properties.remove(COMMENT),
            properties,
            created: u64::from(stored.created.cast_unsigned()),
            notes: Box::new(notes),
        };
        match avro_schema::load(&*self.storage, &self.settings, &mut table) {
            Ok(columns) => table.layout.columns = columns.unwrap_or(table.layout.columns),
            // Otherwise a table whose schema file has gone could not even be dropped.
            Err(error) if error.kind() == Kind::NotFound && !table.layout.columns.is_empty() => {}
            Err(error) => return Err(error),
        }
        Ok(table)
    }

    /// The server's form of `new`, made from what it has now, if anything.
    pub(super) fn written_table(&self, stored: Option<&wire::Table>, new: &Table) -> Result<wire::Table> {
        let old = stored.map(|stored| self.read_table(stored)).transpose()?;
        let (old, mut written) = (old.as_ref(), stored.cloned().unwrap_or_default());
        (written.database, written.name) = (new.name.database.clone(), new.name.table.clone());
        patch(&mut written.parameters, &old.map(parameters).unwrap_or_default(), &parameters(new));
        if old.is_none_or(|old| old.kind != new.kind) {
            write_kind(&mut written, new);
        }
        if old.is_none_or(|old| old.notes.owner != new.notes.owner) {
            write_owner(new.notes.owner.as_ref(), &mut written.owner, &mut written.owner_type);
        }
        if old.and_then(|old| old.notes.skew.as_ref()) != new.notes.skew.as_ref() {
            layouts::write_skew(&mut written.storage, new.notes.skew.as_ref())?;
        }
        layouts::write_columns(&mut written.partition_keys, &new.partition_keys);
        if spark::provider(&written).is_some() || spark::provider_for(&new.layout).is_some() {
            spark::write(&mut written, old, new)?;
        } else {
            layouts::write(&mut written.storage, old.map(|old| &old.layout), &new.layout);
        }
        if old.is_none_or(|old| old.location != new.location) {
            written.storage.location = Some(self.location_text(&new.location));
            spark::follow_location(&mut written);
        }
        if old.is_some_and(|old| old.all_columns() != new.all_columns()) && spark_schema::is_kept(&written) {
            spark_schema::write(&mut written, &new.all_columns());
        }
        Ok(written)
    }
}

fn parameters(table: &Table) -> Properties {
    let mut parameters = table.properties.clone();
    // Hive reads the file itself.
    parameters.remove(AvroFormat::SCHEMA_COPY);
    parameters.extend(table.comment.clone().map(|comment| (COMMENT.to_owned(), comment)));
    if let Layout { buckets: Some(buckets), .. } = &table.layout {
        let version = if buckets.hash == BucketHash::Java { "1" } else { "2" };
        parameters.insert(BucketHash::PROPERTY.to_owned(), version.to_owned());
    }
    parameters
}

fn write_kind(written: &mut wire::Table, new: &Table) {
    written.parameters.retain(|key, _| ![EXTERNAL, PURGE, TRANSLATED].contains(&key.as_str()));
    written.parameters.extend(new.properties.get(PURGE).map(|purge| (PURGE.to_owned(), purge.clone())));
    let (kind, marks) = match new.kind {
        TableKind::External => (wire::EXTERNAL, &[EXTERNAL][..]),
        // It translates a new table by itself.
        TableKind::Managed if is_from_hive_4(written) => (wire::EXTERNAL, &[EXTERNAL, PURGE, TRANSLATED][..]),
        TableKind::Managed => (wire::MANAGED, &[][..]),
    };
    kind.clone_into(&mut written.kind);
    marks.iter().for_each(|mark| written.set(mark, "TRUE"));
}
