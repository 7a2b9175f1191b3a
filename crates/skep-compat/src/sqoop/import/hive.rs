//! Hive and HCatalog tables as targets. Rows go straight to the table, never by way of `--target-dir`.

use chrono::Local;
use itertools::Itertools;

use skep_engine::Session;
use skep_error::{Context, Error, Result};
use skep_formats::StoredAs;
use skep_hiveql::{quote_name, quote_string};
use skep_jobs::transfer::{Creation, Matching, Stem, TableTarget, Target};
use skep_warehouse::{DEFAULT_DATABASE, Fill, Table, TableName, Warehouse, partition_name};

use super::files::Files;
use super::types::stored_as;
use super::typing::{Home, Typing};
use crate::sqoop::line::{Arguments, Delimiters, Flag, Tool};

pub(super) struct HiveTarget {
    pub(super) name: TableName,
    is_hcatalog: bool,
    /// What to do with the definition. `None` leaves the table to the user.
    pub(super) creation: Option<fn(Table) -> Creation>,
    /// The end of the CREATE statement.
    storage: String,
    keys: Vec<String>,
    values: Vec<String>,
    location: Option<String>,
    overwrites: bool,
}

impl HiveTarget {
    pub(super) fn read(arguments: &Arguments) -> Result<Option<Self>> {
        arguments.exclude(Flag::HcatalogTable, &[Flag::HiveImport])?;
        if arguments.has(Flag::HiveImport) {
            return Self::of_hive(arguments).map(Some);
        }
        if arguments.has(Flag::ExternalTableDir) {
            return Err(Error::usage("--external-table-dir needs --hive-import"));
        }
        let of_hcatalog = [Flag::HcatalogDatabase, Flag::CreateHcatalogTable, Flag::DropAndCreateHcatalogTable];
        match (arguments.value(Flag::HcatalogTable), of_hcatalog.into_iter().find(|flag| arguments.has(*flag))) {
            (Some(table), _) => Self::of_hcatalog(arguments, table).map(Some),
            (None, Some(flag)) => Err(Error::usage(format!("{flag} needs --hcatalog-table"))),
            (None, None) => Ok(None),
        }
    }

    pub(super) fn of_hive(arguments: &Arguments) -> Result<Self> {
        // Of a source table `shop.orders`, only `orders` is the name.
        let source = arguments.value(Flag::Table).and_then(|table| table.rsplit('.').next());
        let table = arguments.value(Flag::HiveTable).or(source);
        let table = table.ok_or_else(|| Error::usage("--query with --hive-import needs --hive-table"))?;
        let (keys, values) = hive_partition(arguments)?;
        let storage = match stored_as(arguments)? {
            StoredAs::Parquet => "STORED AS PARQUET".to_owned(),
            StoredAs::Avro => "STORED AS AVRO".to_owned(),
            _ if arguments.names_output_delimiters() => row_format(arguments.output_delimiters())?,
            _ => row_format(Delimiters::HIVE)?,
        };
        Ok(Self {
            name: table_name(arguments.value(Flag::HiveDatabase), table)?,
            is_hcatalog: false,
            creation: Some(if arguments.has(Flag::CreateHiveTable) { Creation::New } else { Creation::IfMissing }),
            location: arguments.path(Flag::ExternalTableDir),
            overwrites: arguments.has(Flag::HiveOverwrite),
            storage,
            keys,
            values,
        })
    }

    fn of_hcatalog(arguments: &Arguments, table: &str) -> Result<Self> {
        arguments.exclude(Flag::CreateHcatalogTable, &[Flag::DropAndCreateHcatalogTable])?;
        let listed = (arguments.list(Flag::HcatalogPartitionKeys), arguments.list(Flag::HcatalogPartitionValues));
        let (keys, values) =
            if listed.0.is_empty() && listed.1.is_empty() { hive_partition(arguments)? } else { listed };
        if keys.len() != values.len() {
            return Err(Error::usage("--hcatalog-partition-keys and --hcatalog-partition-values differ in length"));
        }
        let creation: Option<fn(Table) -> Creation> = match arguments.has(Flag::CreateHcatalogTable) {
            true => Some(Creation::New),
            false => arguments.has(Flag::DropAndCreateHcatalogTable).then_some(Creation::Replace),
        };
        Ok(Self {
            name: table_name(arguments.value(Flag::HcatalogDatabase), table)?,
            is_hcatalog: true,
            // Sqoop's default is RCFile, which ORC replaced.
            storage: arguments.value(Flag::HcatalogStorageStanza).unwrap_or("STORED AS ORC").to_owned(),
            location: None,
            overwrites: false,
            creation,
            keys,
            values,
        })
    }

    pub(super) fn matches_by_name(&self) -> bool {
        self.is_hcatalog
    }

    pub(super) fn target(&self, session: &Session, typing: &Typing, files: &Files) -> Result<Target<'static>> {
        let warehouse = session.warehouse();
        let defined =
            self.creation.map(|creation| Ok::<_, Error>((creation, self.define(session, typing)?))).transpose()?;
        let table = warehouse.find_table(&self.name)?.or(defined.as_ref().map(|(_, table)| table.clone()));
        // Scripts give the table's own folder as --target-dir, and count on --delete-target-dir to empty it.
        let is_emptied = match &table {
            Some(table) => files.deletes(warehouse, &self.folder_in(warehouse, table)?),
            None => false,
        };
        Ok(Target::Table(Box::new(TableTarget {
            name: self.name.clone(),
            creation: defined.map_or(Creation::Never, |(creation, table)| creation(table)),
            partition: self.keys.iter().cloned().zip(self.values.iter().cloned()).collect(),
            matching: if self.is_hcatalog { Matching::Name } else { Matching::Position },
            fill: if self.overwrites || is_emptied { Fill::Overwrite } else { Fill::Append },
            named: files.named(),
            spelling: typing.spelling,
            file_names: files.names(Stem::Numbered("part-m-".to_owned())),
        })))
    }

    fn folder_in(&self, warehouse: &Warehouse, table: &Table) -> Result<skep_warehouse::Location> {
        if self.values.is_empty() || self.values.len() != table.partition_keys.len() {
            return Ok(table.location.clone());
        }
        let usual = || table.location.join(&partition_name(&table.partition_keys, &self.values));
        Ok(warehouse.catalog().partition(&table.name, &self.values)?.map_or_else(usual, |partition| partition.location))
    }

    pub(super) fn define(&self, session: &Session, typing: &Typing) -> Result<Table> {
        let columns = typing.declarations(if self.is_hcatalog { Home::Hcatalog } else { Home::Hive })?;
        if let Some(key) = self.keys.iter().find(|key| columns.iter().any(|(name, _)| name.eq_ignore_ascii_case(key))) {
            return Err(Error::usage(format!("the partition key {key} cannot be a column to import"))
                .hint("leave the column out with --columns, or give the key another name"));
        }
        let keys = self.keys.iter().map(|key| format!("{} STRING", quote_name(key))).join(", ");
        let statement = format!(
            "CREATE {}TABLE {}.{} ({}) COMMENT 'Imported by sqoop on {}' {} {} {}",
            if self.location.is_some() { "EXTERNAL " } else { "" },
            quote_name(&self.name.database),
            quote_name(&self.name.table),
            columns.iter().map(|(name, declared)| format!("{} {declared}", quote_name(name))).join(", "),
            Local::now().format("%Y/%m/%d %H:%M:%S"),
            if keys.is_empty() { keys } else { format!("PARTITIONED BY ({keys})") },
            self.storage.trim_end_matches([';', ' ', '\n']),
            self.location.as_ref().map(|path| format!("LOCATION {}", quote_string(path))).unwrap_or_default(),
        );
        session.define_table(&statement).context(|| format!("cannot define {}", self.name))
    }
}

fn hive_partition(arguments: &Arguments) -> Result<(Vec<String>, Vec<String>)> {
    let (key, value) = (arguments.value(Flag::HivePartitionKey), arguments.value(Flag::HivePartitionValue));
    if key.is_some() != value.is_some() && arguments.tool != Tool::CreateHiveTable {
        return Err(Error::usage("--hive-partition-key and --hive-partition-value need each other"));
    }
    Ok((key.into_iter().map(str::to_owned).collect(), value.into_iter().map(str::to_owned).collect()))
}

fn table_name(database: Option<&str>, table: &str) -> Result<TableName> {
    let bare = |name: &str| name.trim().trim_matches('`').to_owned();
    let (database, name) = table.split_once('.').unwrap_or((database.unwrap_or(DEFAULT_DATABASE), table));
    if bare(database).is_empty() || bare(name).is_empty() || name.contains('.') {
        return Err(Error::usage(format!("`{table}` is not a table's name"))
            .hint("if the script has a variable there, it is empty or not defined"));
    }
    Ok(TableName::new(&bare(database), &bare(name)))
}

/// Sqoop leaves the escape out of the definition, so that Hive reads it as data.
fn row_format(Delimiters { field, line, escape, .. }: Delimiters) -> Result<String> {
    if let Some(wide) = [field].into_iter().chain(escape).find(|mark| !mark.is_ascii()) {
        return Err(Error::usage(format!("a Hive table cannot have {wide:?} as a delimiter: it is not ASCII")));
    }
    let octal = |mark: char| format!("'\\{:03o}'", u32::from(mark));
    let escape = escape.map(|mark| format!(" ESCAPED BY {}", octal(mark))).unwrap_or_default();
    let (field, line) = (octal(field), octal(line));
    Ok(format!(
        "ROW FORMAT DELIMITED FIELDS TERMINATED BY {field}{escape} LINES TERMINATED BY {line} STORED AS TEXTFILE"
    ))
}
