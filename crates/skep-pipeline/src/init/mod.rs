//! A first pipeline for a database: one that keeps a copy of its tables.

mod cursor;
mod names;
mod text;

use std::collections::HashSet;
use std::path::{self, Path};

use itertools::Itertools;
use skep_config::{Connection, names_a_secret, without_passwords};
use skep_databases::{Relation, Source};
use skep_error::{Context, Error, Result};

use self::cursor::Method;

/// Below this many rows, a full copy costs no more than a merge, and it also sees deletions.
const SMALL_ROWS: u64 = 10_000;
/// The environment variable from which the written pipeline takes the password.
pub const PASSWORD_VARIABLE: &str = "SKEP_PASSWORD";

pub struct Request<'a> {
    pub connection: &'a Connection,
    pub address: Address<'a>,
    /// None is all of them.
    pub tables: &'a [String],
    /// The warehouse's database.
    pub into: Option<&'a str>,
}

/// How the user named the connection.
#[derive(Clone, Copy)]
pub enum Address<'a> {
    Url(&'a str),
    Configured(&'a str),
}

pub struct Draft {
    pub text: String,
    /// A name for the file.
    pub file_name: String,
    pub into: String,
    pub tables: usize,
    /// The source tables that are read by a cursor.
    pub incremental: Vec<String>,
    /// Whether it needs [`PASSWORD_VARIABLE`].
    pub needs_password: bool,
}

struct Table {
    source: String,
    /// Its name in the warehouse.
    target: String,
    comment: Option<String>,
    rows: Option<u64>,
    method: Method,
}

pub fn draft(request: &Request) -> Result<Draft> {
    let connection = request.connection;
    let label = plain_name(&connection.database_name());
    // Each source gets a database of its own, so that its tables never replace another's of the same names.
    let into = request.into.map_or_else(|| Ok(format!("ods_{label}")), database_name)?;
    let source = Source::connect(connection)?;
    let names = match request.tables {
        [] => source.tables()?,
        named => named.iter().unique().cloned().collect(),
    };
    if names.is_empty() {
        return Err(Error::not_found(format!("{connection} has no tables")).hint("check the database in the URL"));
    }
    let tables = names.iter().zip(targets(&names)).map(|(name, target)| {
        survey(&source, connection, name, target).context(|| format!("cannot write a step for {name}"))
    });
    let tables = tables.collect::<Result<Vec<_>>>()?;

    let has_password = matches!(connection, Connection::Server(server) if server.password.is_some());
    let (name, url) = match (request.address, connection) {
        (Address::Configured(name), _) => (name, None),
        (Address::Url(_), Connection::Sqlite(path)) => (&*label, Some(sqlite_url(path)?)),
        (Address::Url(url), _) => (&*label, Some(server_url(url, has_password))),
    };
    let needs_password = has_password && url.is_some();
    let head = text::Head { label: &label, connection: name, url: url.as_deref(), needs_password, into: &into };
    let merged = tables.iter().filter(|table| matches!(table.method, Method::Merge { .. }));
    Ok(Draft {
        text: text::pipeline(&head, &tables),
        file_name: format!("{label}.toml"),
        tables: tables.len(),
        incremental: merged.map(|table| table.source.clone()).collect(),
        needs_password,
        into,
    })
}

fn survey(source: &Source, connection: &Connection, name: &str, target: String) -> Result<Table> {
    let relation = Relation::Table(name.to_owned());
    let description = source.describe(&relation.clone().into())?;
    let method = match description.estimated_rows {
        Some(rows) if rows < SMALL_ROWS => Method::Small,
        _ => cursor::choose(source, connection, &relation, &description)?,
    };
    Ok(Table {
        source: name.to_owned(),
        target,
        comment: description.comment,
        rows: description.estimated_rows,
        method,
    })
}

fn database_name(into: &str) -> Result<String> {
    let name = skep_hiveql::parse_table_name(into).ok().filter(|name| name.database.is_none());
    name.map(|name| name.table.name).ok_or_else(|| {
        Error::usage(format!("`{into}` is not the name of a database")).hint("write one word, as in --into ods")
    })
}

/// Letters of any script, digits and `_`, which need no quotes in a query and mean nothing in a path.
fn plain_name(name: &str) -> String {
    let lower = name.to_lowercase();
    let plain = lower.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty()).join("_");
    if plain.is_empty() { "unnamed".to_owned() } else { plain }
}

/// A different plain name for each table. One that is plain already keeps it.
fn targets(names: &[String]) -> Vec<String> {
    let (mut taken, mut targets) = (HashSet::new(), vec![String::new(); names.len()]);
    for (place, name) in names.iter().enumerate().sorted_by_key(|(_, name)| plain_name(name) != **name) {
        let plain = plain_name(name);
        let mut candidates =
            std::iter::once(plain.clone()).chain((2_usize..).map(|number| format!("{plain}_{number}")));
        targets[place] = candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default();
    }
    targets
}

/// The pipeline may be run from any folder.
fn sqlite_url(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    let text = path.to_str().ok_or_else(|| Error::invalid(format!("the path {} is not UTF-8", path.display())))?;
    Ok(text::literal(&format!("sqlite://{text}")))
}

fn server_url(url: &str, has_password: bool) -> String {
    let url = text::literal(&without_passwords(url.trim()));
    let (place, query) = url.split_once('?').unwrap_or((&url, ""));
    let is_plain = |pair: &&str| pair.split_once('=').is_some_and(|(key, _)| !names_a_secret(key));
    let mut parameters: Vec<_> = query.split('&').filter(is_plain).map(|pair| pair.trim().to_owned()).collect();
    let password = format!("${{env:{PASSWORD_VARIABLE}}}");
    let place = match place.rsplit_once('@') {
        Some((user, host)) if has_password => format!("{user}:{password}@{host}"),
        _ => {
            parameters.extend(has_password.then(|| format!("password={password}")));
            place.to_owned()
        }
    };
    if parameters.is_empty() { place } else { format!("{place}?{}", parameters.join("&")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_stands_for_the_password_wherever_it_was() {
        for (url, written) in [
            ("mysql://etl:p@ss/w?rd@127.0.0.1/shop", "mysql://etl:${env:SKEP_PASSWORD}@127.0.0.1/shop"),
            ("postgres://etl@127.0.0.1/a?pwd=x&b=1", "postgres://etl:${env:SKEP_PASSWORD}@127.0.0.1/a?b=1"),
            (
                "jdbc:mysql://127.0.0.1/shop?password=a@b&user=etl",
                "jdbc:mysql://127.0.0.1/shop?user=etl&password=${env:SKEP_PASSWORD}",
            ),
        ] {
            assert_eq!(server_url(url, true), written);
        }
        assert_eq!(server_url("mysql://etl@127.0.0.1/${x}", false), "mysql://etl@127.0.0.1/$${x}");
    }

    #[test]
    fn no_two_tables_share_a_target() {
        let names = ["A b", "a.b", "a_b", "a_b_2", "订单", "../", "Users"].map(String::from);
        assert_eq!(targets(&names), ["a_b_3", "a_b_4", "a_b", "a_b_2", "订单", "unnamed", "users"]);
    }
}
