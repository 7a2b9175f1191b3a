//! The files of an import: their folder, their format and their names.

use skep_config::Connection;
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_formats::{Codec, Dialect, FileFormat, Properties, StoredAs};
use skep_jobs::transfer::{Existing, FileNames, FolderFormat, FolderTarget, Named, Stem, Target};
use skep_types::Column;
use skep_warehouse::{Location, Warehouse};

use super::increment::{Increment, Mode};
use super::types::{is_dump, spelling, stored_as};
use crate::databases::is_mysql;
use crate::sqoop::line::{Arguments, Flag};

pub(super) struct Files {
    /// Only a query has no folder by default.
    folder: Option<String>,
    stored_as: StoredAs,
    dialect: Dialect,
    named: Named,
    existing: Existing,
    is_dump: bool,
    is_last_modified: bool,
}

impl Files {
    pub(super) fn read(arguments: &Arguments, increment: Option<&Increment>) -> Result<Self> {
        arguments.exclude(Flag::TargetDir, &[Flag::WarehouseDir])?;
        arguments.exclude(Flag::Append, &[Flag::DeleteTargetDir])?;
        let by_table = arguments.value(Flag::Table).map(|table| match arguments.path(Flag::WarehouseDir) {
            Some(parent) => format!("{}/{table}", parent.trim_end_matches('/')),
            None => arguments.on_file_system(table),
        });
        let existing = match increment {
            Some(Increment { mode: Mode::Append, .. }) => Existing::Keep,
            Some(Increment { merge_key, .. }) if !merge_key.is_empty() => Existing::Merge { key: merge_key.clone() },
            _ if arguments.has(Flag::Append) => Existing::Keep,
            _ if arguments.has(Flag::DeleteTargetDir) => Existing::Delete,
            _ => Existing::Refuse,
        };
        let stored_as = stored_as(arguments)?;
        let named = Named {
            null_string: arguments.token(Flag::NullString),
            null_non_string: arguments.token(Flag::NullNonString),
            codec: codec(arguments, stored_as)?,
            ..Named::default()
        };
        Ok(Self {
            folder: arguments.path(Flag::TargetDir).or(by_table),
            dialect: arguments.output_delimiters().dialect(),
            is_dump: is_dump(arguments),
            is_last_modified: increment.is_some_and(|increment| increment.mode == Mode::LastModified),
            stored_as,
            named,
            existing,
        })
    }

    /// For files that go to no table.
    pub(super) fn check_alone(&self) -> Result<()> {
        self.path()?;
        self.format(false).map(drop)
    }

    pub(super) fn merges(&self) -> bool {
        matches!(self.existing, Existing::Merge { .. })
    }

    /// Whether Sqoop would start by deleting this folder.
    pub(super) fn deletes(&self, warehouse: &Warehouse, folder: &Location) -> bool {
        let own = self.folder.as_ref().and_then(|path| warehouse.locate(path).ok());
        let canonical = |location: &Location| warehouse.storage().canonical(location);
        self.existing == Existing::Delete && own.is_some_and(|own| canonical(&own) == canonical(folder))
    }

    pub(super) fn named(&self) -> Named {
        self.named.clone()
    }

    pub(super) fn avro_schema(&self, columns: &[Column]) -> Option<Result<String>> {
        match FileFormat::new(self.stored_as, &Properties::new()) {
            Ok(FileFormat::Avro(format)) => Some(format.schema(columns)),
            _ => None,
        }
    }

    /// `stem` is for all but Parquet, which Sqoop leaves to Kite.
    pub(super) fn names(&self, stem: Stem) -> FileNames {
        let stem = if self.stored_as == StoredAs::Parquet { Stem::Unique(String::new(), '-') } else { stem };
        FileNames { stem, at_least_one: true, ..FileNames::default() }
    }

    pub(super) fn target(&self, session: &Session, connection: &Connection) -> Result<Target<'static>> {
        let warehouse = session.warehouse();
        let folder = warehouse.locate(self.path()?)?;
        let exists = warehouse.storage().stat(&folder)?.is_some();
        let (existing, prefix) = match &self.existing {
            Existing::Merge { .. } if exists => (self.existing.clone(), "part-r-"),
            Existing::Merge { .. } => (Existing::Refuse, "part-m-"),
            Existing::Refuse if exists => return Err(self.already_there(&folder)),
            Existing::Delete => (self.check_gap(warehouse, &folder).map(|()| Existing::Delete)?, "part-m-"),
            existing => (existing.clone(), "part-m-"),
        };
        let names = self.names(Stem::NumberedOn(prefix.to_owned()));
        Ok(Target::Folder(Box::new(FolderTarget {
            format: self.format(self.is_dump && is_mysql(connection))?,
            named: self.named(),
            file_names: FileNames { success_marker: existing != Existing::Keep, ..names },
            folder,
            existing,
        })))
    }

    fn path(&self) -> Result<&str> {
        self.folder.as_deref().ok_or_else(|| Error::usage("--query needs --target-dir, or a Hive or HCatalog table"))
    }

    fn format(&self, is_dump: bool) -> Result<FolderFormat> {
        let Named { null_string, null_non_string, codec, .. } = &self.named;
        if self.stored_as != StoredAs::Text {
            let format = FileFormat::new(self.stored_as, &Properties::new())?;
            return Ok(FolderFormat::Typed(codec.iter().fold(format, |format, codec| format.with_codec(*codec))));
        }
        let null =
            |named: &Option<String>| Some(named.as_deref().unwrap_or(if is_dump { "NULL" } else { "null" }).into());
        let dialect = Dialect {
            null_string: null(null_string),
            null_other: null(null_non_string),
            spelling: spelling(is_dump),
            codec: codec.unwrap_or(Codec::None),
            ..self.dialect.clone()
        };
        dialect.format().map(|_| FolderFormat::Text(dialect))
    }

    fn already_there(&self, folder: &Location) -> Error {
        Error::already_exists(format!("Output directory {folder} already exists")).hint(if self.is_last_modified {
            "--merge-key or --append is required when using --incremental lastmodified and the folder exists"
        } else {
            "add --delete-target-dir to replace it, or --append to add to it"
        })
    }

    /// With no `dt`, `/data/orders/$dt` names the folder of all the days, and `/data/$dt/orders` another's.
    fn check_gap(&self, warehouse: &Warehouse, folder: &Location) -> Result<()> {
        let path = self.path()?;
        let gap = match path.split_once("://").map_or(path, |(_, rest)| rest) {
            rest if rest.ends_with('/') => "ends in `/`",
            rest if rest.contains("//") => "holds `//`",
            _ => return Ok(()),
        };
        match warehouse.storage().list(folder)?.iter().find(|it| it.is_folder && !it.location.is_hidden()) {
            Some(inner) => Err(Error::refused(format!("--delete-target-dir would also delete {}", inner.location))
                .hint(format!("{path} {gap}: a variable there, such as ${{dt}}, may be empty or not defined"))
                .hint("if that folder is meant, write it without that `/`")),
            None => Ok(()),
        }
    }
}

fn codec(arguments: &Arguments, stored_as: StoredAs) -> Result<Option<Codec>> {
    Ok(match arguments.value(Flag::CompressionCodec) {
        // Sqoop's name for LzoCodec. It calls the one that writes `.lzo` lzop.
        Some(name) if name.eq_ignore_ascii_case("lzo") => Some(Codec::LzoDeflate),
        Some(name) => Some(name.parse()?),
        None => (arguments.has(Flag::Compress) && stored_as != StoredAs::Parquet).then_some(Codec::Gzip),
    })
}
