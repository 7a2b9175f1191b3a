//! Running a job: its reader becomes a transfer's source, its writer the target, and all else steps in between.

mod convert;
mod meter;
mod passage;
mod source;
mod steps;
mod streams;
mod target;
mod transform;

use std::sync::Arc;

use itertools::Itertools;
use skep_config::Tolerance;
use skep_engine::{Advice, Session};
use skep_error::{Error, Result};
use skep_jobs::transfer::{Limits, Transfer, Transferred};

use self::convert::Conversion;
pub(super) use self::meter::Meter;
pub(crate) use self::passage::Passage;
use self::source::{Rows, Source};
use super::job::settings::ErrorLimit;
use super::job::{Job, Reader, Writer};

/// One transfer; or one for each table of a writer that has several, each filled from the reader's table in its place.
pub(super) fn run(session: &Session, job: &Job, meter: &Arc<Meter>) -> Result<Vec<Transferred>> {
    let tables = match &job.writer {
        Writer::Database(writer) if writer.tables.len() > 1 => &writer.tables,
        _ => return Ok(vec![copy(session, job, None, 0, meter)?]),
    };
    let sources = match &job.reader {
        Reader::Database(reader) => reader.shards.iter().map(|shard| shard.relations.len()).sum(),
        _ => 1,
    };
    if sources != tables.len() {
        return Err(Error::refused(format!("the writer has {} tables, and the reader {sources}", tables.len()))
            .hint("each table that is written needs a table or a query of its own to read"));
    }
    let mut done = Vec::<Transferred>::new();
    for place in 0..tables.len() {
        let rejected = done.iter().map(|it| it.written.rejected_rows).sum();
        done.push(copy(session, job, Some(place), rejected, meter).map_err(|error| match &tables[..place] {
            [_, ..] if !job.settings.is_dry_run => {
                let written = tables[..place].iter().map(|(_, table)| table).join(", ");
                error.context(format_args!("only these tables were written, and they stay so: {written}"))
            }
            _ => error,
        })?);
    }
    Ok(done)
}

/// `pair` picks one table of each side. `rejected` is how many rows the pairs before it set aside.
fn copy(session: &Session, job: &Job, pair: Option<usize>, rejected: u64, meter: &Arc<Meter>) -> Result<Transferred> {
    let (target, wanted) = target::open(session, &job.writer, pair.unwrap_or(0))?;
    let transfer = Transfer::begin(session, target, limits(job, rejected))?;
    let Some(Source { rows, mut steps, instants }) = source::open(session, &transfer, job, pair)? else {
        return target::check_nothing_is_deleted(&job.writer).map(|()| Transferred::default());
    };
    // A time with a zone is on the job's clock in between, unless it goes straight to a column that has one too.
    let is_direct = |place: &usize| wanted.is_instant(*place) && !job.transformers.iter().any(|it| it.column == *place);
    let (direct, shown): (Vec<_>, Vec<_>) = instants.into_iter().partition(is_direct);
    shown.into_iter().for_each(|place| steps.convert(place, [Conversion::ToLocal(job.settings.times.zone)]));
    job.transformers.iter().try_for_each(|transformer| steps.transform(transformer))?;
    wanted.complete(&mut steps, job, &direct, transfer.table().is_some())?;
    if job.settings.is_dry_run {
        return Ok(Transferred::default());
    }
    let mut passage = Passage { plan: steps.plan, meter: Arc::clone(meter), rejected, connections: None };
    match rows {
        Rows::Input(input) => transfer.write(passage.apply(input, session)?),
        Rows::Databases(databases, connections) => {
            passage.connections = Some(connections);
            let done = transfer.copy(databases, &mut passage)?;
            meter.catch_up(&passage.meter);
            Ok(done.unwrap_or_default())
        }
    }
}

fn limits(job: &Job, rejected: u64) -> Limits {
    let to_reject = Some("allow some with \"errorLimit\": {\"record\": N} in the job's `setting`".to_owned());
    let mut limits = Limits { advice: Advice { to_reject, ..Advice::default() }, ..Limits::default() };
    limits.needs_a_sound_row = target::deleting_step(&job.writer).is_some();
    match job.settings.error_limit {
        Some(ErrorLimit::Rows(rows)) => {
            limits.tolerance = Tolerance { max_rejects: Some(rows.saturating_sub(rejected)), ..Tolerance::default() };
        }
        Some(ErrorLimit::Share(share)) => limits.rejected_fraction = Some(share),
        None => {}
    }
    limits
}
