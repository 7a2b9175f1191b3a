//! The types that Sqoop gives a database's columns, in Java, in files and in the tables that it creates.

use skep_config::Connection;
use skep_databases::{Description, SourceType};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_formats::{Spelling, StoredAs};
use skep_types::java::zone::Zone;
use skep_types::{Column, HiveType};
use skep_warehouse::{Layout, Table};

use super::convert::{Conversion, Output, Step};
use super::types::{JavaType, Types, spelling};
use crate::databases::is_mysql;
use crate::sqoop::line::Flag;

/// Hive's limits.
const LONGEST_CHAR: u32 = 255;
const LONGEST_VARCHAR: u32 = 65_535;

/// The kind of table that is created.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Hive,
    Hcatalog,
}

/// The types of one import's columns.
pub(super) struct Typing<'a> {
    types: &'a Types,
    description: &'a Description,
    java: Vec<Option<JavaType>>,
    hive: Vec<Option<String>>,
    tiny_is_boolean: bool,
    year_is_date: bool,
    pub(super) spelling: Spelling,
    /// Where the JVM would be.
    zone: Zone,
}

impl<'a> Typing<'a> {
    pub(super) fn new(
        types: &'a Types,
        description: &'a Description,
        connection: &Connection,
        session: &Session,
    ) -> Result<Self> {
        let is_off = |name| match connection {
            Connection::Server(server) => {
                server.parameter(name).is_some_and(|it| ["false", "no"].contains(&&*it.to_lowercase()))
            }
            Connection::Sqlite(_) => false,
        };
        let is_dump = types.is_dump && is_mysql(connection);
        Ok(Self {
            java: types.by_place(&types.java, Flag::MapColumnJava, description)?,
            hive: types.by_place(&types.hive, Flag::MapColumnHive, description)?,
            tiny_is_boolean: !is_dump && !is_off("tinyInt1isBit"),
            year_is_date: types.is_generic && !is_off("yearIsDateType"),
            spelling: spelling(is_dump),
            zone: session.environment()?.time_zone,
            types,
            description,
        })
    }

    /// The names and types for a CREATE TABLE. Where Sqoop's type would lose values, it is the exact one.
    pub(super) fn declarations(&self, home: Home) -> Result<Vec<(String, String)>> {
        let is_binary = home == Home::Hive && self.types.stored_as != StoredAs::Text;
        let declared = |place: usize| {
            let source = self.source_type(place);
            // In a text table, the Java type only decides how a value is printed.
            let keeps_own = !is_binary && home == Home::Hive && self.description.columns[place].hive_type.is_numeric();
            let own = match self.in_java(place, None)?.column.hive_type {
                HiveType::String if keeps_own => self.description.columns[place].hive_type.clone(),
                own => own,
            };
            Ok(match (own, source) {
                (own, _) if is_binary && own.is_temporal() => HiveType::BigInt,
                (HiveType::String, SourceType::Time) if is_binary && self.is_time(place) => HiveType::BigInt,
                (HiveType::String, SourceType::Char(length @ 1..=LONGEST_CHAR)) if home == Home::Hcatalog => {
                    HiveType::Char(length)
                }
                (HiveType::String, SourceType::Varchar(length @ 1..=LONGEST_VARCHAR)) if home == Home::Hcatalog => {
                    HiveType::Varchar(length)
                }
                (_, SourceType::Year) if home == Home::Hcatalog => HiveType::String,
                (HiveType::TinyInt, _) if home == Home::Hive && !is_binary => HiveType::TinyInt,
                (HiveType::TinyInt | HiveType::SmallInt, _) => HiveType::Int,
                (HiveType::Float, _) if home == Home::Hive && !is_binary => HiveType::Double,
                (own, _) if own.is_temporal() || own.is_nested() || own == HiveType::Void => HiveType::String,
                (own, _) => own,
            })
        };
        let declaration = |(place, column): (usize, &Column)| -> Result<_> {
            let mapped = self.hive[place].clone();
            Ok((
                column.name.to_lowercase(),
                mapped.map_or_else(|| declared(place).map(|it| it.to_string()), Ok::<_, Error>)?,
            ))
        };
        self.description.columns.iter().enumerate().map(declaration).collect()
    }

    /// What becomes of the values on their way to plain files, or to those of a known table.
    pub(super) fn conversion(&self, table: Option<(&Table, &Layout)>, by_position: bool) -> Result<Conversion> {
        let sources = &self.description.columns;
        let outputs: Result<Vec<_>> = match table {
            None => (0..sources.len()).map(|place| self.for_folder(place)).collect(),
            Some((table, layout)) if !by_position => {
                let target = |name| layout.columns.iter().chain(&table.partition_keys).find(|it| it.is_named(name));
                sources
                    .iter()
                    .enumerate()
                    .map(|(place, it)| self.for_table(place, target(&it.name), Home::Hcatalog))
                    .collect()
            }
            Some((_, layout)) => match arrangement(sources, layout) {
                Some(places) => (places.into_iter().zip(&layout.columns))
                    .map(|(place, it)| {
                        place.map_or_else(|| Ok(Output::null(it)), |place| self.for_table(place, Some(it), Home::Hive))
                    })
                    .collect(),
                None => (0..sources.len())
                    .map(|place| self.for_table(place, layout.columns.get(place), Home::Hive))
                    .collect(),
            },
        };
        Ok(Conversion::new(self.description, outputs?))
    }

    /// The first column that position puts elsewhere than under its own name, and the one that it fills.
    pub(super) fn misplaced<'b>(&'b self, layout: &'b Layout) -> Option<(&'b str, &'b str)> {
        let sources = &self.description.columns;
        let is_elsewhere = |(source, filled): &(&Column, &Column)| {
            !filled.is_named(&source.name) && layout.columns.iter().any(|it| it.is_named(&source.name))
        };
        let found = sources.iter().zip(&layout.columns).find(is_elsewhere);
        found.filter(|_| arrangement(sources, layout).is_none()).map(|(source, filled)| (&*source.name, &*filled.name))
    }

    fn for_folder(&self, place: usize) -> Result<Output> {
        let output = self.in_java(place, None)?;
        let is_unsigned = matches!(self.source_type(place), SourceType::Integer { .. });
        Ok(match output.column.hive_type {
            HiveType::Array(_) => output.fit(HiveType::String),
            _ if self.types.stored_as == StoredAs::Text => output,
            HiveType::TinyInt | HiveType::SmallInt => output.fit(HiveType::Int),
            HiveType::Decimal(..) if is_unsigned => output.fit(HiveType::BigInt),
            HiveType::Decimal(..) if !self.types.keeps_decimals => output.fit(HiveType::String),
            _ => self.in_millis(place, output),
        })
    }

    fn for_table(&self, place: usize, target: Option<&Column>, home: Home) -> Result<Output> {
        let has_millis = home == Home::Hcatalog || self.types.stored_as != StoredAs::Text;
        let target = target.map(|column| &column.hive_type);
        let output = self.in_java(place, target)?;
        Ok(match target {
            Some(HiveType::BigInt) if has_millis => self.in_millis(place, output),
            Some(text) if text.is_text() => self.spelt(output),
            _ => output,
        })
    }

    /// The value as the generated class would hold it. A number stays one if that is what its `target` column takes.
    fn in_java(&self, place: usize, target: Option<&HiveType>) -> Result<Output> {
        let column = &self.description.columns[place];
        let (source, java) = (self.source_type(place), &self.java[place]);
        let is_free = java.is_none() && !target.is_some_and(HiveType::is_numeric);
        let mut output = Output::of(place, column);
        output = match source {
            SourceType::TinyInt1 { .. } if self.tiny_is_boolean && is_free => {
                output.then(Step::Flag, HiveType::Boolean)
            }
            SourceType::Year if self.year_is_date && is_free => output.then(Step::NewYear, HiveType::Date),
            SourceType::Instant => output.then(Step::WallClock(self.zone), HiveType::Timestamp),
            _ => output,
        };
        output = match java {
            Some(JavaType::Is(HiveType::String)) if column.hive_type == HiveType::Timestamp => self.spelt(output),
            Some(JavaType::Is(to)) => output.fit(to.clone()),
            Some(JavaType::Time) if source != SourceType::Time => {
                return Err(Error::refused(format!(
                    "java.sql.Time cannot hold the {} of {}",
                    column.hive_type, column.name
                )));
            }
            Some(JavaType::BigDecimal | JavaType::Time) | None => output,
        };
        Ok(match &self.types.replacement {
            Some(with) if output.column.hive_type.is_text() => {
                output.then(Step::Replace(with.clone()), HiveType::String)
            }
            _ => output,
        })
    }

    fn spelt(&self, output: Output) -> Output {
        match output.column.hive_type {
            HiveType::Timestamp if self.spelling.zero_fraction => {
                output.then(Step::Spell(self.spelling), HiveType::String)
            }
            HiveType::Binary => output.then(Step::Spell(self.spelling), HiveType::String),
            _ => output,
        }
    }

    /// Sqoop's Parquet, Avro and HCatalog hold dates and times as milliseconds since 1970.
    fn in_millis(&self, place: usize, output: Output) -> Output {
        if output.column.hive_type.is_temporal() || self.is_time(place) {
            output.then(Step::Millis(self.zone), HiveType::BigInt)
        } else {
            output
        }
    }

    fn is_time(&self, place: usize) -> bool {
        self.source_type(place) == SourceType::Time && matches!(self.java[place], None | Some(JavaType::Time))
    }

    fn source_type(&self, place: usize) -> SourceType {
        self.description.source_types.get(place).copied().unwrap_or_default()
    }
}

/// For each of a table's columns, the source's that Hive would read there, where that is not simply one for one. It
/// finds those of Parquet and Avro by name, and reads NULL past the end of a line of text.
fn arrangement(sources: &[Column], layout: &Layout) -> Option<Vec<Option<usize>>> {
    let place = |column: &Column| sources.iter().position(|source| source.is_named(&column.name));
    let places: Vec<_> = layout.columns.iter().map(place).collect();
    let is_by_name = matches!(layout.stored_as, StoredAs::Parquet | StoredAs::Avro);
    let is_read =
        |source| if is_by_name { places.contains(&Some(source)) } else { places.get(source) == Some(&Some(source)) };
    (0..sources.len()).all(is_read).then_some(places)
}
