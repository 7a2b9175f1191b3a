//! How far a step has come. Marks lie among the ledger's cursors, so each is committed with the rows that it counts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Reason, Result};
use skep_jobs::shelf;
use skep_warehouse::{Access, Change, TableName, Warehouse};

use super::{Assumed, Attempt, Done, with_assumptions};
use crate::plan::Task;

/// One attempt's progress. This is stored.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Mark {
    pub(super) is_done: bool,
    pub(super) rows: u64,
    /// How many of a script's lasting statements are done, and a hash of them all.
    pub(super) statements: (usize, u64),
    /// Rows were sent to a database, and it is not known whether it took them.
    pub(super) is_in_doubt: bool,
    /// How often an edit has made the script start over.
    pub(super) round: u32,
    /// The tables that this round has added rows to, and those that earlier ones did.
    pub(super) appended: BTreeSet<String>,
    pub(super) appended_before: BTreeSet<String>,
}

/// All that is kept of a step. This is stored.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Book {
    /// Grows with each commit.
    sequence: u64,
    /// The latest day for which the step has written, as `yyyy-MM-dd`.
    newest_day: String,
    by_token: BTreeMap<String, Mark>,
}

#[derive(Clone)]
pub(super) struct Marks {
    key: TableName,
    token: String,
    book: Book,
    pub(super) own: Mark,
}

impl Marks {
    pub(super) fn load(warehouse: &Warehouse, task: &Task, attempt: &Attempt) -> Result<Self> {
        let key = shelf::key("Step", &format!("{:?} {}", attempt.pipeline, task.name));
        let books = warehouse.marks(&key)?.iter().map(shelf::unpack).collect::<Result<Vec<Book>>>()?;
        let mut book = books.into_iter().max_by_key(|book| book.sequence).unwrap_or_default();
        let own = book.by_token.remove(attempt.token).unwrap_or_default();
        book.by_token.retain(|token, _| attempt.unfinished.contains(token));
        book.newest_day = book.newest_day.max(attempt.day.to_string());
        Ok(Self { key, token: attempt.token.to_owned(), book, own })
    }

    pub(super) fn newest_day(&self) -> &str {
        &self.book.newest_day
    }

    /// The outcome of a step that an earlier process finished, but did not live to record.
    pub(super) fn done_before(&self) -> Option<Done> {
        self.own.is_done.then(|| Done { rows: self.own.rows, remarks: vec!["an earlier run had committed it".into()] })
    }

    pub(super) fn put(&mut self, change: &mut Change) {
        self.book.sequence += 1;
        self.book.by_token.insert(self.token.clone(), self.own.clone());
        change.set_mark(&self.key, shelf::pack("marks", &self.book));
    }

    /// For progress that no write to the warehouse carries.
    pub(super) fn commit(&mut self, warehouse: &Arc<Warehouse>) -> Result<()> {
        warehouse.write([self.key.clone()], Access::Shared)?.publish(|change| {
            self.put(change);
            Ok(())
        })
    }

    /// Whether rows should be appended to a database's table. Refuses if that could double them.
    pub(super) fn should_send(&self, task: &Task, attempt: &Attempt, table: &str) -> Result<bool> {
        let doubt = if self.own.is_in_doubt {
            format!("an earlier run ended while it appended to {table}, so the rows may or may not be there")
        } else if attempt.is_restated || self.own.appended_before.contains(table) {
            format!("the day's rows have been appended to {table} before, and would be doubled")
        } else {
            return Ok(true);
        };
        let advice =
            "an export with `upsert = true`, or with `replace = true` and `where`, is always safe to run again";
        let refusal = || with_assumptions(Error::refused(doubt), &task.name).hint(advice);
        attempt.assumed.map(|assumed| assumed == Assumed::Undone).ok_or_else(refusal)
    }

    /// Follows a failure to append to a database. Most leave no doubt that nothing was written.
    pub(super) fn settle(&mut self, warehouse: &Arc<Warehouse>, error: Error) -> Error {
        if self.own.is_in_doubt && error.reason() != Some(Reason::UnknownResult) {
            self.own.is_in_doubt = false;
            // If this fails the doubt stays, which is safe.
            let _ = self.commit(warehouse);
        }
        error
    }
}
