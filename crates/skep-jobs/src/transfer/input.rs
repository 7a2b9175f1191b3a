//! Rows on their way from a source to a target.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::RecordBatch;
use skep_databases::Piece;
use skep_engine::{Batches, Rejects, Relation, Session};
use skep_error::Result;
use skep_types::Column;
use skep_warehouse::ReadGuard;

use super::Limits;
use super::run::{Run, Tally};
use crate::sieve::Sieve;

/// Rows that have not been read yet.
#[must_use]
pub struct Input<'a> {
    session: &'a Session,
    pub(super) flow: Flow,
    /// The columns by which a message names a row, as long as reshaping keeps their names.
    pub(super) row_key: Vec<String>,
    sieve: Arc<Sieve>,
    pub(super) guard: Option<ReadGuard>,
}

pub(super) enum Flow {
    Readers(Vec<Column>, Vec<Batches>),
    Plan(Box<Relation>),
}

impl<'a> Input<'a> {
    pub(super) fn new(
        session: &'a Session,
        columns: Vec<Column>,
        (sieve, readers): (Arc<Sieve>, Vec<Batches>),
    ) -> Self {
        Self { session, flow: Flow::Readers(columns, readers), row_key: Vec::new(), sieve, guard: None }
    }

    pub(super) fn of_batches(
        session: &'a Session,
        rejects: &Arc<Rejects>,
        columns: Vec<Column>,
        readers: Vec<Batches>,
    ) -> Self {
        let sieve = Sieve::new(columns.clone(), Arc::clone(rejects));
        Self::new(session, columns, sieve.over(readers, |sieve, batch| sieve.pass(sound(batch))))
    }

    pub(super) fn of_relation(
        session: &'a Session,
        rejects: &Arc<Rejects>,
        relation: Relation,
        guard: ReadGuard,
    ) -> Self {
        let unread = Self::of_batches(session, rejects, Vec::new(), Vec::new());
        Self { flow: Flow::Plan(Box::new(relation)), guard: Some(guard), ..unread }
    }

    pub fn columns(&self) -> Vec<Column> {
        match &self.flow {
            Flow::Readers(columns, _) => columns.clone(),
            Flow::Plan(relation) => relation.columns(),
        }
    }

    /// Projects or filters the rows.
    pub fn reshape(self, reshape: impl FnOnce(Relation) -> Result<Relation>) -> Result<Self> {
        Ok(Self { flow: Flow::Plan(Box::new(reshape(self.flow.into_relation()?)?)), ..self })
    }

    /// Passes each batch through `work`, on its reader's thread. What `work` gives has the types of `columns`, and
    /// may have fewer rows: those that it leaves out, or has put into the [`Rejects`].
    pub fn map(
        self,
        columns: Vec<Column>,
        work: impl Fn(RecordBatch, &Rejects) -> Result<RecordBatch> + Send + Sync + 'static,
    ) -> Result<Self> {
        let readers = match self.flow {
            Flow::Readers(_, readers) => readers,
            Flow::Plan(relation) => {
                // Only the rows of a table have not been through the sieve, which has no columns then.
                let sieve = Some(Arc::clone(&self.sieve)).filter(|sieve| sieve.columns.is_empty());
                let count = move |batch: &Result<RecordBatch>| {
                    if let (Some(sieve), Ok(batch)) = (&sieve, batch) {
                        sieve.rows.fetch_add(batch.num_rows() as u64, Ordering::Relaxed);
                    }
                };
                let streams = self.session.streams(&relation)?.into_iter();
                streams.map(|batches| Box::new(batches.inspect(count.clone())) as Batches).collect()
            }
        };
        let work = Arc::new(work);
        let mapped = readers.into_iter().map(|batches| {
            let (work, rejects) = (Arc::clone(&work), Arc::clone(&self.sieve.rejects));
            Box::new(batches.map(move |batch| work(batch?, &rejects))) as Batches
        });
        Ok(Self { flow: Flow::Readers(columns, mapped.collect()), ..self })
    }

    pub(super) fn start(self, limits: &Limits) -> Result<Run> {
        let Self { flow, row_key, sieve, guard, .. } = self;
        Ok(Run {
            is_read_here: matches!(flow, Flow::Readers(..)),
            relation: flow.into_relation()?,
            row_key,
            tolerance: limits.tolerance.clone(),
            tally: Tally { sieve, fraction: limits.rejected_fraction, needs_a_sound_row: limits.needs_a_sound_row },
            guard,
        })
    }
}

impl Flow {
    pub(super) fn into_relation(self) -> Result<Relation> {
        match self {
            Self::Plan(relation) => Ok(*relation),
            Self::Readers(columns, mut readers) => {
                if readers.is_empty() {
                    readers.push(Box::new(std::iter::empty()));
                }
                // A plan cannot have two columns of one name, which a copy by position can.
                let plain = |(place, it): (usize, &Column)| Column::new(format!("c{place}"), it.hive_type.clone());
                let rows =
                    Relation::from_readers("source", &Vec::from_iter(columns.iter().enumerate().map(plain)), readers)?;
                let named = columns.into_iter().enumerate().map(|(place, it)| (it.name, rows.column(place))).collect();
                rows.project(named)
            }
        }
    }
}

/// A batch in which every value could be read.
pub(super) fn sound(batch: RecordBatch) -> Piece {
    Piece { batch, unreadable: Vec::new(), rounded: Vec::new(), zero_dates: Vec::new() }
}
