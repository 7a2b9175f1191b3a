//! The steps of an export, which are the same for every vendor.

use std::ops::AddAssign;

use arrow::array::RecordBatch;
use skep_error::{Context, Error, Reason, Result};
use skep_types::Column;

use super::plan::{no_key, require_distinct};
use super::{Export, Exported, Matching, Method, Mode, Plan, Rejects, Rows, Table, script, sieve, transfer};
use crate::source::fragment::Lexis;

/// One table of one vendor's database, on a connection of its own. The methods are in the order of their use.
pub(crate) trait Target {
    type Encoder: Encoder;
    const LEXIS: Lexis;

    /// `None` if there is no such table.
    fn describe(&mut self) -> Result<Option<Table>>;
    fn create(&mut self, columns: &[Column]) -> Result<()>;
    /// Runs one statement of the user's, within the transaction if the database can.
    fn run(&mut self, statement: &str) -> Result<()>;
    /// Chooses how the rows will travel, and starts the transaction if it has not started.
    fn begin(&mut self, plan: &Plan) -> Result<Self::Encoder>;
    fn holds_rows(&mut self) -> Result<bool>;
    fn delete(&mut self, condition: Option<&str>) -> Result<u64>;
    /// Sets, releases or returns to a savepoint.
    fn savepoint(&mut self, statement: &str) -> Result<()>;
    /// Fails at the first error among the chunks, or if the database warns. It is called once, unless the plan is lenient.
    fn write(&mut self, plan: &Plan, chunks: Chunks<<Self::Encoder as Encoder>::Chunk>) -> Result<Taken>;
    /// Follows the last write.
    fn finish(&mut self, _plan: &Plan) -> Result<()> {
        Ok(())
    }
    fn count(&mut self, condition: &str) -> Result<u64>;
    fn commit(&mut self) -> Result<()>;
    /// Whether a statement of the user's may have committed.
    fn has_committed(&self) -> bool {
        false
    }
    /// Follows a failure of any step: rolls back, and removes what was created.
    fn undo(self) -> Result<()>;
}

/// Puts checked rows into a vendor's form, on another thread than the one that feeds the database.
pub(crate) trait Encoder: Send + Clone {
    type Chunk: Send + 'static;

    fn method(&self) -> Method;
    /// Whether the database itself refuses an upsert that holds a key twice.
    fn refuses_repeated_keys(&self) -> bool;
    fn encode(&mut self, rows: &Rows<'_>, send: &mut impl FnMut(Self::Chunk) -> Result<()>) -> Result<()>;
    /// What `encode` has held back.
    fn finish(self) -> Option<Self::Chunk>;
}

pub(crate) type Chunks<C> = Box<dyn Iterator<Item = Result<C>> + Send>;

/// What the database did with the rows that it was sent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Taken {
    pub(crate) written: u64,
    /// As the mode asks.
    pub(crate) skipped: u64,
}

impl Taken {
    pub(crate) fn all(written: u64) -> Self {
        Self { written, skipped: 0 }
    }

    pub(crate) fn part(written: u64, sent: u64) -> Self {
        Self { written, skipped: sent.saturating_sub(written) }
    }

    pub(super) fn accounting_for(self, sent: u64) -> Result<Self> {
        let taken = self.written + self.skipped;
        if taken == sent {
            return Ok(self);
        }
        Err(Error::refused(format!("the database took {taken} of the {sent} rows sent"))
            .hint("look for a trigger or a rule that drops rows"))
    }
}

impl AddAssign for Taken {
    fn add_assign(&mut self, more: Self) {
        self.written += more.written;
        self.skipped += more.skipped;
    }
}

/// What became of the old rows and the new.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) taken: Taken,
    pub(super) rejected: u64,
    pub(super) deleted: u64,
}

pub(super) fn run(
    mut target: impl Target,
    export: &Export,
    batches: impl Iterator<Item = Result<RecordBatch>> + Send,
    rejects: Option<&mut dyn Rejects>,
) -> Result<Exported> {
    let mut may_stay = false;
    let mut batches = batches.peekable();
    let outcome = find_or_create(&mut target, export).and_then(|(table, created_table)| {
        let mut plan = Plan::new(export, table, rejects.is_some())?;
        if !export.before.is_empty() {
            // The source may fail at once, and some statements cannot be undone.
            batches.next_if(Result::is_err).transpose()?;
            may_stay = !plan.can_roll_back;
            script::run(&mut target, &export.before).context(|| "a statement before the rows failed")?;
            // They may have changed the table.
            plan = Plan::new(export, find_or_create(&mut target, export)?.0, rejects.is_some())?;
        }
        let encoder = target.begin(&plan)?;
        if export.mode.is_none() && target.holds_rows()? {
            return Err(Error::refused("the table already holds rows")
                .hint("say what becomes of them: --append, --upsert, or --replace with an optional --where"));
        }
        may_stay = !plan.can_roll_back;
        let method = encoder.method();
        let Tally { taken: Taken { written: rows, skipped }, rejected, deleted } = match rejects {
            None => transfer::run(&mut target, &plan, encoder, batches)?,
            Some(rejects) => sieve::run(&mut target, &plan, &encoder, batches, rejects)?,
        };
        target.finish(&plan)?;
        if let Mode::Replace { condition: Some(condition) } = &plan.mode {
            require_within(condition, rows, target.count(condition)?)?;
        }
        if export.must_hold_only_these {
            require_same_count(rows + skipped + rejected, target.count("TRUE")?)?;
        }
        script::run(&mut target, &export.after).context(|| "a statement after the rows failed")?;
        target.commit()?;
        Ok(Exported { rows, skipped, rejected, deleted, created_table, columns_left_out: plan.left_out, method })
    });
    let has_committed = target.has_committed();
    // Rows that arrived may have stayed, so no caller may simply try again.
    let outcome = outcome.map_err(|error| if may_stay { error.because(Reason::UnknownResult) } else { error });
    outcome.map_err(|error| match target.undo() {
        Err(cause) => error.hint(cause),
        Ok(()) if may_stay => error.hint("the table may be partly changed, since it cannot roll back"),
        Ok(()) if has_committed => {
            error.hint("one of the job's statements commits by itself, so what was done up to it may have stayed")
        }
        Ok(()) => error,
    })
}

/// The table, and whether it had to be created.
fn find_or_create(target: &mut impl Target, export: &Export) -> Result<(Table, bool)> {
    if export.matching == Matching::ByName {
        require_distinct(&export.columns)?;
    }
    match target.describe()? {
        Some(Table { no_rollback: Some(cause), .. }) if !export.non_atomic => {
            Err(Error::refused(format!("a failure could leave the table half written, because {cause}")).hint(
                "export to a table that can roll back, or accept the risk with --non-atomic, \
                 or `non_atomic = true` for it in config.toml",
            ))
        }
        Some(table) => Ok((table, false)),
        None if !export.may_create() => Err(Error::not_found("the table does not exist, or this login may not see it")),
        None if export.mode == Some(Mode::Upsert) => Err(no_key(&[]).context("the table does not exist")),
        None => {
            target.create(&export.columns)?;
            let table = target.describe()?.ok_or_else(|| Error::external("the new table cannot be found"))?;
            Ok((table, true))
        }
    }
}

/// For a link that was lost during COMMIT.
pub(crate) fn unknown_result(cause: Error) -> Error {
    cause
        .because(Reason::UnknownResult)
        .context("the result is unknown, because the server did not answer COMMIT")
        .hint("the table has all of the rows or none; look before you run an --append again")
}

fn require_same_count(exported: u64, held: u64) -> Result<()> {
    if exported == held {
        return Ok(());
    }
    Err(Error::refused(format!("validation failed: the source has {exported} rows, and the table would have {held}"))
        .hint("the count is of the whole table, so empty it first, or do not validate"))
}

/// Every row that met the condition was deleted, so those that meet it now are ours.
fn require_within(condition: &str, exported: u64, meeting: u64) -> Result<()> {
    if meeting >= exported {
        return Ok(());
    }
    let outside = exported - meeting;
    Err(Error::refused(format!(
        "{outside} of the {exported} exported rows do not meet the condition {condition}, so a rerun would double them"
    ))
    .hint("export only the rows that meet it, or widen --where"))
}
