//! Reading and staging the rows of an import. It needs no catalog, so an executor can do it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use skep_databases::{Selection, Snapshot, SnapshotMethod};
use skep_engine::remote::Errand;
use skep_engine::{Batches, Destination, Rejects, Session, Staged, Written};
use skep_error::{Context, Result};
use skep_formats::local::RowReader;
use skep_warehouse::Staging;

use super::shape::Shape;
use super::sources::Copy;
use crate::columns::{Arrangement, arrange};
use crate::cursor::{Advance, Outset};
use crate::described::Described;
use crate::rejects::PendingRejects;
use crate::sieve::Sieve;

/// The way of one source's rows into files.
#[derive(Serialize, Deserialize)]
pub(super) struct Load {
    pub(super) copy: Copy,
    pub(super) outset: Option<Outset>,
    pub(super) shape: Shape,
    pub(super) arrangement: Arrangement,
    pub(super) destination: Destination,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Loaded {
    pub(super) staged: Staged,
    pub(super) advance: Option<Advance>,
    pub(super) zero_dates: u64,
    pub(super) empty_rows: u64,
}

/// The loads of one database, one for each of its selections, at one instant.
#[derive(Serialize, Deserialize)]
pub(crate) struct Fetch {
    pub(super) database: Described,
    pub(super) jobs: Option<usize>,
    pub(super) loads: Vec<Load>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Fetched {
    pub(super) loaded: Vec<Loaded>,
    pub(super) method: SnapshotMethod,
    pub(super) connections: usize,
}

impl Errand for Fetch {
    const NAME: &str = "import";
    type Report = Result<Fetched>;

    fn run(self, session: &Session, staging: &Staging) -> Self::Report {
        let (snapshot, selections) = self.database.snapshot(self.jobs)?;
        let mut rejects = PendingRejects::default();
        let loaded = self.loads.into_iter().zip(&selections).map(|(load, selection)| {
            let failure = load.copy.failure();
            let loaded = load.read_database(session, &snapshot, selection, staging).context(|| failure);
            loaded.inspect(|loaded| rejects.add(&loaded.staged.written))
        });
        let loaded = loaded.collect::<Result<_>>()?;
        rejects.keep();
        Ok(Fetched { loaded, method: snapshot.method().clone(), connections: snapshot.connections() })
    }

    fn written(report: &mut Self::Report) -> impl Iterator<Item = &mut Written> {
        report.iter_mut().flat_map(|fetched| &mut fetched.loaded).map(|loaded| &mut loaded.staged.written)
    }
}

impl Load {
    fn read_database(
        mut self,
        session: &Session,
        snapshot: &Snapshot,
        selection: &Selection,
        staging: &Staging,
    ) -> Result<Loaded> {
        let mut sieve = self.sieve(session);
        sieve.increment = self.outset.take().map(|outset| outset.at(snapshot.clock()));
        let reading = snapshot.read(selection, sieve.increment.as_ref().and_then(|it| it.since()).as_ref())?;
        self.stage(session, sieve.over(reading.lenient_readers(self.destination.tolerance.round), Sieve::pass), staging)
    }

    pub(super) fn read_file(&self, session: &Session, readers: Vec<RowReader>, staging: &Staging) -> Result<Loaded> {
        self.stage(session, self.sieve(session).over(readers, Sieve::pass_rows), staging)
    }

    fn sieve(&self, session: &Session) -> Sieve {
        let Destination { name, tolerance, .. } = &self.destination;
        let rejects = Rejects::new(&session.warehouse().config().home, name, tolerance);
        Sieve::new(self.copy.description.columns.clone(), Arc::new(rejects))
    }

    fn stage(
        &self,
        session: &Session,
        (sieve, readers): (Arc<Sieve>, Vec<Batches>),
        staging: &Staging,
    ) -> Result<Loaded> {
        let rows = arrange(self.shape.offer(&self.copy, readers)?, &self.arrangement)?;
        let mut staged = session.stage_with(&rows, &self.destination, staging, &sieve.rejects)?;
        staged.written.rounded_values += sieve.rounded_values.load(Ordering::Relaxed);
        Ok(Loaded {
            advance: sieve.increment.as_ref().map(|increment| increment.end(staged.written.rows)).transpose()?,
            zero_dates: sieve.zero_dates.load(Ordering::Relaxed),
            empty_rows: sieve.empty_rows.load(Ordering::Relaxed),
            staged,
        })
    }
}
