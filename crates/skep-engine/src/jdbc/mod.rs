//! `USING jdbc`: a database's table or query as a temporary view.

mod filters;
mod reading;
mod scan;
mod values;

use std::num::NonZero;
use std::sync::Arc;

use skep_config::Connection;
use skep_databases::{Description, Source};
use skep_error::{Context, Error, Result};
use skep_functions::Zone;
use skep_hiveql::ast::{Property, Provider};

use self::scan::JdbcScan;
use crate::storage_clause::provider::flag;
use crate::{Relation, Session};

/// Options that say how Spark divides and sends its work, or makes a table. None changes a row.
const TUNING: [&str; 18] = [
    "driver",
    "partitioncolumn",
    "lowerbound",
    "upperbound",
    "fetchsize",
    "batchsize",
    "querytimeout",
    "isolationlevel",
    "truncate",
    "createtableoptions",
    "createtablecolumntypes",
    "tablecomment",
    "pushdownaggregate",
    "pushdownlimit",
    "pushdownoffset",
    "pushdowntablesample",
    "connectionprovider",
    "prefertimestampntz",
];
const REFUSED: [&str; 5] = ["customschema", "preparequery", "keytab", "principal", "refreshkrb5config"];

pub(crate) struct JdbcView {
    pub(crate) connection: Connection,
    pub(crate) relation: skep_databases::Relation,
    pub(crate) description: Description,
    source: Source,
    pushes_filters: bool,
    most_connections: Option<usize>,
}

pub(crate) fn is_named_by(provider: &Provider) -> bool {
    matches!(provider.name.name.as_str(), "jdbc" | "org.apache.spark.sql.jdbc")
}

/// What a view's OPTIONS ask for.
pub(crate) struct Options {
    connection: Connection,
    relation: skep_databases::Relation,
    pushes_filters: bool,
    most_connections: Option<usize>,
}

impl Options {
    /// Connects to nothing.
    pub(crate) fn read(provider: &Provider) -> Result<Self> {
        let option = |key: &str| provider.options.iter().rfind(|option| option.key == key);
        let url = option("url").ok_or_else(|| Error::invalid("a JDBC view needs the option url"))?;
        let mut connection = Connection::parse(&url.value).map_err(|error| error.at(url.span))?;
        let relation = match (option("dbtable"), option("query")) {
            (Some(table), None) => relation_of(table.value.trim()),
            (None, Some(query)) => skep_databases::Relation::Query(query.value.clone()),
            _ => return Err(Error::invalid("a JDBC view needs either the option dbtable or the option query")),
        };
        let (mut pushes_filters, mut most_connections) = (true, None);
        for option @ Property { key, value, span } in &provider.options {
            match (key.as_str(), &mut connection) {
                ("url" | "dbtable" | "query", _) => {}
                ("pushdownpredicate", _) => pushes_filters = flag(option)?,
                ("numpartitions", _) => {
                    let count = value.trim().parse::<usize>();
                    let count = count.map_err(|_| Error::invalid("numPartitions is a whole number").at(*span))?;
                    most_connections =
                        Some(count.clamp(1, std::thread::available_parallelism().map_or(1, NonZero::get)));
                }
                ("cascadetruncate", _) if !flag(option)? => {}
                (key, _) if TUNING.contains(&key) => {}
                ("sessioninitstatement", Connection::Server(server)) => server.session.push(value.clone()),
                (key, _) if REFUSED.contains(&key) || ["cascadetruncate", "sessioninitstatement"].contains(&key) => {
                    return Err(Error::unsupported(format!("the option {key} of jdbc is not supported")).at(*span));
                }
                // Spark hands the rest to the driver, as it does the parameters of the URL.
                (key, Connection::Server(server)) => server.set_parameter(key, value.clone()),
                (_, Connection::Sqlite(_)) => {}
            }
        }
        Ok(Self { connection, relation, pushes_filters, most_connections })
    }
}

impl JdbcView {
    /// Logs in and learns the columns, as Spark does.
    pub(crate) fn open(provider: &Provider) -> Result<Self> {
        let Options { connection, relation, pushes_filters, most_connections } = Options::read(provider)?;
        let source = Source::connect(&connection)?;
        let description =
            source.describe(&relation.clone().into()).context(|| format!("cannot read from {connection}"))?;
        Ok(Self { connection, relation, description, source, pushes_filters, most_connections })
    }

    /// However often a plan reads this, it sees one snapshot.
    pub(crate) fn relation(self: &Arc<Self>, name: &str, session: &Session, zone: Zone) -> Result<Relation> {
        let scan = JdbcScan::new(self, session, zone);
        let columns = scan.columns();
        Relation::scan(name, Arc::new(scan), &columns)
    }
}

/// `dbtable` is anything that can follow FROM. Only a table's name can be read in ranges, or written.
fn relation_of(dbtable: &str) -> skep_databases::Relation {
    let unquoted = |part: &'_ str| {
        let inside = ['`', '"'].iter().find_map(|&quote| part.strip_prefix(quote)?.strip_suffix(quote));
        let is_plain = part.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '$');
        inside.filter(|name| !name.contains(['`', '"'])).or(is_plain.then_some(part)).map(str::to_owned)
    };
    match dbtable.split('.').map(unquoted).collect::<Option<Vec<_>>>() {
        Some(parts) => skep_databases::Relation::Table(parts.join(".")),
        None => skep_databases::Relation::Query(format!("SELECT * FROM {dbtable}")),
    }
}
