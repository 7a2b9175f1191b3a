//! What a statement can learn of its surroundings.

use std::collections::HashSet;
use std::fs;
use std::sync::{Arc, OnceLock};

use datafusion::logical_expr::{Expr, lit};
use serde::{Deserialize, Serialize, Serializer, ser};
use skep_error::{Context, Error, Result};
use skep_types::HiveType;

use crate::Typed;
use crate::call::Call;
use crate::call::Parameter::Text;
use crate::kernel::{self, Maker};
use crate::registry::Builder::Scalar;
use crate::registry::Entry;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("current_database()", "The name of the database in use.",
        Scalar(|call| Ok(Typed::string(&call.env.current_database)))),
    ("current_user|logged_in_user()", "The name of the user.", Scalar(|call| Ok(Typed::string(&call.env.user)))),
    ("version()", "The version of Hive whose answers skep gives, and then skep's own.",
        Scalar(|_| Ok(Typed::string(concat!("3.1.3 skep-", env!("CARGO_PKG_VERSION")))))),
    ("in_file(text, path)", "Whether a string is a line of a local file.", Scalar(in_file)),
];

const MOST_FILE_BYTES: u64 = 256 << 20;

/// The path is constant, so that no table's contents can choose which file is read.
fn in_file(call: Call) -> Result<Typed> {
    if call.env.client.is_some() {
        return Err(
            Error::refused("a client cannot read the server's files").hint("put the lines in a table, and join")
        );
    }
    let path = match call.arg(1) {
        path if let Some(path) = path.constant_text() => path.to_owned(),
        path if path.constant().is_some() => return Typed::null_of(&HiveType::Boolean),
        _ => return Err(call.expected(1, "a constant string")),
    };
    is_line(call.coerce(0, Text)?.expr, Arc::new(LocalFile { path, lines: OnceLock::new() }))
}

pub(crate) fn is_line(text: Expr, file: Arc<LocalFile>) -> Result<Typed> {
    let args = vec![text, lit(&file.path)];
    Maker::InFile(Arc::clone(&file)).of([], None).making(|| {
        kernel::apply("in_file", args, HiveType::Boolean, move |batch| {
            let (lines, texts) = (file.lines()?, batch.text(0));
            batch.booleans(|row| Some(lines.contains(texts.at(row)?)))
        })
    })
}

/// A file that is read when it is first needed. Its lines are serialized too, since other machines do not have it.
#[derive(Debug, Deserialize)]
#[serde(from = "(String, HashSet<String>)")]
pub(crate) struct LocalFile {
    path: String,
    lines: OnceLock<Result<HashSet<String>>>,
}

impl LocalFile {
    fn lines(&self) -> Result<&HashSet<String>> {
        let lines = self.lines.get_or_init(|| lines_of(&self.path).context(|| format!("cannot read {}", self.path)));
        lines.as_ref().map_err(Error::clone)
    }
}

impl Serialize for LocalFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.path, self.lines().map_err(ser::Error::custom)?).serialize(serializer)
    }
}

impl From<(String, HashSet<String>)> for LocalFile {
    fn from((path, lines): (String, HashSet<String>)) -> Self {
        Self { path, lines: Ok(lines).into() }
    }
}

impl PartialEq for LocalFile {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

fn lines_of(path: &str) -> Result<HashSet<String>> {
    let file = fs::metadata(path).map_err(Error::invalid)?;
    if !file.is_file() || file.len() > MOST_FILE_BYTES {
        return Err(Error::invalid("it must be a plain file of at most 256 MB").hint("load it into a table, and join"));
    }
    let text = fs::read_to_string(path).map_err(Error::invalid)?;
    Ok(text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect())
}
