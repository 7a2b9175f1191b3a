//! Comparing the rows of a source with those of a warehouse table.
//!
//! Each row becomes a record of bytes, key first. Both sides' records are sorted, on disk if need be, and then walked
//! together. That takes the same memory however the keys repeat, and meets the differences in key order.

mod cell;
mod compare;
mod encode;
mod pairing;
mod report;
mod side;
mod sort;
mod words;

use skep_config::Connection;
pub use skep_databases::Relation;
use skep_engine::Session;
use skep_error::{Context, Error, Result};
use skep_warehouse::TableName;

use self::pairing::Pairing;
pub use self::report::{Change, Counts, Difference, Finding, Value, Verified};
use self::side::{DatabaseSide, Side, Sorted, TableSide};

pub struct Verify {
    pub source: Compared,
    pub against: TableName,
    /// Empty for the source's own key.
    pub key: Vec<String>,
    /// Empty for all of them.
    pub columns: Vec<String>,
    /// Keys with their values.
    pub partition: Vec<(String, String)>,
    /// For both sides, each in its own SQL.
    pub condition: Option<String>,
    /// Takes the place of `condition` for `against`.
    pub against_condition: Option<String>,
    /// How far apart two floating-point values may be.
    pub tolerance: Option<f64>,
    /// How many differences to name.
    pub limit: usize,
    pub jobs: Option<usize>,
}

pub enum Compared {
    Database(Connection, Relation),
    Table(TableName),
}

impl Verify {
    /// What messages call the source.
    pub fn source_name(&self) -> String {
        match &self.source {
            Compared::Database(_, Relation::Table(name) | Relation::Expressions { table: name, .. }) => name.clone(),
            Compared::Database(_, Relation::Query(_)) => "the query".to_owned(),
            Compared::Table(name) => name.to_string(),
        }
    }
}

pub fn verify(session: &Session, job: &Verify) -> Result<Verified> {
    let failure = || format!("cannot compare {} with {}", job.source_name(), job.against);
    let (pairing, [source, against]) = read(session, job).context(failure)?;
    let (counts, differences) =
        compare::compare(&pairing, [source.records, against.records], job.limit).context(failure)?;
    Ok(Verified {
        source_rows: source.rows,
        against_rows: against.rows,
        key: pairing.key_names(),
        missing_columns: pairing.missing_columns,
        extra_columns: pairing.extra_columns,
        counts,
        differences,
        notes: [source.notes, against.notes].concat(),
    })
}

/// Nothing is held, at the source or in the warehouse, once this returns.
fn read<'s>(session: &'s Session, job: &Verify) -> Result<(Pairing, [Sorted<'s>; 2])> {
    let mut tables = vec![job.against.clone()];
    if let Compared::Table(name) = &job.source {
        tables.push(name.clone());
    }
    session.warehouse().reading(&tables, || sort_sides(session, job))
}

fn sort_sides<'s>(session: &'s Session, job: &Verify) -> Result<(Pairing, [Sorted<'s>; 2])> {
    let condition = job.condition.as_deref().map(|text| ("--where", text));
    let against_condition = job.against_condition.as_deref().map(|text| ("--against-where", text));
    let source: Box<dyn Side> = match &job.source {
        Compared::Database(connection, relation) => Box::new(DatabaseSide::open(connection, relation, job)?),
        Compared::Table(name) => Box::new(TableSide::open(session, name, &job.partition, condition)?),
    };
    let against = TableSide::open(session, &job.against, &job.partition, against_condition.or(condition))?;
    let outlines = [source.outline(), against.outline()];
    let partition_keys = || outlines.iter().flat_map(|outline| outline.partition_keys());
    if let Some((name, _)) = job.partition.iter().find(|(name, _)| !partition_keys().any(|key| key.is_named(name))) {
        return Err(Error::usage(format!("--partition names `{name}`, which is not a partition key"))
            .suggest(name, partition_keys().map(|key| &key.name))
            .hint("choose rows by any other column with --where"));
    }

    let pairing = Pairing::new(job, outlines)?;
    session.progress().start(outlines[0].estimated_rows.map(|rows| rows.saturating_mul(2)));
    let sorted = [source.sort(session, &pairing.columns)?, Box::new(against).sort(session, &pairing.columns)?];
    Ok((pairing, sorted))
}
