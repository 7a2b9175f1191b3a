//! Log lines on stderr, in the form that scripts search.

use std::fmt::Display;

use chrono::Local;
use serde::{Deserialize, Serialize};

/// `logger` is the Java class that Sqoop's line names, such as `tool.ImportTool`.
pub(super) fn info(logger: &str, message: impl Display) {
    write("INFO", logger, message);
}

pub(super) fn warn(logger: &str, message: impl Display) {
    write("WARN", logger, message);
}

pub(super) fn error(logger: &str, message: impl Display) {
    write("ERROR", logger, message);
}

fn write(level: &str, logger: &str, message: impl Display) {
    skep_terminal::say(format_args!("{} {level} {logger}: {message}", Local::now().format("%y/%m/%d %H:%M:%S")));
}

/// Writes its lines at once. A copy that was sent to an executor keeps them, to be written when it is back.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Relay {
    #[serde(skip)]
    is_direct: bool,
    kept: Vec<[String; 3]>,
}

impl Relay {
    pub(super) fn new() -> Self {
        Self { is_direct: true, kept: Vec::new() }
    }

    pub(super) fn info(&mut self, logger: &str, message: impl Display) {
        self.add("INFO", logger, message);
    }

    pub(super) fn warn(&mut self, logger: &str, message: impl Display) {
        self.add("WARN", logger, message);
    }

    fn add(&mut self, level: &str, logger: &str, message: impl Display) {
        self.kept.push([level.to_owned(), logger.to_owned(), message.to_string()]);
        if self.is_direct {
            self.flush();
        }
    }

    pub(super) fn flush(&mut self) {
        self.kept.drain(..).for_each(|[level, logger, message]| write(&level, &logger, message));
    }
}
