//! A reader, as the source of a transfer.

use std::path::Path;

use itertools::Itertools;
use skep_databases::{Relation, Selection, Source as Database, SourceType};
use skep_engine::Session;
use skep_error::{Error, Result};
use skep_formats::{Field, Fields, StoredAs};
use skep_jobs::transfer::{Databases, Input, Transfer};
use skep_types::{Column, HiveType};
use skep_warehouse::Location;

use super::steps::Steps;
use super::streams::make_up;
use crate::databases::unquoted;
use crate::datax::job::database::{DatabaseReader, Shard};
use crate::datax::job::files::{FileReader, Kind, Origin};
use crate::datax::job::{Job, Reader, Writer};

pub(super) enum Rows<'a> {
    /// With the most connections to each.
    Databases(Databases, usize),
    Input(Input<'a>),
}

pub(super) struct Source<'a> {
    pub(super) rows: Rows<'a>,
    pub(super) steps: Steps<'a>,
    /// The columns that hold times in UTC.
    pub(super) instants: Vec<usize>,
}

/// `None` if the reader's folders hold no rows.
pub(super) fn open<'a>(
    session: &Session,
    transfer: &Transfer<'a>,
    job: &'a Job,
    pair: Option<usize>,
) -> Result<Option<Source<'a>>> {
    let source = |input: Input<'a>, picked| {
        let mut steps = Steps::new(input.columns(), &job.settings.times, false);
        steps.pick(picked).map(|()| Source { rows: Rows::Input(input), steps, instants: Vec::new() })
    };
    match &job.reader {
        Reader::Database(reader) => databases(job, reader, pair).map(Some),
        Reader::Files(reader) => {
            files(session, transfer, reader)?.map(|(input, picked)| source(input, picked)).transpose()
        }
        Reader::Stream(reader) => {
            let (columns, readers) = make_up(reader, job.settings.channels);
            let picked =
                reader.columns.iter().enumerate().map(|(place, (kind, _))| (kind.clone(), Origin::Field(place)));
            source(transfer.read_batches(columns, readers), Some(picked.collect())).map(Some)
        }
    }
}

fn databases<'a>(job: &'a Job, reader: &DatabaseReader, pair: Option<usize>) -> Result<Source<'a>> {
    let (mut parts, mut places) = (Vec::new(), 0..);
    for shard in &reader.shards {
        let chosen =
            shard.relations.iter().zip(&mut places).filter(|(_, place)| pair.is_none_or(|pair| pair == *place));
        let selections = chosen.map(|(relation, _)| selection(reader, relation)).collect_vec();
        if !selections.is_empty() {
            parts.push((connect(shard, &reader.session)?, selections));
        }
    }
    let databases = Databases::new(parts)?;
    let instants = databases.description().source_types.iter().positions(|it| *it == SourceType::Instant).collect();
    // Without `splitPk` DataX keeps the order of the rows, which only a table in the warehouse cannot show.
    let is_split = reader.is_split || matches!(&job.writer, Writer::Files(writer) if !writer.is_local);
    let steps = Steps::new(databases.description().columns.clone(), &job.settings.times, true);
    Ok(Source { rows: Rows::Databases(databases, if is_split { job.settings.channels } else { 1 }), steps, instants })
}

fn selection(reader: &DatabaseReader, relation: &Relation) -> Selection {
    let Relation::Table(from) = relation else { return relation.clone().into() };
    // DataX pastes the text after FROM, so it may be a join, a subquery or a table with an alias.
    let mut outside_quotes = from.split(['`', '"']).step_by(2);
    if outside_quotes.any(|text| text.contains(|c: char| c.is_whitespace() || c == '(')) {
        let list = reader.columns.as_ref().map_or("*".to_owned(), |columns| columns.join("\n,"));
        let filter = reader.condition.iter().map(|condition| format!("\nWHERE ({condition}\n)")).join("");
        return Relation::Query(format!("SELECT {list}\nFROM {from}{filter}")).into();
    }
    let relation = match (unquoted(from), reader.columns.clone()) {
        (table, Some(list)) => Relation::Expressions { table, list },
        (table, None) => Relation::Table(table),
    };
    Selection { relation, columns: None, condition: reader.condition.clone() }
}

fn connect(shard: &Shard, session: &[String]) -> Result<Database> {
    let mut first_error = None;
    for connection in &shard.alternatives {
        match Database::connect(&connection.clone().with_session(session.to_vec())) {
            Ok(database) => return Ok(database.by_position()),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| Error::internal("a connection has no URL")))
}

type Picked = Option<Vec<(Kind, Origin)>>;

fn files<'a>(session: &Session, transfer: &Transfer<'a>, reader: &FileReader) -> Result<Option<(Input<'a>, Picked)>> {
    let paths: Vec<_> = reader.paths.iter().map(|path| locate(session, path, reader.is_local)).try_collect()?;
    let (files, layout) = (transfer.find(&paths, true)?, &reader.layout);
    let dialect = layout.dialect(reader.skips_header.then(Vec::new));
    let (Some(stored_as), Some(held)) = (files.stored_as()?, files.columns(&dialect)?) else { return Ok(None) };
    let is_text = stored_as.container() == StoredAs::Text;
    let own_type =
        |column: &Column| if column.hive_type.is_nested() { HiveType::String } else { column.hive_type.clone() };
    let named = layout.named();
    let Some(columns) = &reader.columns else {
        let columns = held.iter().map(|column| Column::new(&column.name, own_type(column))).collect_vec();
        return Ok(Some((files.read(&dialect, &named, &Fields::all(&columns))?, None)));
    };
    let (mut wanted, mut picked) = (Vec::new(), Vec::new());
    for (kind, origin) in columns {
        let Origin::Field(index) = *origin else {
            picked.push((kind.clone(), origin.clone()));
            continue;
        };
        // What the files' reader converts is rejected with its line.
        let (hive_type, time_pattern) = match (kind, held.get(index)) {
            (_, Some(column)) if !is_text || column.hive_type == HiveType::Binary => (own_type(column), None),
            (Kind::Integer, _) => (HiveType::BigInt, None),
            (Kind::Time(Some(pattern)), _) => (HiveType::Timestamp, Some(pattern.clone())),
            _ => (HiveType::String, None),
        };
        let name = held.get(index).map_or_else(|| format!("_c{index}"), |column| column.name.clone());
        picked.push((kind.clone(), Origin::Field(wanted.len())));
        wanted.push(Field { index, column: Column::new(name, hive_type), time_pattern });
    }
    Ok(Some((files.read(&dialect, &named, &Fields { wanted, count: None })?, Some(picked))))
}

pub(super) fn locate(session: &Session, path: &str, is_local: bool) -> Result<Location> {
    if is_local { Location::local(Path::new(path)) } else { session.warehouse().locate(path) }
}
