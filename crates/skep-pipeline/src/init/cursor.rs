//! How a large table is kept up to date. A full copy is never wrong, so a cursor needs evidence.

use skep_config::Connection;
use skep_databases::{Description, Relation, Selection, Source, quote_name};
use skep_error::Result;
use skep_types::{Column, HiveType, parse};

use super::names::{is_create_time, is_update_time};

/// The lengths of Unix times in seconds, milliseconds and microseconds, and of `yyyyMMddHHmmss`.
const TIME_DIGITS: [usize; 4] = [10, 13, 16, 14];

pub(super) enum Method {
    /// Copied whole, with the other small tables.
    Small,
    /// Copied whole. `serial` is a key that would do as a cursor if rows never changed, which no schema can tell.
    Whole { reason: String, serial: Option<String> },
    /// The first of `cursor` is the update time.
    Merge { cursor: Vec<String>, key: Vec<String>, is_stamped: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Time,
    Number,
    Text,
}

fn spelling(column: &Column) -> Option<Spelling> {
    match &column.hive_type {
        HiveType::Timestamp | HiveType::Date => Some(Spelling::Time),
        HiveType::Int | HiveType::BigInt | HiveType::Decimal(_, 0) => Some(Spelling::Number),
        other => other.is_text().then_some(Spelling::Text),
    }
}

pub(super) fn choose(
    source: &Source,
    connection: &Connection,
    relation: &Relation,
    description: &Description,
) -> Result<Method> {
    let key: Vec<_> = description.key.iter().map(|&place| &description.columns[place]).collect();
    let serial = match key[..] {
        [only] if spelling(only) == Some(Spelling::Number) => Some(only.name.clone()),
        _ => None,
    };
    if key.is_empty() {
        return Ok(Method::Whole { reason: "it has no key to merge on".to_owned(), serial });
    }
    let stamped = source.stamped_columns(relation)?;
    let is_stamped = |column: &Column| stamped.contains(&column.name);
    let times = || description.columns.iter().filter_map(|column| Some((column, spelling(column)?)));
    let by_name = times().filter(|(column, _)| is_update_time(&column.name) && !is_stamped(column));
    let mut doubt = None;
    for (update, spelling) in times().filter(|(column, _)| is_stamped(column)).chain(by_name) {
        let create = times().find(|&(column, own)| own == spelling && is_create_time(&column.name) && column != update);
        let cursor = [Some(update), create.map(|it| it.0)].into_iter().flatten().map(|it| it.name.clone()).collect();
        let candidate = Candidate { source, connection, relation, cursor, spelling, is_stamped: is_stamped(update) };
        match candidate.doubt()? {
            Some(reason) => doubt = doubt.or(Some(reason)),
            None => {
                let key = key.iter().map(|column| column.name.clone()).collect();
                return Ok(Method::Merge { cursor: candidate.cursor, key, is_stamped: candidate.is_stamped });
            }
        }
    }
    Ok(match doubt {
        Some(reason) => Method::Whole { reason, serial: None },
        None => Method::Whole { reason: "no column says when a row last changed".to_owned(), serial },
    })
}

struct Candidate<'a> {
    source: &'a Source,
    connection: &'a Connection,
    relation: &'a Relation,
    /// The update time, and perhaps the create time.
    cursor: Vec<String>,
    spelling: Spelling,
    is_stamped: bool,
}

impl Candidate<'_> {
    /// What the rows say against it.
    fn doubt(&self) -> Result<Option<String>> {
        let name = &self.cursor[0];
        let quoted: Vec<_> = self.cursor.iter().map(|name| quote_name(self.connection, name)).collect();
        if !self.is_stamped {
            let (is_kept, otherwise) = match &quoted[..] {
                [update, create] => (format!("{update} > {create}"), "is never later than the create time"),
                _ => (format!("{} IS NOT NULL", quoted[0]), "is never set"),
            };
            match self.any_row(&self.cursor, is_kept)? {
                None => return Ok(Some(format!("{name} {otherwise}, so it may not follow changes"))),
                Some(row) if !self.are_times(&row) => {
                    return Ok(Some(format!("the values of {} are not times of one kind", self.cursor.join(" and "))));
                }
                Some(_) => {}
            }
        }
        // A new row with 0 or 1970 there would lie below the cursor. One with only NULLs is always read.
        let early = if self.spelling == Spelling::Number { "100000000" } else { "'1980-01-01'" };
        let is_early = |column| format!("({column} IS NULL OR {column} < {early})");
        let all_early = quoted.iter().map(is_early).collect::<Vec<_>>().join(" AND ");
        for (column, quoted) in self.cursor.iter().zip(&quoted) {
            if self.any_row(std::slice::from_ref(column), format!("{all_early} AND {quoted} IS NOT NULL"))?.is_some() {
                return Ok(Some(format!("some rows have no real time in {}", self.cursor.join(" or "))));
            }
        }
        Ok(None)
    }

    fn any_row(&self, columns: &[String], condition: String) -> Result<Option<Vec<String>>> {
        let (relation, columns) = (self.relation.clone(), Some(columns.to_vec()));
        self.source.any_row(&Selection { relation, columns, condition: Some(condition) })
    }

    fn are_times(&self, row: &[String]) -> bool {
        match self.spelling {
            Spelling::Time => true,
            Spelling::Number => TIME_DIGITS.iter().any(|&digits| row.iter().all(|value| value.len() == digits)),
            Spelling::Text => {
                row.iter().all(|value| parse::timestamp(value.as_bytes()).and_then(parse::Parsed::if_exact).is_some())
            }
        }
    }
}
