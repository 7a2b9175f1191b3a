//! Checks. All the short forms on a table are counted in one scan, and only a failure reads it again, for samples.

use itertools::Itertools;
use skep_engine::{Rows, Session};
use skep_error::{Error, Excerpt, Result};
use skep_hiveql::backticked;
use skep_jobs::verify::{Compared, Relation, Verify, verify};
use skep_jobs::words::{count, draw_table};
use skep_types::Printer;
use skep_warehouse::TableName;

use super::Done;
use crate::plan::{Check, CheckSource};

const SAMPLE_ROWS: usize = 5;
const SAMPLE_CHARACTERS: usize = 60;

pub(super) fn run(session: &mut Session, check: &Check) -> Result<Done> {
    let (rows, faults) = match (&check.query, &check.table) {
        (Some(query), _) => {
            let (rows, sample) = sample(session.query(query, Some("query"))?)?;
            (rows, Vec::from_iter((rows > 0).then(|| format!("the query found {}\n{sample}", count(rows, "bad row")))))
        }
        (None, Some(table)) => on_table(session, table, check)?,
        (None, None) => return Err(Error::usage("a check needs a `query` or a `table`")),
    };
    if faults.is_empty() { Ok(Done { rows, remarks: Vec::new() }) } else { Err(Error::refused(faults.join("\n"))) }
}

/// The number of rows, and what is wrong with them.
fn on_table(session: &mut Session, table: &str, check: &Check) -> Result<(u64, Vec<String>)> {
    let name = skep_hiveql::parse_table_name(table).map_err(|error| error.within(Excerpt::of_flag("table", table)))?;
    let table = session.table_name(&name);
    let condition = check.condition.as_deref().unwrap_or("true");
    skep_hiveql::parse_expression(condition).map_err(|error| error.within(Excerpt::of_flag("where", condition)))?;
    // The names and the condition have been expanded already.
    session.set_setting("hive.variable.substitute", "false")?;

    let (mut rows, mut faults) = (0, Vec::new());
    let is_bounded = check.min_rows.is_some() || check.max_rows.is_some();
    if is_bounded || !check.not_null.is_empty() || !check.unique.is_empty() {
        let from = format!("FROM {}.{} WHERE (\n{condition}\n)", backticked(&table.database), backticked(&table.table));
        (rows, faults) = apply_rules(session, &table, &from, check)?;
    }
    if let Some(CheckSource { connection, table: source, condition: source_condition }) = &check.source {
        let job = Verify {
            source: Compared::Database(connection.clone(), Relation::Table(source.clone())),
            against: table.clone(),
            key: Vec::new(),
            columns: Vec::new(),
            partition: Vec::new(),
            condition: source_condition.clone(),
            against_condition: Some(condition.to_owned()),
            tolerance: None,
            limit: SAMPLE_ROWS,
            jobs: None,
        };
        let verified = verify(session, &job)?;
        rows = verified.against_rows;
        if !verified.is_equal() {
            let lines = verified.lines(&job).join("\n");
            faults.push(format!("{table} differs from {source}: {}\n{lines}", verified.findings()));
        }
    }
    Ok((rows, faults))
}

fn apply_rules(session: &mut Session, table: &TableName, from: &str, check: &Check) -> Result<(u64, Vec<String>)> {
    let key = check.unique.iter().map(|name| backticked(name)).join(", ");
    // As in a database's unique index, a key that holds a NULL equals no other.
    let is_whole = check.unique.iter().map(|name| format!("{} IS NOT NULL", backticked(name))).join(" AND ");
    let present = check.not_null.iter().map(|name| format!("count({})", backticked(name)));
    let mut counts = ["count(*)".to_owned()].into_iter().chain(present).collect_vec();
    let sql = if key.is_empty() {
        format!("SELECT {} {from}", counts.join(", "))
    } else {
        counts.push(format!("if(count(*) > 1 AND {is_whole}, 1, 0)"));
        let inner = counts.iter().enumerate().map(|(place, it)| format!("{it} AS `#{place}`")).join(", ");
        let outer = (0..counts.len()).map(|place| format!("sum(`#{place}`)")).join(", ");
        format!("SELECT {outer} FROM (SELECT {inner} {from} GROUP BY {key}) by_key")
    };
    let (_, found) = first_rows(session.query(&sql, None)?)?;
    // The sum of no rows is NULL.
    let number = |place: usize| found.first().and_then(|row| row.get(place)?.parse::<u64>().ok()).unwrap_or(0);
    let (rows, mut faults) = (number(0), Vec::new());

    let has = format!("{table} has {}", count(rows, "row"));
    faults.extend(check.min_rows.filter(|&least| rows < least).map(|least| format!("{has}, and min_rows is {least}")));
    faults.extend(check.max_rows.filter(|&most| rows > most).map(|most| format!("{has}, and max_rows is {most}")));
    let mut show = |sql: String| Ok::<_, Error>(sample(session.query(&format!("{sql} LIMIT {SAMPLE_ROWS}"), None)?)?.1);
    let nulls = check.not_null.iter().enumerate().map(|(place, name)| (name, rows - number(place + 1)));
    let nulls = nulls.filter(|(_, nulls)| *nulls > 0).collect_vec();
    if !nulls.is_empty() {
        let is_bad = nulls.iter().map(|(name, _)| format!("{} IS NULL", backticked(name))).join(" OR ");
        let columns = nulls.iter().map(|(name, nulls)| format!("`{name}` in {}", count(*nulls, "row"))).join(", ");
        faults.push(format!("{table} has NULL for {columns}\n{}", show(format!("SELECT * {from} AND ({is_bad})"))?));
    }
    let repeated = if key.is_empty() { 0 } else { number(counts.len() - 1) };
    if repeated > 0 {
        let sql =
            format!("SELECT {key}, count(*) AS `(rows)` {from} AND {is_whole} GROUP BY {key} HAVING count(*) > 1");
        let values = count(repeated, "value");
        faults.push(format!("{table} repeats {values} of ({})\n{}", check.unique.join(", "), show(sql)?));
    }
    Ok((rows, faults))
}

/// How many rows there are, and a table of the first ones.
fn sample(rows: Rows) -> Result<(u64, String)> {
    let (names, is_numeric): (Vec<_>, Vec<_>) =
        rows.columns().iter().map(|column| (column.name.clone(), column.hive_type.is_numeric())).unzip();
    let (total, first) = first_rows(rows)?;
    Ok((total, draw_table(Some(&names), &is_numeric, first.into_iter())))
}

fn first_rows(rows: Rows) -> Result<(u64, Vec<Vec<String>>)> {
    let (mut total, mut first) = (0, Vec::new());
    for batch in rows {
        let batch = batch?;
        total += batch.num_rows() as u64;
        let columns = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        let wanted = (0..batch.num_rows()).take(SAMPLE_ROWS - first.len());
        first.extend(wanted.map(|row| columns.iter().map(|column| cell(column.text(row))).collect()));
    }
    Ok((total, first))
}

fn cell(value: Option<String>) -> String {
    let text = value.unwrap_or_else(|| "NULL".to_owned());
    match text.char_indices().nth(SAMPLE_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
