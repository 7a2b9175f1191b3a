//! A database that a job has looked at, and that may be read by another process.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use skep_config::{Connection, ExposedConnection};
use skep_databases::{Description, Selection, Snapshot, Source};
use skep_engine::remote::machine_name;
use skep_error::{Error, Result};

/// It serializes with its password, so only an errand may hold it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Described {
    #[serde(with = "ExposedConnection")]
    pub(crate) connection: Connection,
    by_position: bool,
    /// As the job has planned for them.
    selections: Vec<(Selection, Description)>,
    machine: String,
    /// Only the process that described them has it.
    #[serde(skip)]
    source: Option<Source>,
}

impl Described {
    pub(crate) fn new(source: Source, selections: impl IntoIterator<Item = (Selection, Description)>) -> Self {
        let mut connection = source.connection().clone();
        if let Connection::Server(server) = &mut connection {
            server.anchor_files();
        }
        Self {
            connection,
            by_position: source.is_by_position(),
            selections: selections.into_iter().collect(),
            machine: machine_name(),
            source: Some(source),
        }
    }

    pub(crate) fn is_only_here(&self) -> bool {
        matches!(self.connection, Connection::Sqlite(_))
    }

    pub(crate) fn snapshot(mut self, jobs: Option<usize>) -> Result<(Snapshot, Vec<Selection>)> {
        let source = self.source.take().map_or_else(|| self.connect_again(), Ok)?;
        let selections: Vec<_> = self.selections.into_iter().map(|(selection, _)| selection).collect();
        Ok((source.snapshot(&selections, jobs)?, selections))
    }

    fn connect_again(&self) -> Result<Source> {
        let (connection, here) = (&self.connection, machine_name());
        if is_loopback(connection) && here != self.machine {
            return Err(Error::refused(format!("on the executor {here}, {connection} would be another server"))
                .hint(format!("write the URL with a host that every executor reaches, such as {}", self.machine)));
        }
        let source =
            Source::connect(connection).map_err(|error| error.context(format_args!("on the executor {here}")))?;
        let source = if self.by_position { source.by_position() } else { source };
        for (selection, planned) in &self.selections {
            let now = source.describe(selection)?;
            if (&now.columns, &now.source_types, &now.key) != (&planned.columns, &planned.source_types, &planned.key) {
                return Err(Error::passing(format!(
                    "{} changed while the job waited for an executor",
                    name(selection)
                ))
                .hint("run the command again"));
            }
        }
        Ok(source)
    }
}

fn name(selection: &Selection) -> String {
    match &selection.relation {
        skep_databases::Relation::Table(table) | skep_databases::Relation::Expressions { table, .. } => {
            format!("the definition of {table}")
        }
        skep_databases::Relation::Query(_) => "the columns of the query".to_owned(),
    }
}

fn is_loopback(connection: &Connection) -> bool {
    let Connection::Server(server) = connection else { return false };
    server.host.eq_ignore_ascii_case("localhost")
        || server.host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_machine_does_not_take_its_own_server_for_the_submitters() {
        let described = Described {
            connection: Connection::parse("mysql://etl:hunter2@localhost:0/shop").unwrap(),
            by_position: false,
            selections: Vec::new(),
            machine: "the-gateway".to_owned(),
            source: None,
        };
        let error = described.snapshot(None).err().unwrap();
        assert!(error.to_string().ends_with("mysql://etl@localhost:0/shop would be another server"), "{error}");
        assert!(error.hints()[0].ends_with("such as the-gateway"));
    }
}
