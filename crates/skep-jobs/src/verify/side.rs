//! Reading one side of a comparison: a table or a query of a database, or a warehouse table.

use std::slice;

use itertools::Itertools;
use skep_config::Connection;
use skep_databases::{Selection, Source};
use skep_engine::{Relation, Session};
use skep_error::{Error, Excerpt, Result};
use skep_hiveql::{parse_expression, quote_name};
use skep_types::Column;
use skep_warehouse::{TableName, partition_name, partition_value};

use super::Verify;
use super::encode::Encoder;
use super::sort::{Records, Scratch, Sorter};
use crate::partitions::has_value;

/// What the streams of one side may hold between them, and again what its merge may.
const MEMORY_BYTES: usize = 32 << 20;

pub(super) trait Side {
    fn outline(&self) -> &Outline;

    /// Reads the rows as records of `columns`, all of which this side has, though perhaps in other types.
    fn sort<'s>(self: Box<Self>, session: &'s Session, columns: &[Column]) -> Result<Sorted<'s>>;
}

/// What is known of a side before it is read.
pub(super) struct Outline {
    pub(super) columns: Vec<Column>,
    /// How many of them come before the partition keys.
    data_columns: usize,
    pub(super) key: Vec<String>,
    pub(super) estimated_rows: Option<u64>,
}

impl Outline {
    pub(super) fn data_columns(&self) -> &[Column] {
        &self.columns[..self.data_columns]
    }

    pub(super) fn partition_keys(&self) -> &[Column] {
        &self.columns[self.data_columns..]
    }

    pub(super) fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.is_named(name))
    }
}

pub(super) struct Sorted<'s> {
    pub(super) records: Records<'s>,
    pub(super) rows: u64,
    pub(super) notes: Vec<String>,
}

pub(super) struct DatabaseSide {
    source: Source,
    selection: Selection,
    jobs: Option<usize>,
    outline: Outline,
}

impl DatabaseSide {
    pub(super) fn open(connection: &Connection, relation: &skep_databases::Relation, job: &Verify) -> Result<Self> {
        let source = Source::connect(connection)?;
        let selection = Selection { condition: job.condition.clone(), ..relation.clone().into() };
        let description = source.describe(&selection)?;
        let outline = Outline {
            key: description.key.iter().map(|&place| description.columns[place].name.clone()).collect(),
            estimated_rows: description.estimated_rows.filter(|_| job.condition.is_none()),
            data_columns: description.columns.len(),
            columns: description.columns,
        };
        Ok(Self { source, selection, jobs: job.jobs, outline })
    }
}

impl Side for DatabaseSide {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn sort<'s>(self: Box<Self>, session: &'s Session, columns: &[Column]) -> Result<Sorted<'s>> {
        let own = columns.iter().filter_map(|column| self.outline.column(&column.name)).cloned().collect_vec();
        let names = own.iter().map(|column| column.name.clone()).collect();
        let selection = Selection { columns: Some(names), ..self.selection };
        let snapshot = self.source.snapshot(slice::from_ref(&selection), self.jobs)?;
        let reading = snapshot.read(&selection, None)?;
        let mut sorted = sort(session, &Relation::from_readers("source", &own, reading.readers())?, columns)?;
        if reading.zero_dates() > 0 {
            sorted.notes.push(format!("zero dates read as NULL: {}", reading.zero_dates()));
        }
        sorted.notes.push(snapshot.method().to_string());
        Ok(sorted)
    }
}

/// The caller holds the table's read guard.
pub(super) struct TableSide {
    relation: Relation,
    outline: Outline,
    notes: Vec<String>,
}

impl TableSide {
    /// Only the keys of `partition` that the table has narrow it. `condition` comes with the flag that gave it.
    pub(super) fn open(
        session: &Session,
        name: &TableName,
        partition: &[(String, String)],
        condition: Option<(&str, &str)>,
    ) -> Result<Self> {
        if let Some(twice) = partition.iter().map(|(key, _)| key.to_lowercase()).duplicates().next() {
            return Err(Error::usage(format!("--partition gives `{twice}` a value twice"))
                .hint("choose several partitions with --against-where"));
        }
        let (table, environment) = (session.warehouse().table(name)?, session.environment()?);
        let (mut relation, mut notes) = (session.scan(&table)?, Vec::new());
        for (place, key) in table.partition_keys.iter().enumerate() {
            let Some((_, text)) = partition.iter().find(|(name, _)| key.is_named(name)) else { continue };
            let value = partition_value(key, text)?;
            relation =
                relation.filter(&parse_expression(&has_value(&quote_name(&key.name), key, &value))?, &environment)?;
            // A mistyped value leaves no rows, and no rows equal no rows.
            let known = session.warehouse().catalog().partition_values(&table)?;
            if !known.iter().any(|values| values.get(place) == Some(&value)) {
                notes.push(format!("{name} has no partition {}", partition_name(slice::from_ref(key), &[value])));
            }
        }
        if let Some((flag, text)) = condition {
            let filtered = parse_expression(text).and_then(|condition| relation.filter(&condition, &environment));
            relation = filtered.map_err(|error| {
                let error = error.within(Excerpt::of_flag(flag, text)).context(format_args!("cannot filter {name}"));
                match flag {
                    "--where" => error.hint("where the two sides need different filters, add --against-where"),
                    _ => error,
                }
            })?;
        }
        let data_columns = table.layout.columns.len();
        let outline = Outline { columns: table.all_columns(), data_columns, key: Vec::new(), estimated_rows: None };
        Ok(Self { relation, outline, notes })
    }
}

impl Side for TableSide {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn sort<'s>(self: Box<Self>, session: &'s Session, columns: &[Column]) -> Result<Sorted<'s>> {
        let place = |column: &Column| self.outline.columns.iter().position(|own| own.is_named(&column.name));
        let outputs = columns.iter().filter_map(|it| Some((it.name.clone(), self.relation.column(place(it)?))));
        let outputs = outputs.collect();
        Ok(Sorted { notes: self.notes, ..sort(session, &self.relation.project(outputs)?, columns)? })
    }
}

fn sort<'s>(session: &'s Session, relation: &Relation, columns: &[Column]) -> Result<Sorted<'s>> {
    let config = session.warehouse().config();
    let allowed = config.engine.memory_mb.map_or(usize::MAX, |megabytes| megabytes.saturating_mul(1 << 20) / 4);
    let scratch = Scratch { folder: &config.home, memory: allowed.min(MEMORY_BYTES), progress: session.progress() };
    let streams = session.for_each_stream(relation, |batches, streams| {
        let (mut sorter, mut rows) = (Sorter::new(scratch, streams), 0);
        for batch in batches {
            let batch = batch?;
            let encoder = Encoder::new(&batch, columns)?;
            (0..batch.num_rows()).try_for_each(|row| sorter.push(|record| encoder.write(row, record)))?;
            rows += batch.num_rows() as u64;
        }
        Ok((sorter.finish()?, rows))
    })?;
    let rows = streams.iter().map(|(_, rows)| rows).sum();
    let records = Records::merge(scratch, streams.into_iter().flat_map(|(runs, _)| runs).collect())?;
    Ok(Sorted { records, rows, notes: Vec::new() })
}
