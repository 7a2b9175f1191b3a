//! From a script's text to its statements, and the attempts at running each.

use skep_error::{Error, Excerpt, Result};
use skep_hiveql::ast::{self, Statement};
use skep_warehouse::ReadGuard;

use crate::{Outcome, Rows, Session, mask_secrets};

/// A script's statements, each with its place. `origin` names the file or the flag that it came from.
pub fn statements(script: &str, origin: Option<&str>) -> Vec<Excerpt> {
    let excerpt = |piece: skep_hiveql::Piece| Excerpt {
        origin: origin.map(str::to_owned),
        first_line: piece.first_line,
        text: piece.text.to_string(),
    };
    skep_hiveql::split(script).into_iter().map(excerpt).collect()
}

impl Session {
    /// Runs one of the [`statements`] of a script.
    pub fn execute(&mut self, statement: &Excerpt) -> Result<Outcome> {
        let outcome = self.run_parsed(statement, Self::run_whole)?;
        // Completion looks at them between statements. A failure here must not fail a write that is done.
        _ = self.temporaries.refresh_tables();
        Ok(outcome)
    }

    /// Runs a script that ends in a query, and before it only has USE and SET.
    pub fn query(&mut self, script: &str, origin: Option<&str>) -> Result<Rows> {
        let statements = statements(script, origin);
        let mut outcome = Outcome::Done;
        for (index, statement) in statements.iter().enumerate() {
            outcome =
                self.run_parsed(statement, |session, statement| match (statement, index + 1 == statements.len()) {
                    (Statement::Query(_), true) | (Statement::Use(_) | Statement::Set(_), false) => {
                        session.run_whole(statement)
                    }
                    _ => Err(Error::usage("expected one SELECT, with nothing but USE and SET before it")),
                })?;
        }
        match outcome {
            Outcome::Rows(rows) => Ok(rows),
            _ => Err(Error::usage("the query is empty")),
        }
    }

    pub(super) fn run_parsed<T>(
        &mut self,
        source: &Excerpt,
        run: impl FnOnce(&mut Self, &Statement) -> Result<T>,
    ) -> Result<T> {
        self.progress.check()?;
        self.progress.start(None);
        self.temporaries.refresh_tables()?;
        self.executor.get().inspect(|executor| executor.start_statement());
        let masked = |text| Excerpt { text: mask_secrets(text), ..source.clone() };
        let text = self.substitute(&source.text).map_err(|error| error.within(masked(&source.text)))?;
        self.running = masked(&text);
        self.parse(&text)
            .and_then(|statement| run(self, &self.with_default_format(statement)))
            .map_err(|error| error.within(self.running.clone()))
    }

    fn with_default_format(&self, mut statement: Statement) -> Statement {
        if let Statement::CreateTable(create) = &mut statement
            && create.storage.stored_as.is_none()
            && create.storage.using.is_none()
            && !matches!(create.source, ast::TableSource::Like(_))
            && let Some(name) = self.settings.default_format(create.external)
        {
            create.storage.stored_as = Some(ast::StoredAs::Named(ast::Ident { name, span: create.name.span() }));
        }
        statement
    }

    /// Runs a statement again if a write overlapped what it read.
    fn run_whole(&mut self, statement: &Statement) -> Result<Outcome> {
        ReadGuard::retry(|| {
            self.progress.start(None);
            self.run_within_memory(statement)
        })
    }

    /// A statement that fails has changed nothing. So one that did not fit in memory can be run again, frugally.
    fn run_within_memory(&mut self, statement: &Statement) -> Result<Outcome> {
        let attempt = |session: &mut Self| match session.dispatch(statement)? {
            // Joins and sorts fill their memory before the first row.
            Outcome::Rows(rows) => rows.started().map(Outcome::Rows),
            outcome => Ok(outcome),
        };
        let outcome = attempt(self);
        if outcome.is_err() && self.executor.get().is_some_and(|executor| executor.is_short_of_memory()) {
            self.progress.start(None);
            return attempt(self);
        }
        outcome
    }
}
