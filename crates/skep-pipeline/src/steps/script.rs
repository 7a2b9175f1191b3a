//! A script, which resumes after its last committed statement.
//!
//! Its temporary tables are kept until it is done. Making them again could give other rows, since the statements that
//! were committed may have changed what they were made from.

use std::sync::Arc;

use itertools::Itertools;
use skep_engine::{Outcome, Reach, Session, Written};
use skep_error::{Excerpt, Kind, Result};
use skep_hiveql::ast::{Insert, Statement};
use skep_jobs::words::{count, written_remarks};
use skep_warehouse::{Access, PrivateTables, Slice};
use twox_hash::XxHash3_128;

use super::marks::{Mark, Marks};
use super::partitions::{self, Claim, Untouched};
use super::write::Write;
use super::{Attempt, Done};
use crate::plan::Task;

struct Script<'a> {
    task: &'a Task,
    attempt: Attempt<'a>,
    marks: Marks,
    remarks: Vec<String>,
}

pub(super) fn run(task: &Task, attempt: &Attempt, session: &mut Session, statements: &[Excerpt]) -> Result<Done> {
    let warehouse = Arc::clone(session.warehouse());
    let mut script =
        Script { task, attempt: *attempt, marks: Marks::load(&warehouse, task, attempt)?, remarks: Vec::new() };
    let has_temporaries = statements.iter().any(|it| it.text.to_ascii_lowercase().contains("temporary"));
    let owner = XxHash3_128::oneshot(format!("{:?}", (attempt.pipeline, &task.name, attempt.day)).as_bytes());
    let temporaries = has_temporaries.then(|| PrivateTables::kept(Arc::clone(&warehouse), owner).map(Arc::new));
    let temporaries = temporaries.transpose()?;
    let clear_temporaries = || temporaries.iter().try_for_each(|tables| tables.clear());
    if let Some(done) = script.marks.done_before() {
        return clear_temporaries().map(|()| done);
    }

    let mut trial = Session::new(Arc::clone(&warehouse));
    let skipped = script.committed(&mut trial, statements)?.unwrap_or_else(|| script.start_over());
    if skipped == 0 {
        // The old mark counts on the temporary tables. Without any, it holds until the script's next commit.
        if has_temporaries && script.marks.own.round > 0 {
            script.marks.commit(&warehouse)?;
        }
        clear_temporaries()?;
    } else {
        script.remarks.push(format!("resumed after {}", count(skipped as u64, "statement")));
    }
    temporaries.iter().try_for_each(|tables| session.adopt_tables(Arc::clone(tables)))?;

    let mut untouched = Untouched::new(task);
    for source in &statements[..skipped] {
        let (statement, _) = session.inspect(source)?;
        untouched.claim(session, &statement);
        replay(session, source, &statement)?;
    }
    for source in &statements[skipped..] {
        let (statement, reach) = session.inspect(source)?;
        let claims = untouched.claim(session, &statement);
        match (reach, &statement) {
            _ if !is_counted(&statement, reach) => script.add_up(session.execute(source)?)?,
            (Reach::Database, Statement::Insert(insert)) if !insert.overwrite => {
                script.send(session, source, insert)?
            }
            _ => script.write(session, source, &statement, claims)?,
        }
    }
    if has_temporaries {
        script.marks.own.is_done = true;
        script.marks.commit(&warehouse)?;
        clear_temporaries()?;
    }
    Ok(Done { rows: script.marks.own.rows, remarks: script.remarks.into_iter().unique().collect() })
}

/// A temporary view cannot be made again if its table has since been dropped. Whatever still needs it will say so.
fn replay(session: &mut Session, source: &Excerpt, statement: &Statement) -> Result<()> {
    match session.replay(source) {
        Err(error) if matches!(statement, Statement::CreateView(_)) && error.kind() == Kind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Counts one more lasting statement. Indentation and line endings make no difference.
fn advanced((number, hash): (usize, u64), session: &Session, source: &Excerpt) -> Result<(usize, u64)> {
    let text = session.substitute(&source.text)?;
    let text = skep_hiveql::mask_passwords(&text).lines().map(str::trim).filter(|line| !line.is_empty()).join("\n");
    Ok((number + 1, XxHash3_128::oneshot(format!("{hash} {} {text}", session.database()).as_bytes()) as u64))
}

impl Script<'_> {
    /// How many statements there are up to the last committed one. `None` if those that change anything were edited.
    fn committed(&self, trial: &mut Session, statements: &[Excerpt]) -> Result<Option<usize>> {
        let (wanted, mut found, mut passed) = (self.marks.own.statements, (0, 0), 0);
        while found.0 < wanted.0
            && let Some(source) = statements.get(passed)
        {
            let (statement, reach) = trial.inspect(source)?;
            if is_counted(&statement, reach) {
                found = advanced(found, trial, source)?;
            }
            replay(trial, source, &statement)?;
            passed += 1;
        }
        Ok((found == wanted).then_some(passed))
    }

    /// Going on from the middle of another script could leave its tables in a state that neither means.
    fn start_over(&mut self) -> usize {
        let Mark { round, appended, appended_before, is_in_doubt, .. } = &self.marks.own;
        let (appended_before, is_in_doubt) = (appended | appended_before, *is_in_doubt);
        self.marks.own = Mark { round: round + 1, appended_before, is_in_doubt, ..Mark::default() };
        self.remarks.push("started over, since committed statements were edited".to_owned());
        0
    }

    fn write(
        &mut self,
        session: &mut Session,
        source: &Excerpt,
        statement: &Statement,
        claims: Vec<Claim>,
    ) -> Result<()> {
        let replaces = self.prepare(session, statement, claims)?;
        self.marks.own.statements = advanced(self.marks.own.statements, session, source)?;
        let write = Write::new(self.task, &self.attempt, session, &self.marks, replaces);
        let outcome = write.run(session, (&mut self.marks, &mut self.remarks), |session| session.execute(source))?;
        outcome.map_or(Ok(()), |outcome| self.add_up(outcome))
    }

    /// The partitions that the statement's own write is to replace.
    fn prepare(&mut self, session: &mut Session, statement: &Statement, claims: Vec<Claim>) -> Result<Vec<Slice>> {
        let mut replaces = Vec::new();
        for Claim { slice, is_append } in claims {
            if is_append {
                partitions::refuse_increments(session.warehouse(), &slice)?;
            }
            let reads_it = self.task.reads.contains(&slice.table)
                && match statement {
                    Statement::Insert(insert) => session.reads(&insert.query, &slice.table).unwrap_or(false),
                    other => matches!(other, Statement::MultiInsert(_)),
                };
            if !reads_it {
                replaces.push(slice);
            } else if is_append && partitions::holds_files(session.warehouse(), &slice)? {
                // A query for the rows that the table lacks must not see those that are about to go.
                let table = slice.table.clone();
                session.progress().start(None);
                let write = Write::new(self.task, &self.attempt, session, &self.marks, vec![slice]);
                write.run(session, (&mut self.marks, &mut self.remarks), |session| {
                    session.warehouse().write([table], Access::Exclusive)?.publish(|_| Ok(()))
                })?;
            }
        }
        Ok(replaces)
    }

    /// INSERT INTO a JDBC view, which no mark can be committed with.
    fn send(&mut self, session: &mut Session, source: &Excerpt, insert: &Insert) -> Result<()> {
        let (warehouse, view) = (Arc::clone(session.warehouse()), insert.table.to_string());
        let statements = advanced(self.marks.own.statements, session, source)?;
        let should_send = self.marks.should_send(self.task, &self.attempt, &view);
        if should_send.map_err(|error| error.context(format!("cannot run line {}", source.first_line)))? {
            self.marks.own.is_in_doubt = true;
            self.marks.commit(&warehouse)?;
            let outcome = session.execute(source).map_err(|error| self.marks.settle(&warehouse, error))?;
            self.add_up(outcome)?;
        }
        self.marks.own.appended.insert(view);
        (self.marks.own.statements, self.marks.own.is_in_doubt) = (statements, false);
        self.marks.commit(&warehouse)
    }

    fn add_up(&mut self, outcome: Outcome) -> Result<()> {
        match outcome {
            Outcome::Done => {}
            Outcome::Rows(mut rows) => {
                let rows = rows.try_fold(0, |rows, batch| batch.map(|batch| rows + batch.num_rows() as u64))?;
                self.marks.own.rows += rows;
            }
            Outcome::Written { target, written } => {
                self.marks.own.rows += written.rows;
                let remarks = written_remarks(&Written { partitions: 0, ..written });
                self.remarks.extend(remarks.into_iter().map(|remark| format!("{target}: {remark}")));
            }
        }
        Ok(())
    }
}

/// Whether a statement may outlast its session. Every DROP counts, since a temporary view may be missing on a resume.
fn is_counted(statement: &Statement, reach: Reach) -> bool {
    let is_drop = matches!(statement, Statement::DropTable { .. } | Statement::DropView { .. });
    is_drop || matches!(reach, Reach::Warehouse | Reach::Database)
}
