//! The parameters of mysqlreader, postgresqlreader and their writers.

use itertools::Itertools;
use skep_config::{Connection, Secret, Vendor};
use skep_databases::Relation;
use skep_error::{Error, Result};

use super::keys::{Field, Object};
use crate::databases::unquoted;

const MAX_TABLES: usize = 10_000;

pub(crate) struct DatabaseReader {
    pub(crate) shards: Vec<Shard>,
    /// Names or SQL. `None` is all of them.
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) condition: Option<String>,
    pub(crate) session: Vec<String>,
    /// Whether DataX would read with several channels. The ranges here are always those of the table's own key.
    pub(crate) is_split: bool,
}

/// One entry of `connection`.
pub(crate) struct Shard {
    /// The first that answers is used. Never empty.
    pub(crate) alternatives: Vec<Connection>,
    /// A table is as the job spells it, with any quotes.
    pub(crate) relations: Vec<Relation>,
}

pub(crate) struct DatabaseWriter {
    /// Never empty. The names are as the job spells them, with any quotes.
    pub(crate) tables: Vec<(Connection, String)>,
    /// `None` is all of them.
    pub(crate) columns: Option<Vec<String>>,
    pub(crate) verb: Verb,
    pub(crate) before: Vec<String>,
    pub(crate) after: Vec<String>,
    pub(crate) session: Vec<String>,
    pub(crate) empty_is_null: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Insert,
    InsertIgnore,
    Replace,
    Update,
}

impl DatabaseReader {
    pub(super) fn read(field: Field, vendor: Vendor) -> Result<Self> {
        let parameters = field.object(
            &["connection", "column", "where", "session", "mandatoryEncoding"],
            &["username", "password", "splitPk", "splitFactor", "fetchSize"],
        )?;
        if let Some(encoding) = parameters.get("mandatoryEncoding")
            && !super::layout::is_utf8(encoding.text()?)
        {
            return Err(encoding
                .unsupported("a `mandatoryEncoding` other than UTF-8")
                .hint("convert each column in the job instead: CONVERT(CAST(name AS BINARY) USING gbk)"));
        }
        let shards = parameters.each("connection", |entry| {
            let entry = entry.object(&["jdbcUrl", "table", "querySql"], &[])?;
            let queries = entry.each("querySql", |sql| Ok(Relation::Query(sql.sql()?.to_owned())))?;
            let relations = match (entry.get("table"), queries.is_empty()) {
                (Some(table), false) => return Err(table.error("and `querySql` exclude each other")),
                (None, false) => queries,
                (_, true) => tables(&entry)?.into_iter().map(Relation::Table).collect(),
            };
            Ok(Shard { alternatives: connections(&entry, &parameters, vendor)?, relations })
        })?;
        let mut are_tables =
            shards.iter().flat_map(|shard| &shard.relations).map(|it| matches!(it, Relation::Table(_)));
        let (columns, condition) = match are_tables.all_equal_value() {
            Ok(true) => (columns(&parameters)?, parameters.read("where", Field::sql)?.filter(|sql| !sql.is_empty())),
            Ok(false) => {
                if let Some(condition) = parameters.get("where") {
                    condition.remark("`where` is ignored beside `querySql`");
                }
                (None, None)
            }
            Err(_) if shards.is_empty() => return Err(parameters.missing("connection")),
            Err(_) => return Err(field.error("has `table` in one connection and `querySql` in another")),
        };
        let is_split = parameters.get("splitPk").is_some() || shards.iter().flat_map(|it| &it.relations).count() > 1;
        Ok(Self {
            is_split,
            shards,
            columns,
            condition: condition.map(str::to_owned),
            session: statements(&parameters, "session")?,
        })
    }
}

impl DatabaseWriter {
    pub(super) fn read(field: Field, vendor: Vendor) -> Result<Self> {
        let parameters = field.object(
            &["connection", "column", "writeMode", "preSql", "postSql", "session", "emptyAsNull"],
            &["username", "password", "batchSize", "batchByteSize"],
        )?;
        let tables = parameters.each("connection", |entry| {
            let entry = entry.object(&["jdbcUrl", "table"], &[])?;
            let Ok(connection) = connections(&entry, &parameters, vendor)?.into_iter().exactly_one() else {
                return Err(entry.need("jdbcUrl")?.error("of a writer must be one URL"));
            };
            Ok(tables(&entry)?.into_iter().map(|table| (connection.clone(), table)).collect_vec())
        })?;
        if tables.is_empty() {
            return Err(parameters.missing("connection"));
        }
        let names = |columns: Vec<String>| columns.iter().flat_map(|list| list.split(',')).map(unquoted).collect();
        Ok(Self {
            tables: tables.concat(),
            columns: columns(&parameters)?.map(names),
            verb: parameters.read("writeMode", Verb::read)?.unwrap_or(Verb::Insert),
            before: statements(&parameters, "preSql")?,
            after: statements(&parameters, "postSql")?,
            session: statements(&parameters, "session")?,
            empty_is_null: parameters.read("emptyAsNull", Field::flag)?.unwrap_or(true),
        })
    }
}

impl Verb {
    fn read(field: Field) -> Result<Self> {
        let words = field.name()?.to_lowercase().split_whitespace().join(" ");
        match words.as_str() {
            "insert ignore" => Ok(Self::InsertIgnore),
            // The key that may follow, as in `update(id)`, is the table's own.
            _ if words.starts_with("update") => Ok(Self::Update),
            _ => field.choice(&[
                ("insert", Self::Insert),
                ("insert ignore", Self::InsertIgnore),
                ("replace", Self::Replace),
                ("update", Self::Update),
            ]),
        }
    }
}

fn connections(entry: &Object, parameters: &Object, vendor: Vendor) -> Result<Vec<Connection>> {
    let user = parameters.read("username", Field::name)?;
    let password = parameters.raw("password").map(Field::password).transpose()?;
    let connection = |url: Field| match Connection::parse(url.text()?).map_err(|error| url.place(error))? {
        Connection::Server(mut server) if server.vendor == vendor => {
            server.user = user.map(str::to_owned).or(server.user);
            server.password = password.filter(|password| !password.is_empty()).map(Secret::new).or(server.password);
            Ok(Connection::Server(server))
        }
        _ => Err(url.error("is of another kind of database than the plugin")),
    };
    entry.need("jdbcUrl")?;
    entry.each("jdbcUrl", connection)
}

fn columns(parameters: &Object) -> Result<Option<Vec<String>>> {
    parameters.need("column")?;
    Ok(Some(parameters.each("column", |column| column.sql().map(str::to_owned))?).filter(|columns| columns != &["*"]))
}

fn statements(parameters: &Object, key: &str) -> Result<Vec<String>> {
    let statements = parameters.each(key, Field::sql)?;
    Ok(statements.into_iter().filter(|sql| !sql.is_empty()).map(str::to_owned).collect())
}

fn tables(entry: &Object) -> Result<Vec<String>> {
    let (field, mut tables) = (entry.need("table")?, Vec::new());
    for list in entry.each("table", Field::sql)? {
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            tables.extend(expand(name).take(MAX_TABLES + 1));
            if tables.len() > MAX_TABLES {
                return Err(field.place(Error::invalid(format!("`table` names over {MAX_TABLES} tables"))));
            }
        }
    }
    if tables.is_empty() { Err(entry.missing("table")) } else { Ok(tables) }
}

/// `t_[08-10]` is `t_08`, `t_09` and `t_10`.
fn expand(name: &str) -> impl Iterator<Item = String> {
    let range = || {
        let (stem, rest) = name.split_once('[')?;
        let (range, end) = rest.split_once(']')?;
        let (first, last) = range.split_once('-')?;
        let mut bounds = [(first.parse::<u64>().ok()?, first), (last.parse().ok()?, last)];
        bounds.sort_unstable();
        let width = if bounds[0].1.starts_with('0') { bounds[0].1.len() } else { 0 };
        Some((bounds[0].0..=bounds[1].0).map(move |number| format!("{stem}{number:0width$}{end}")))
    };
    let range = range();
    range.is_none().then(|| name.to_owned()).into_iter().chain(range.into_iter().flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_padding() {
        let names = |name| expand(name).join(" ");
        assert_eq!(names("t_[08-10]_x"), "t_08_x t_09_x t_10_x");
        assert_eq!(names("t[10-9]"), "t9 t10");
        assert_eq!(names("t[a-b]"), "t[a-b]");
    }
}
