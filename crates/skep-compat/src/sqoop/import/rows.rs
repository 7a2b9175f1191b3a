//! The rows that an import reads.

use std::thread::available_parallelism;

use serde::{Deserialize, Serialize};

use skep_databases::{Description, Relation, Selection, quote_name};
use skep_error::{Context, Error, Result};
use skep_jobs::transfer::Snapshots;
use skep_types::Printer;

use crate::databases::is_mysql;
use crate::sqoop::line::{Arguments, Flag};

const DEFAULT_MAPPERS: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::sqoop) struct Rows {
    pub(in crate::sqoop) selection: Selection,
    /// The most connections. The source splits a table by its own key, so `--split-by` plays no part in that.
    pub(super) readers: Option<usize>,
    split_by: Option<String>,
    boundary_query: Option<String>,
}

impl Rows {
    pub(in crate::sqoop) fn read(arguments: &Arguments) -> Result<Self> {
        arguments.exclude(Flag::Table, &[Flag::Query])?;
        let (relation, condition) = match (arguments.value(Flag::Table), arguments.value(Flag::Query)) {
            (Some(table), _) => (Relation::Table(table.to_owned()), arguments.value(Flag::Where)),
            (_, Some(query)) => (Relation::Query(whole_query(query)?), None),
            _ => return Err(Error::usage("--table or --query is required for import")),
        };
        let columns = arguments.has(Flag::Columns).then(|| arguments.list(Flag::Columns));
        let condition = condition.filter(|condition| !condition.trim().is_empty()).map(str::to_owned);
        Ok(Self {
            selection: Selection { relation, columns, condition },
            readers: readers(arguments)?,
            split_by: arguments.value(Flag::SplitBy).map(str::to_owned),
            boundary_query: arguments.value(Flag::BoundaryQuery).map(whole_query).transpose()?,
        })
    }

    pub(super) fn name(&self) -> &str {
        if let Relation::Table(name) = &self.selection.relation { name } else { "the query" }
    }

    /// The condition that keeps the rows within the bounds of `--boundary-query`, and those that have no key.
    pub(super) fn boundary(&self, snapshots: &Snapshots, whole: &Description) -> Result<Option<String>> {
        let connection = snapshots.connection();
        let Some(query) = &self.boundary_query else { return Ok(None) };
        let place = match (&self.split_by, whole.key.first()) {
            (Some(name), _) => find_column(whole, Flag::SplitBy, name)?,
            (None, Some(first)) => *first,
            (None, None) => {
                return Err(Error::usage("--boundary-query needs --split-by where there is no primary key"));
            }
        };
        let batches = snapshots.query(query).context(|| "cannot run --boundary-query")?;
        let bounds = batches.iter().find(|batch| batch.num_rows() > 0).map(|batch| batch.columns());
        let Some([low, high, ..]) = bounds else {
            return Err(Error::invalid("--boundary-query must give one row with the lowest and the highest value"));
        };
        let bound = |array| -> Result<String> {
            let text = Printer::new(array)?.text(0);
            Ok(match text {
                Some(number) if array.data_type().is_numeric() => number,
                Some(text) if is_mysql(connection) => format!("'{}'", text.replace('\'', "''").replace('\\', r"\\")),
                Some(text) => format!("'{}'", text.replace('\'', "''")),
                None => "NULL".to_owned(),
            })
        };
        let column = quote_name(connection, &whole.columns[place].name);
        Ok(Some(format!("{column} BETWEEN {} AND {} OR {column} IS NULL", bound(&**low)?, bound(&**high)?)))
    }
}

/// Sqoop runs a query once for each range, so that a LIMIT or an aggregate acts on each. Here it runs once.
fn whole_query(query: &str) -> Result<String> {
    let last_word = query.trim_end_matches([';', ' ', '\n']).split_whitespace().next_back().unwrap_or_default();
    if ["where", "and"].iter().any(|word| last_word.eq_ignore_ascii_case(word)) {
        return Err(Error::usage(format!("the query ends in {last_word}: the shell has removed $CONDITIONS"))
            .hint(r"inside double quotes, write \$CONDITIONS"));
    }
    Ok(query.replace(r"\$CONDITIONS", "$CONDITIONS").replace("$CONDITIONS", "(1 = 1)"))
}

fn readers(arguments: &Arguments) -> Result<Option<usize>> {
    let parse =
        |text: &str| text.trim().parse::<i32>().map_err(|_| Error::usage(format!("-m takes a number, not `{text}`")));
    let named = arguments.value(Flag::NumMappers).map(parse).transpose()?;
    let named = named.and_then(|count| usize::try_from(count).ok()).filter(|count| *count > 0);
    // With no number, the source goes by the cores and the size of the table.
    let has_more_cores = available_parallelism().is_ok_and(|cores| cores.get() > DEFAULT_MAPPERS);
    Ok(named.or(has_more_cores.then_some(DEFAULT_MAPPERS)))
}

/// The place of the column that a flag names, perhaps with quotes or with the alias of a query's table.
pub(super) fn find_column(description: &Description, flag: Flag, name: &str) -> Result<usize> {
    let place = |name: &str| description.columns.iter().position(|it| it.is_named(name.trim_matches(['`', '"', ' '])));
    place(name).or_else(|| place(name.rsplit('.').next()?)).ok_or_else(|| {
        Error::not_found(format!("{flag} names `{name}`, which is not among the columns"))
            .suggest(name, description.columns.iter().map(|column| &column.name))
    })
}
