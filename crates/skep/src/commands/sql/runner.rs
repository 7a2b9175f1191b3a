//! Showing what each statement of `skep sql` gave.

use std::time::Instant;

use serde_json::Value;
use skep_engine::Session;
use skep_error::{Excerpt, Result};
use skep_terminal::output::Output;
use skep_terminal::script::{Answer, Console, Flow, execute};
use skep_terminal::{Summary, count, run_prompt, written_json, written_remarks};

pub(super) struct Runner<'a> {
    session: &'a mut Session,
    output: Output,
    /// One summary of the whole script takes the place of those of its statements.
    is_quiet: bool,
    /// A person is also told of the statements that give nothing.
    is_at_prompt: bool,
    rows: u64,
    writes: Vec<Value>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(session: &'a mut Session, output: Output, is_quiet: bool) -> Self {
        Self { session, output, is_quiet, is_at_prompt: false, rows: 0, writes: Vec::new() }
    }

    pub(super) fn prompt(&mut self) -> Result<()> {
        self.is_at_prompt = true;
        run_prompt(self)
    }

    /// The number of rows printed or written, and a record of each write.
    pub(super) fn finish(self) -> Result<(u64, Vec<Value>)> {
        self.output.finish().map(|()| (self.rows, self.writes))
    }
}

impl Console for Runner<'_> {
    fn session(&self) -> &Session {
        self.session
    }

    fn step(&mut self, statement: &Excerpt) -> Result<Flow> {
        let started = Instant::now();
        let answer = execute(self.session, statement, true, |_, rows| self.output.write(rows))?;
        let (headline, rows, remarks) = match answer {
            Answer::Done if self.is_at_prompt => ("Done".to_owned(), 0, Vec::new()),
            Answer::Done => return Ok(Flow::Next),
            Answer::Rows(rows) => (count(rows, "row"), rows, Vec::new()),
            Answer::Written { target, written } => {
                self.writes.push(written_json(&target, &written));
                (format!("Wrote {} into {target}", count(written.rows, "row")), written.rows, written_remarks(&written))
            }
        };
        self.rows += rows;
        if !self.is_quiet {
            Summary { headline, rows, started, remarks, details: Value::Null }.print(false)?;
        }
        Ok(Flow::Next)
    }
}
