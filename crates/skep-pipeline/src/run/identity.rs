//! Whether the steps that a history shows as finished are this run's.

use std::collections::BTreeMap;
use std::fs;

use skep_error::{Context, Error, Result};
use twox_hash::XxHash3_128;

use super::Run;

/// Short, since what is hashed may hold a password.
fn hash(bytes: &[u8]) -> String {
    format!("{:08x}", XxHash3_128::oneshot(bytes) as u32)
}

impl Run<'_> {
    /// A file may be edited, or moved. One that differs in both ways is taken for another pipeline.
    pub(super) fn claim_history(&mut self) -> Result<()> {
        let (path, name) = (self.runner.file, &self.runner.pipeline.name);
        let text = hash(&fs::read(path).context(|| format!("cannot read {}", path.display()))?);
        let file = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()).display().to_string();
        let head = &self.state.head;
        if !head.file.is_empty() && head.file != file && !self.runner.request.take_over {
            if head.text != text {
                return Err(Error::refused(format!("the history of {name} was made by another file, {}", head.file))
                    .hint("if this is another pipeline, give it a name of its own: name = \"...\"")
                    .hint("if it is the same one, run it with --take-over"));
            }
            self.say(format!("Going on with the history of {name}, which was last run from {}", head.file));
        }
        (self.state.head.file, self.state.head.text) = (file, text);
        Ok(())
    }

    pub(super) fn vars(&self) -> String {
        let vars: BTreeMap<_, _> = self.runner.request.vars.iter().cloned().collect();
        hash(vars.iter().flat_map(|(name, value)| [name, "\0", value, "\0"]).collect::<String>().as_bytes())
    }

    pub(super) fn compare_vars(&self) -> Result<()> {
        if self.runner.request.restate {
            return Ok(());
        }
        let vars = self.vars();
        for day in self.history.dates(*self.days.start(), *self.days.end(), usize::MAX)? {
            if self.history.day(day)?.steps().filter_map(|step| step.series.as_ref()).any(|series| series.vars != vars)
            {
                self.say(format!(
                    "{day} was run with other --var values, and its finished steps are skipped all the same. \
                     --restate does them again; to keep both results, give each set of values a pipeline of its own"
                ));
                break;
            }
        }
        Ok(())
    }
}
