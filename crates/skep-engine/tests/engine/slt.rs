//! Runs the sqllogictest files in `sql/`, each on an empty warehouse. `SKEP_SLT=joins` runs only `joins.slt`.
//! Those named `spark_...` run in Spark's dialect.
//!
//! An empty string is shown as `(empty)`. An error is shown as `message @ the marked text @ each hint`.

use std::path::Path;
use std::{env, fs, io};

use itertools::Itertools;
use skep_engine::Dialect;
use skep_error::Error;
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner, parse_file};

use crate::support::Engine;

impl DB for Engine {
    type Error = io::Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> io::Result<DBOutput<DefaultColumnType>> {
        let Some(mut rows) = Engine::run(self, sql).map_err(|error| io::Error::other(shown(&error)))? else {
            return Ok(DBOutput::StatementComplete(0));
        };
        rows.iter_mut().flatten().filter(|value| value.is_empty()).for_each(|value| value.push_str("(empty)"));
        Ok(DBOutput::Rows { types: vec![DefaultColumnType::Any; rows.first().map_or(0, Vec::len)], rows })
    }
}

fn shown(error: &Error) -> String {
    let marked = error.span().zip(error.excerpt()).map(|(span, excerpt)| excerpt.text[span.start..span.end].to_owned());
    [error.to_string()].iter().chain(&marked).chain(error.hints()).join(" @ ")
}

fn failures_in(file: &Path, config: &str) -> Vec<String> {
    let is_spark = file.file_name().unwrap().to_string_lossy().starts_with("spark_");
    let dialect = if is_spark { Dialect::Spark } else { Dialect::Hive };
    let mut runner = Runner::new(|| async { Ok(Engine::configured(config).with_dialect(dialect)) });
    let failures = parse_file(file).unwrap().into_iter().filter_map(|record| runner.run(record).err());
    failures.map(|failure| failure.display(false).to_string()).collect()
}

/// The tests of skep-cluster call this too.
pub(crate) fn check_files(config: &str) {
    let only = env::var_os("SKEP_SLT");
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../skep-engine/tests/engine/sql")).unwrap();
    let files =
        files.map(|entry| entry.unwrap().path()).filter(|file| file.extension().is_some_and(|end| end == "slt"));
    let files = files.filter(|file| only.is_none() || file.file_stem() == only.as_deref()).sorted().collect_vec();
    assert!(!files.is_empty());
    let failures = files.iter().flat_map(|file| failures_in(file, config)).collect_vec();
    assert!(failures.is_empty(), "{} records failed:\n\n{}", failures.len(), failures.join("\n"));
}
