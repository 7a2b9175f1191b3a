//! Tables and queries of one database or several, read as one source.

use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use skep_config::Connection;
use skep_databases::{Description, Piece, Reader, Relation, Selection, Snapshot, Source};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, arrow_schema, fit};

use super::{Input, Intake};
use crate::cursor::Increment;
use crate::described::Described;
use crate::sieve::Sieve;

/// The most streams, and so files, unless the user names a number.
const MAX_STREAMS: usize = 8;

/// Selections whose rows follow one another, column by column in order.
#[derive(Serialize, Deserialize)]
pub struct Databases {
    parts: Vec<Described>,
    description: Description,
}

/// One instant of each database.
pub struct Snapshots {
    pub(super) parts: Vec<(Snapshot, Vec<Selection>)>,
    pub(super) description: Description,
    pub(super) increment: Option<Arc<Increment>>,
    streams: usize,
    connection: Connection,
}

impl Databases {
    pub fn new(sources: Vec<(Source, Vec<Selection>)>) -> Result<Self> {
        let (mut parts, mut description) = (Vec::new(), None);
        for (source, selections) in sources {
            let mut described = Vec::new();
            for selection in selections {
                let next = source.describe(&selection)?;
                description = Some(match description {
                    None => next.clone(),
                    Some(so_far) => unite(so_far, next.clone(), &selection)?,
                });
                described.push((selection, next));
            }
            parts.push(Described::new(source, described));
        }
        Ok(Self { description: description.ok_or_else(|| Error::usage("no table or query is named"))?, parts })
    }

    pub(super) fn are_only_here(&self) -> bool {
        self.parts.iter().any(Described::is_only_here)
    }

    /// That of the first selection, with types that hold the values of all.
    pub fn description(&self) -> &Description {
        &self.description
    }

    pub fn snapshot(self, jobs: Option<usize>) -> Result<Snapshots> {
        let first = self.parts.first().ok_or_else(|| Error::internal("there is no database"))?;
        Ok(Snapshots {
            connection: first.connection.clone(),
            parts: self.parts.into_iter().map(|part| part.snapshot(jobs)).collect::<Result<_>>()?,
            description: self.description,
            increment: None,
            streams: jobs.unwrap_or(MAX_STREAMS).clamp(1, MAX_STREAMS),
        })
    }
}

impl Snapshots {
    /// That of the first database.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// The first database's [`Snapshot::clock`].
    pub fn clock(&self) -> i64 {
        self.parts.first().map_or(0, |(snapshot, _)| snapshot.clock())
    }

    /// The result of a small query, such as a `MAX`, at the first database's instant.
    pub fn query(&self, sql: &str) -> Result<Vec<RecordBatch>> {
        let selection = Selection::from(Relation::Query(sql.to_owned()));
        let reading = self.parts.first().map(|(snapshot, _)| snapshot.read(&selection, None)).transpose()?;
        reading.iter().flat_map(|reading| reading.readers()).flatten().collect()
    }

    /// The first database's [`Snapshot::aggregate`].
    pub fn aggregate(&self, selection: &Selection, expression: &str) -> Result<Option<String>> {
        self.parts.first().map_or(Ok(None), |(snapshot, _)| snapshot.aggregate(selection, expression))
    }

    /// Keeps only the rows that also meet a condition in the database's own SQL.
    pub fn narrow(&mut self, condition: &str) {
        for selection in self.parts.iter_mut().flat_map(|(_, all)| all) {
            selection.narrow(condition);
        }
    }
}

impl<'a> Intake<'a> {
    pub fn read_databases(&self, snapshots: Snapshots) -> Result<Input<'a>> {
        let Snapshots {
            parts, description: Description { columns, key, estimated_rows, .. }, increment, streams, ..
        } = snapshots;
        let since = increment.as_ref().and_then(|increment| increment.since());
        let mut sieve = Sieve::new(columns.clone(), Arc::clone(&self.rejects));
        sieve.increment = increment;
        let mut lanes: Vec<Vec<Reader<Piece>>> = Vec::new();
        let mut first_lane = 0;
        for (snapshot, selections) in &parts {
            for selection in selections {
                // Each connection has one lane, in which its readings take turns.
                for (place, reader) in snapshot
                    .read(selection, since.as_ref())?
                    .lenient_readers(self.rules.limits.tolerance.round)
                    .into_iter()
                    .enumerate()
                {
                    let lane = (first_lane + place) % streams;
                    lanes.resize_with(lanes.len().max(lane + 1), Vec::new);
                    lanes[lane].push(reader);
                }
            }
            first_lane += snapshot.connections();
        }
        let readers = lanes.into_iter().map(|lane| {
            let columns = columns.clone();
            lane.into_iter().flatten().map(move |piece| in_types(piece?, &columns))
        });
        let is_whole = parts.iter().flat_map(|(_, all)| all).all(|selection| selection.condition.is_none());
        self.session.progress().start(estimated_rows.filter(|_| is_whole && since.is_none()));
        let mut input = Input::new(self.session, columns.clone(), sieve.over(readers.collect(), Sieve::pass));
        input.row_key = key.iter().map(|&place| columns[place].name.clone()).collect();
        Ok(input)
    }
}

fn unite(mut first: Description, next: Description, selection: &Selection) -> Result<Description> {
    if first.columns.len() != next.columns.len() {
        let name = match &selection.relation {
            Relation::Table(name) | Relation::Query(name) | Relation::Expressions { table: name, .. } => name,
        };
        let (had, has) = (first.columns.len(), next.columns.len());
        return Err(Error::invalid(format!("`{name}` gives {has} columns, but what is read before it gives {had}")));
    }
    for (column, other) in first.columns.iter_mut().zip(next.columns) {
        column.hive_type = match (&column.hive_type, other.hive_type) {
            (HiveType::Void, other) => other,
            (own, other) if *own == other || other == HiveType::Void => continue,
            (own, other) if own.is_integer() && other.is_integer() => HiveType::BigInt,
            // Text holds any value intact.
            _ => HiveType::String,
        };
    }
    first.estimated_rows = first.estimated_rows.zip(next.estimated_rows).map(|(some, more)| some + more);
    Ok(first)
}

fn in_types(piece: Piece, columns: &[Column]) -> Result<Piece> {
    let pairs = || piece.batch.columns().iter().zip(columns);
    if pairs().all(|(array, column)| *array.data_type() == column.hive_type.to_arrow()) {
        return Ok(piece);
    }
    let arrays = pairs().map(|(array, Column { name, hive_type, .. })| {
        fit(array, hive_type)?.map_err(|_| {
            Error::refused(format!("the sources differ in the type of `{name}`, and a value does not fit {hive_type}"))
        })
    });
    let batch = RecordBatch::try_new(arrow_schema(columns), arrays.collect::<Result<_>>()?).map_err(Error::internal)?;
    Ok(Piece { batch, ..piece })
}
