//! A writer, as the target of a transfer.

use skep_databases::{Description, Export, Matching, Mode, SourceType, describe_target};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_formats::{Codec, FileFormat, Properties, StoredAs};
use skep_jobs::transfer::{Existing, FileNames, FolderFormat, FolderTarget, Named, Stem, Target};
use skep_types::HiveType;

use super::convert::Conversion;
use super::source::locate;
use super::steps::Steps;
use super::streams::consume;
use crate::databases::unquoted;
use crate::datax::job::database::{DatabaseWriter, Verb};
use crate::datax::job::files::{FileWriter, WriteMode};
use crate::datax::job::{Job, Writer};

/// The columns that a writer fills.
pub(super) enum Wanted<'j> {
    Table(&'j DatabaseWriter, Description),
    /// With whether `config.toml` allows rounding.
    Files(&'j FileWriter, bool),
    Stream,
}

/// `table` is a place in a database writer's tables.
pub(super) fn open<'j>(session: &Session, writer: &'j Writer, table: usize) -> Result<(Target<'j>, Wanted<'j>)> {
    Ok(match writer {
        Writer::Database(writer) => {
            let (connection, table) = &writer.tables[table];
            let (connection, export) = (connection.clone().with_session(writer.session.clone()), export(writer, table));
            let description = describe_target(&connection, &export.table, &export.matching)?;
            (Target::Database(Box::new((connection, export))), Wanted::Table(writer, description))
        }
        Writer::Files(writer) => {
            let target = folder(session, writer)?;
            let round = session.warehouse().config().tolerance(&target.folder.to_string()).round;
            (Target::Folder(Box::new(target)), Wanted::Files(writer, round))
        }
        Writer::Stream(writer) => {
            let consumer = Box::new(|columns: &[_], batches| consume(writer, columns, batches));
            (Target::Consumer("streamwriter".to_owned(), consumer), Wanted::Stream)
        }
    })
}

fn export(writer: &DatabaseWriter, table: &str) -> Export {
    let statements = |all: &[String]| all.iter().map(|sql| sql.replace("@table", table)).collect();
    Export {
        table: unquoted(table),
        matching: writer.columns.clone().map_or(Matching::ByPosition, Matching::Listed),
        must_exist: true,
        before: statements(&writer.before),
        after: statements(&writer.after),
        mode: Some(match writer.verb {
            Verb::Insert => Mode::Append,
            Verb::InsertIgnore => Mode::InsertIgnore,
            Verb::Replace => Mode::ReplaceInto,
            Verb::Update => Mode::OnDuplicateKeyUpdate,
        }),
        ..Export::default()
    }
}

fn folder(session: &Session, writer: &FileWriter) -> Result<FolderTarget> {
    let FileWriter { is_local, name, layout, .. } = writer;
    let (codec, stem) = (layout.codec.unwrap_or(Codec::None), format!("{name}__"));
    let format = match layout.stored_as {
        StoredAs::Text => {
            let mut dialect = layout.dialect(Some(writer.header.clone()).filter(|header| !header.is_empty()));
            if *is_local && layout.null.is_none() {
                (dialect.null_string, dialect.null_other) = (Some("null".to_owned()), Some("null".to_owned()));
            }
            FolderFormat::Text(dialect)
        }
        other => FolderFormat::Typed(FileFormat::new(other, &Properties::new())?.with_codec(codec)),
    };
    let suffix = match layout.stored_as {
        StoredAs::Parquet if codec != Codec::None => Some(format!(".{codec}.parquet").to_lowercase()),
        StoredAs::Parquet => None,
        StoredAs::Text if !is_local => None,
        _ => Some(String::new()),
    };
    let prefix = if *is_local { name } else { &stem }.clone();
    Ok(FolderTarget {
        folder: locate(session, &writer.folder, *is_local)?,
        format,
        named: Named { delimiter: None, ..layout.named() },
        existing: match writer.mode {
            WriteMode::Append => Existing::Keep,
            WriteMode::NonConflict => Existing::RefusePrefix(prefix),
            WriteMode::Truncate => Existing::DeletePrefix(prefix),
        },
        file_names: FileNames { stem: Stem::Unique(stem, '_'), suffix, at_least_one: *is_local, success_marker: false },
    })
}

/// What may delete rows that the target holds.
pub(super) fn deleting_step(writer: &Writer) -> Option<&'static str> {
    match writer {
        Writer::Database(writer) if !writer.before.is_empty() => Some("`preSql`"),
        Writer::Database(writer) if !writer.after.is_empty() => Some("`postSql`"),
        Writer::Files(writer) if writer.mode == WriteMode::Truncate => Some("\"writeMode\": \"truncate\""),
        _ => None,
    }
}

/// Files that are missing look the same as a day with no rows, and must not cost the target what it holds.
pub(super) fn check_nothing_is_deleted(writer: &Writer) -> Result<()> {
    let Some(step) = deleting_step(writer) else { return Ok(()) };
    Err(Error::refused(format!("the reader's `path` holds no rows, so {step} was not carried out"))
        .hint("the target is as it was; check that the job which writes these files has run"))
}

impl Wanted<'_> {
    pub(super) fn is_instant(&self, place: usize) -> bool {
        matches!(self, Self::Table(_, table) if table.source_types.get(place) == Some(&SourceType::Instant))
    }

    /// Adds the last steps. `in_utc` are the columns that need none. A known table checks values by its own types.
    pub(super) fn complete(&self, steps: &mut Steps, job: &Job, in_utc: &[usize], is_known_table: bool) -> Result<()> {
        let (count, times) = (steps.plan.columns.len(), &job.settings.times);
        match self {
            Self::Table(writer, table) => {
                check_count(count, table.columns.len())?;
                for (place, column) in table.columns.iter().enumerate().filter(|(place, _)| !in_utc.contains(place)) {
                    let to = &column.hive_type;
                    if writer.empty_is_null
                        && steps.type_of(place).is_text()
                        && (to.is_numeric() || *to == HiveType::Boolean)
                    {
                        steps.convert(place, [Conversion::EmptyIsNull]);
                    }
                    steps.convert(place, steps.towards(place, to)?);
                    if self.is_instant(place) {
                        steps.convert(
                            place,
                            [Conversion::Fit(HiveType::Timestamp, false), Conversion::ToUtc(times.zone)],
                        );
                    }
                }
            }
            Self::Files(FileWriter { columns: Some(declared), layout, .. }, round) => {
                check_count(count, declared.len())?;
                for (place, (name, to)) in declared.iter().enumerate() {
                    let is_text = layout.stored_as == StoredAs::Text;
                    let to = to.clone().unwrap_or_else(|| any_decimal(steps.type_of(place), is_text));
                    steps.convert(place, steps.towards(place, &to)?);
                    let from = steps.type_of(place);
                    if from.is_text() && !to.is_text() && to != HiveType::Binary {
                        steps.convert(place, [Conversion::EmptyIsNull]);
                    }
                    // In text, these print the same with or without the conversion.
                    let from = steps.type_of(place);
                    let is_needless = is_text && (to.is_text() || (from.is_integer() && to == HiveType::BigInt));
                    if !is_known_table && !is_needless && *from != to {
                        steps.convert(place, [Conversion::Fit(to, *round)]);
                    }
                    if !is_known_table && !is_text {
                        name.clone_into(&mut steps.plan.columns[place].name);
                    }
                }
            }
            Self::Files(..) | Self::Stream => {
                for place in 0..count {
                    match self {
                        Self::Files(FileWriter { date_format: Some(pattern), .. }, _)
                            if steps.type_of(place).is_temporal() =>
                        {
                            steps.convert(place, [Conversion::FormatTime(pattern.clone(), times.zone)]);
                        }
                        _ => steps.convert(place, steps.towards(place, &HiveType::String)?),
                    }
                }
            }
        }
        Ok(())
    }
}

/// The type of a `decimal` that has no precision.
fn any_decimal(from: &HiveType, is_text: bool) -> HiveType {
    match from {
        HiveType::Decimal(..) => from.clone(),
        _ if is_text => from.clone(),
        _ if from.is_integer() => HiveType::Decimal(38, 0),
        _ => HiveType::Decimal(38, 18),
    }
}

fn check_count(read: usize, written: usize) -> Result<()> {
    if read == written {
        return Ok(());
    }
    let read = skep_terminal::count(read as u64, "column");
    Err(Error::refused(format!("the reader gives {read}, but the writer's `column` has {written}"))
        .hint("they are matched by position; if the reader reads text, check its `fieldDelimiter`"))
}
