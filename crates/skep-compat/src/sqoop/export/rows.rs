//! Where an export's rows come from, and which field fills each column.

use itertools::Itertools;
use skep_databases::Description;
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_formats::{Dialect, Field, Fields, Quoting, StoredAs};
use skep_jobs::transfer::{Files, Input, Named, Transfer};
use skep_types::java::zone::Zone;
use skep_types::{Column, HiveType};
use skep_warehouse::TableName;

use super::convert::{Conversion, convert};
use crate::sqoop::line::{Arguments, Flag};

pub(super) enum Rows {
    Files(Box<Folder>),
    /// With the values of the partitions to read.
    Table(TableName, Vec<(String, String)>),
}

pub(super) struct Folder {
    path: String,
    dialect: Dialect,
    named: Named,
    /// Whether the command chooses its columns.
    has_list: bool,
    /// From `--map-column-java`.
    java_types: Vec<(String, String)>,
}

impl Rows {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        arguments.exclude(Flag::HcatalogTable, &[Flag::ExportDir])?;
        let java_types = arguments.mapping(Flag::MapColumnJava)?;
        if let Some(table) = arguments.value(Flag::HcatalogTable) {
            let database = arguments.value(Flag::HcatalogDatabase).unwrap_or("default");
            let (database, table) = table.split_once('.').unwrap_or((database, table));
            return Ok(Self::Table(TableName::new(database, table), partition(arguments)?));
        }
        let path = arguments.path(Flag::ExportDir).ok_or_else(|| {
            Error::usage(format!("sqoop export needs {} or {}", Flag::ExportDir, Flag::HcatalogTable))
        })?;
        let delimiters = arguments.input_delimiters();
        let is_named =
            [Flag::InputFieldsTerminatedBy, Flag::FieldsTerminatedBy].iter().any(|flag| arguments.has(*flag));
        let named = Named {
            null_string: arguments.token(Flag::InputNullString),
            null_non_string: arguments.token(Flag::InputNullNonString),
            delimiter: is_named.then(|| delimiters.field.to_string().into_bytes()),
            codec: None,
        };
        // `--direct` hands the files to the server, whose NULL is Hive's.
        let null = || Some(if arguments.has(Flag::Direct) { r"\N" } else { "null" }.to_owned());
        let dialect = Dialect {
            field_delimiter: delimiters.field.into(),
            line_delimiter: delimiters.line.into(),
            escape: delimiters.escape,
            quoting: delimiters.encloser.map_or(Quoting::None, Quoting::Optional),
            null_string: named.null_string.clone().or_else(null),
            null_other: named.null_non_string.clone().or_else(null),
            ..Dialect::default()
        };
        dialect.format()?;
        Ok(Self::Files(Box::new(Folder { path, dialect, named, has_list: arguments.has(Flag::Columns), java_types })))
    }

    /// One column for each of the target's.
    pub(super) fn open<'a>(
        self,
        session: &Session,
        transfer: &Transfer<'a>,
        target: &Description,
    ) -> Result<Input<'a>> {
        let zone = session.environment()?.time_zone;
        match self {
            Self::Files(folder) => {
                let files = transfer.find(&[session.warehouse().locate(&folder.path)?], false)?;
                folder.open(files, target, transfer.tolerance().round, zone)
            }
            Self::Table(name, partition) => {
                let input = transfer.read_table(&name, &partition)?;
                let columns = input.columns();
                let places = by_name(&columns, &target.columns).map_err(|error| error.context(&name))?;
                let conversions =
                    places.iter().zip(&target.columns).zip(&target.source_types).map(|((&place, column), source)| {
                        Conversion::of_value(&columns[place].hive_type, &column.hive_type, *source)
                    });
                let input = input.reshape(|rows| {
                    let picked =
                        places.iter().map(|&place| (columns[place].name.clone(), rows.column(place))).collect();
                    rows.project(picked)
                })?;
                convert(input, conversions.collect(), None, zone)
            }
        }
    }
}

impl Folder {
    fn open<'a>(self, files: Files<'a>, target: &Description, round: bool, zone: Zone) -> Result<Input<'a>> {
        let names = || target.columns.iter().map(|column| &column.name);
        let is_known = |name: &str| self.has_list || target.columns.iter().any(|column| column.is_named(name));
        if let Some((stray, _)) = self.java_types.iter().find(|(name, _)| !is_known(name)) {
            return Err(Error::not_found(format!("{} names {stray}, which the table lacks", Flag::MapColumnJava))
                .suggest(stray, names()));
        }
        let is_typed = files.stored_as()?.is_some_and(|format| format.container() != StoredAs::Text);
        let declared = if is_typed { files.columns(&self.dialect)? } else { None };
        let places = match &declared {
            Some(declared) => self.places(declared, &target.columns)?,
            None => (0..target.columns.len()).collect(),
        };
        let (mut wanted, mut conversions) = (Vec::new(), Vec::new());
        for ((index, column), source_type) in places.into_iter().zip(&target.columns).zip(&target.source_types) {
            let java_type = self.java_types.iter().find(|(name, _)| column.is_named(name));
            let (hive_type, conversion) = match java_type.map(|(_, name)| name.trim_start_matches("java.lang.")) {
                Some("String") if !is_typed => (HiveType::String, Conversion::None),
                _ => {
                    let stored = declared.as_ref().map(|declared| &declared[index].hive_type);
                    Conversion::of_field(stored, &column.hive_type, *source_type, round)
                }
            };
            wanted.push(Field { index, column: Column::new(&column.name, hive_type), time_pattern: None });
            conversions.push(conversion);
        }
        let fields = Fields { count: declared.is_none().then_some(wanted.len()), wanted };
        convert(files.read(&self.dialect, &self.named, &fields)?, conversions, self.dialect.null_other, zone)
    }

    /// Files that name their columns are matched by name. If their names say nothing, they are matched as text is.
    fn places(&self, declared: &[Column], target: &[Column]) -> Result<Vec<usize>> {
        let is_in_place = |(place, column): (usize, &Column)| {
            declared.iter().position(|it| it.is_named(&column.name)).is_none_or(|found| found == place)
        };
        if declared.len() == target.len() && target.iter().enumerate().all(is_in_place) {
            return Ok((0..target.len()).collect());
        }
        let places = by_name(declared, target).map_err(|error| error.context(&self.path))?;
        let unused = declared.iter().enumerate().filter(|(place, _)| !places.contains(place));
        match unused.map(|(_, column)| &column.name).join(", ") {
            unused if unused.is_empty() || self.has_list => Ok(places),
            unused => Err(Error::refused(format!("the table has no column for {unused} of {}", self.path))
                .hint(format_args!("add them to the table, or choose what to export with {}", Flag::Columns))),
        }
    }
}

fn by_name(source: &[Column], target: &[Column]) -> Result<Vec<usize>> {
    let place = |wanted: &Column| {
        source.iter().position(|column| column.is_named(&wanted.name)).ok_or_else(|| {
            Error::not_found(format!("no column {}, which the target has", wanted.name))
                .suggest(&wanted.name, source.iter().map(|column| &column.name))
                .hint(format_args!("columns are matched by name; list those to fill with {}", Flag::Columns))
        })
    };
    target.iter().map(place).collect()
}

fn partition(arguments: &Arguments) -> Result<Vec<(String, String)>> {
    let (key_flag, value_flag) = (Flag::HcatalogPartitionKeys, Flag::HcatalogPartitionValues);
    let (keys, values) = if arguments.has(key_flag) || arguments.has(value_flag) {
        (arguments.list(key_flag), arguments.list(value_flag))
    } else {
        let single = |flag| Vec::from_iter(arguments.value(flag).map(str::to_owned));
        (single(Flag::HivePartitionKey), single(Flag::HivePartitionValue))
    };
    if keys.len() != values.len() {
        return Err(Error::usage("each partition key needs one value"));
    }
    Ok(keys.into_iter().zip(values).collect())
}
