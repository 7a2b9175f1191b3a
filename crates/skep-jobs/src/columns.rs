//! Finding columns by name, and putting them in a target's order.

use itertools::Itertools;
use skep_engine::Relation;
use skep_error::{Error, Result};
use skep_functions::Typed;
use skep_types::Column;

/// Names, each with the position of the column that it takes. `None` is NULL.
pub(crate) type Arrangement = Vec<(String, Option<usize>)>;

pub(crate) fn arrange(rows: Relation, arrangement: &Arrangement) -> Result<Relation> {
    let value = |position: Option<usize>| position.map_or_else(Typed::null, |position| rows.column(position));
    let columns = arrangement.iter().map(|(name, position)| (name.clone(), value(*position))).collect();
    rows.project(columns)
}

/// The positions of named columns. `flag` is where the names were given.
pub(crate) fn positions(flag: &str, names: &[String], columns: &[Column]) -> Result<Vec<usize>> {
    let position = |name: &String| {
        columns.iter().position(|column| column.is_named(name)).ok_or_else(|| {
            Error::not_found(format!("{flag} names `{name}`, which is not among the columns imported"))
                .suggest(name, columns.iter().map(|column| &column.name))
        })
    };
    Ok(names.iter().map(position).collect::<Result<Vec<_>>>()?.into_iter().unique().collect())
}
