//! The half of a transfer that reads rows and stages them. It needs no catalog, so an executor can do it.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_engine::remote::{Errand, Handler};
use skep_engine::{Destination, Rejects, Session, Staged, Written};
use skep_error::{Context, Result};
use skep_types::Column;
use skep_warehouse::Staging;

use super::bookmark::{Mark, Standing};
use super::run::Counts;
use super::{Databases, Input, Limits};
use crate::columns::{Arrangement, arrange};
use crate::rejects::PendingRejects;

/// How a command makes rows of its databases. It runs where their snapshot is taken, once the target is locked, and
/// what it notes in itself comes back from there.
pub trait Recipe: Clone + Serialize + DeserializeOwned {
    const NAME: &str;
    /// What an executor needs in order to follow it.
    const HANDLER: Handler = Handler::of::<Fetch<Self>>();

    /// Those of the rows.
    fn columns(&self) -> Vec<Column>;

    /// `None` leaves the target as it is.
    fn rows<'a>(&mut self, databases: Databases, intake: &mut Intake<'a>) -> Result<Option<Input<'a>>>;
}

/// What the rows of one transfer are read under.
pub struct Intake<'a> {
    pub(super) session: &'a Session,
    pub(super) rules: Rules,
    pub(super) rejects: Arc<Rejects>,
    pub(super) mark: Option<Mark>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Rules {
    /// The target's, in messages and in `config.toml`.
    pub(super) name: String,
    /// With the target's settings filled in.
    pub(super) limits: Limits,
    pub(super) standing: Option<Standing>,
}

/// The files that a target wants its rows in.
#[derive(Serialize, Deserialize)]
pub(super) struct Sink {
    pub(super) arrangement: Option<Arrangement>,
    pub(super) destination: Destination,
    /// The context of its errors.
    pub(super) failure: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Filled {
    pub(super) staged: Staged,
    pub(super) counts: Counts,
    /// For a [`Destination`] of the same rows.
    pub(super) row_key: Vec<usize>,
    pub(super) mark: Option<Mark>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fetch<R> {
    pub(super) databases: Databases,
    pub(super) recipe: R,
    pub(super) rules: Rules,
    pub(super) sink: Sink,
}

impl<R: Recipe> Errand for Fetch<R> {
    const NAME: &str = R::NAME;
    type Report = (R, Result<Option<Filled>>);

    fn run(self, session: &Session, staging: &Staging) -> Self::Report {
        let Self { databases, mut recipe, rules, sink } = self;
        let mut intake = Intake::new(session, rules);
        let input = recipe.rows(databases, &mut intake);
        (recipe, input.and_then(|input| input.map(|input| intake.fill(input, &sink, staging)).transpose()))
    }

    fn written((_, filled): &mut Self::Report) -> impl Iterator<Item = &mut Written> {
        filled.iter_mut().flatten().map(|filled| &mut filled.staged.written)
    }
}

impl<'a> Intake<'a> {
    pub(super) fn new(session: &'a Session, rules: Rules) -> Self {
        let rejects = Rejects::new(&session.warehouse().config().home, &rules.name, &rules.limits.tolerance);
        Self { session, rejects: Arc::new(rejects.with_advice(rules.limits.advice.clone())), rules, mark: None }
    }

    pub fn session(&self) -> &'a Session {
        self.session
    }

    pub(super) fn fill(self, input: Input, sink: &Sink, staging: &Staging) -> Result<Filled> {
        let mut run = input.start(&self.rules.limits)?;
        let fill = || {
            if let Some(arrangement) = &sink.arrangement {
                run.relation = arrange(run.relation, arrangement)?;
            }
            let destination = run.complete(sink.destination.clone());
            let stage = |session: &Session| session.stage_with(&run.relation, &destination, staging, &self.rejects);
            let mut staged = run.explain(run.beside_rows(self.session, stage))?;
            let rejects = PendingRejects::of([&staged.written]);
            let increment = run.tally.sieve.increment.clone();
            let counts = run.end(&mut staged.written)?;
            let mut mark = self.mark;
            if let Some((mark, increment)) = mark.as_mut().zip(increment) {
                mark.cursor = Some(increment.end(staged.written.rows)?.cursor);
            }
            rejects.keep();
            Ok(Filled { staged, counts, row_key: destination.row_key, mark })
        };
        Result::<_>::context(fill(), || &sink.failure)
    }
}
