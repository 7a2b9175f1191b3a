//! Scripts of HiveQL or Spark SQL, statement by statement.

use std::cell::RefCell;

use skep_engine::Rehearsal;
use skep_error::{Error, Kind, Reason, Result};
use skep_terminal::script::{is_farewell, split_script};

use super::inspector::{Inspector, Source};
use super::{Place, Verdict, stand_in};
use crate::hive::Program;

const MAX_SOURCE_DEPTH: usize = 40;
const MAX_FINDINGS: usize = 1000;

/// One session of `hive`, `beeline` or `spark-sql`.
pub(super) struct Client<'a, 'b> {
    pub(super) inspector: &'a mut Inspector<'b>,
    pub(super) rehearsal: Rehearsal,
    pub(super) program: Program,
    /// Whether something unseen, such as the script that will run this file, may define variables.
    lacks_variables: bool,
    /// Whether Beeline has just connected, and would ask for a user and a password.
    pub(super) awaits_login: bool,
}

/// A file that no script is known to run may be meant for any of the three.
pub(super) fn check_alone(inspector: &mut Inspector, source: &Source, start: &Place) {
    let before = inspector.learnt.findings.len();
    let attempts = [Program::Hive, Program::SparkSql, Program::Beeline].map(|program| {
        Client::new(inspector, program, true).script(source, start);
        inspector.learnt.findings.split_off(before)
    });
    inspector.learnt.findings.extend(attempts.into_iter().min_by_key(Vec::len).into_iter().flatten());
}

impl<'a, 'b> Client<'a, 'b> {
    pub(super) fn new(inspector: &'a mut Inspector<'b>, program: Program, lacks_variables: bool) -> Self {
        let rehearsal = Rehearsal::new(program.dialect())
            .with_config(inspector.inputs.config.clone())
            .with_functions(inspector.inputs.functions.get().cloned().unwrap_or_default());
        Self { inspector, rehearsal, program, lacks_variables, awaits_login: false }
    }

    pub(super) fn file(&mut self, path: &str, from: &Place) {
        if self.inspector.sourced.len() == MAX_SOURCE_DEPTH || self.inspector.sourced.iter().any(|open| open == path) {
            let error = Error::invalid(format_args!("{path} sources itself, or is over {MAX_SOURCE_DEPTH} files deep"));
            return self.inspector.report(Verdict::Stops, from, &error);
        }
        let Some(source) = self.inspector.open(path, from, false) else {
            self.lacks_variables = true;
            return;
        };
        self.inspector.sourced.push(path.to_owned());
        self.script(&source, from);
        self.inspector.sourced.pop();
    }

    /// Goes on after a failure, so that one check names all that must change.
    pub(super) fn script(&mut self, source: &Source, call: &Place) {
        let statements = split_script(self.program.splitter(), &source.text, None);
        for statement in statements.iter().take_while(|statement| !is_farewell(&statement.text)) {
            // Searching the script's strings takes time, so it waits until there is something to say.
            let first_finding = self.inspector.learnt.findings.len();
            if first_finding > MAX_FINDINGS {
                let start = Place { line: 1, ..call.clone() };
                return self
                    .inspector
                    .cannot_tell(&start, format_args!("the check ends after {MAX_FINDINGS} findings"));
            }
            let provisional = Place { file: call.file.clone(), line: 0 };
            let lines_down = self.statement(&statement.text, &provisional);
            if self.inspector.learnt.findings.len() == first_finding {
                continue;
            }
            let start = match &source.file {
                Some(file) => Some(Place { file: file.clone(), line: statement.first_line }),
                None => self.inspector.place_of(&statement.text),
            };
            let place = start.map_or_else(|| call.clone(), |start| Place { line: start.line + lines_down, ..start });
            for finding in self.inspector.learnt.findings[first_finding..].iter_mut().filter(|it| it.place.line == 0) {
                finding.place = place.clone();
            }
        }
    }

    /// Returns how many lines into the statement its fault is.
    fn statement(&mut self, written: &str, place: &Place) -> usize {
        let text = match self.substitute(written) {
            Ok(text) => text,
            Err(error) => {
                self.inspector.report(Verdict::Stops, place, &error);
                return lines_before(&error, written);
            }
        };
        self.inspector.scan(&text, place);
        if stand_in::places(&text).next().is_some_and(|first| first.start == 0) {
            let first = text.split_whitespace().next().unwrap_or_default();
            self.inspector.cannot_tell(place, format_args!("the statement {first} is known only when the script runs"));
            self.lacks_variables = true;
            return 0;
        }
        let outcome = self.command(&text, place);
        self.inspector.learnt.functions.extend(self.rehearsal.take_created_functions());
        let Err(error) = outcome else { return 0 };
        let (error, verdict) = match stand_in::is_known(&text) {
            true => (error, Verdict::Stops),
            false => match self.with_names(&text, error) {
                Ok(()) => return 0,
                Err(error) if may_cause(&text, &error) => (stand_in::doubt(error, &text), Verdict::CannotTell),
                Err(error) => (error, Verdict::Stops),
            },
        };
        self.inspector.report(verdict, place, &error);
        lines_before(&error, &text)
    }

    fn substitute(&mut self, text: &str) -> Result<String> {
        let stand_ins = RefCell::new(&mut self.inspector.stand_ins);
        let unknown = |name: &str| {
            let is_outside = self.lacks_variables || name.starts_with("env:");
            is_outside.then(|| stand_ins.borrow_mut().of(format!("${{{name}}}")))
        };
        self.rehearsal.substitute(text, unknown).map(Into::into)
    }

    /// Turns the stand-in at each fault of syntax into a name, for as long as that helps.
    fn with_names(&mut self, text: &str, mut error: Error) -> Result<()> {
        const MOST_TRIES: usize = 50;
        let mut text = text.to_owned();
        for _ in 0..MOST_TRIES {
            let Some(span) = error.span().filter(|_| error.reason() == Some(Reason::Syntax)) else { break };
            let Some(at) = stand_in::places(&text).take_while(|at| at.start < span.end).last() else { break };
            let mut named = text.clone();
            named.replace_range(at.clone(), &stand_in::as_names(&text[at]));
            match self.rehearsal.statement(&named) {
                Ok(()) => return Ok(()),
                Err(next)
                    if next.reason() != Some(Reason::Syntax) || next.span().is_some_and(|it| it.start > span.start) =>
                {
                    (text, error) = (named, next);
                }
                Err(_) => break,
            }
        }
        // As a port or a count, it has to be small.
        let is_served =
            error.reason() != Some(Reason::Syntax) && self.rehearsal.statement(&stand_in::as_ones(&text)).is_ok();
        if is_served { Ok(()) } else { Err(error) }
    }
}

fn lines_before(error: &Error, text: &str) -> usize {
    error.span().and_then(|span| text.get(..span.start)).map_or(0, |before| before.matches('\n').count())
}

/// An unknown value may be any piece of SQL, unless it lies within quotes or after the fault.
fn may_cause(text: &str, error: &Error) -> bool {
    let Some(span) = error.span() else { return true };
    let is_syntax = error.reason() == Some(Reason::Syntax) && error.kind() != Kind::Unsupported;
    let (mut quote, mut scanned) = (None, 0);
    stand_in::places(text).take_while(|at| at.start < span.end).any(|at| {
        for character in text[scanned..at.start].chars().filter(|character| matches!(character, '\'' | '"')) {
            quote = if quote == Some(character) { None } else { quote.or(Some(character)) };
        }
        scanned = at.start;
        at.end > span.start || (is_syntax && quote.is_none())
    })
}
