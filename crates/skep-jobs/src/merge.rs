//! Keeping the newest row for each key. The incoming rows are staged, then the partitions they touch are rewritten.

use itertools::Itertools;
use skep_config::Tolerance;
use skep_engine::{Destination, Relation, Session, Staged, Tables, Written, resolve_query};
use skep_error::{Error, Result};
use skep_hiveql::ast::{self, Statement};

use skep_types::{Column, Printer};
use skep_warehouse::{Location, Staging, Table};

use crate::columns::positions;
use crate::partitions::has_value;

pub(crate) struct Merge<'a> {
    pub(crate) session: &'a Session,
    pub(crate) table: &'a Table,
    /// Stands in for the table's rows, when it has no partitions. It is read once.
    pub(crate) held: Option<Relation>,
    pub(crate) key: &'a [String],
    /// The columns that tell which row is newer, if there are any.
    pub(crate) cursor: &'a [String],
    /// The source has one row for each key, so the row that it gives is the newest.
    pub(crate) source_is_current: bool,
    /// Writes one file, in the order of the keys as text.
    pub(crate) in_key_order: bool,
}

/// The table's rows and the incoming ones, under the names `held` and `incoming`. Both have the columns `c0`, `c1`
/// and so on, so that no name of the user's goes into SQL. `held` also has the static partition keys, last.
struct Sides<'a> {
    session: &'a Session,
    held: &'a Table,
    held_rows: Option<&'a Relation>,
    incoming: Table,
    /// Those of `incoming`. The staging folder may also hold another table's, or another attempt's.
    files: Vec<Location>,
    columns: Vec<Column>,
}

/// Where the incoming rows are staged first: in files of the table's format that also hold the dynamic keys.
pub(crate) fn waiting_room(table: &Table, key: &[String], destination: &Destination) -> Result<Destination> {
    let incoming = unpartitioned(table, destination);
    positions("--merge-key", key, &incoming.layout.columns)?;
    let (format, columns) = (incoming.format()?, incoming.layout.columns);
    Ok(Destination { columns, format, partition: Vec::new(), buckets: None, ..destination.clone() })
}

fn unpartitioned(table: &Table, destination: &Destination) -> Table {
    let mut flat = Table { partition_keys: Vec::new(), ..table.clone() };
    flat.layout.columns.extend(destination.dynamic_keys().cloned());
    flat
}

impl Merge<'_> {
    /// `waiting` was staged for the [`waiting_room`]. Rows merge across dynamic partitions, but never with those under
    /// other static values, such as an earlier day's.
    pub(crate) fn stage(&self, waiting: Staged, destination: Destination, staging: &Staging) -> Result<Staged> {
        let (session, table, Staged { written, files }) = (self.session, self.table, waiting);
        if written.rows == 0 {
            return Ok(Staged { written, files: Default::default() });
        }
        let incoming = unpartitioned(table, &destination);
        let width = incoming.layout.columns.len();
        let key = positions("--merge-key", self.key, &incoming.layout.columns)?;

        let fixed = destination.partition.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))).collect_vec();
        let columns = incoming.layout.columns.iter().chain(fixed.iter().map(|(key, _)| *key)).cloned().collect();
        let files = files.values().flatten().map(|file| file.source().clone()).collect();
        let sides = Sides { session, held: table, held_rows: self.held.as_ref(), incoming, files, columns };
        let newness = self.newness(&sides.columns[..width]);
        self.check_keys(&sides, &key, newness.is_some())?;

        let (all, dynamic) = (list(0..width), table.layout.columns.len()..width);
        let scope =
            fixed.iter().zip(width..).map(|((key, value), position)| has_value(&format!("c{position}"), key, value));
        let mut old = format!("select {all} from held where {}", scope.chain(["true".to_owned()]).join(" and "));
        let mut emptied = Vec::new();
        if !dynamic.is_empty() {
            let on = key.iter().map(|position| format!("a.c{position} = b.c{position}")).join(" and ");
            let values = list(dynamic.clone());
            let touched = format!(
                "select {values} from ({old}) a left semi join incoming b on {on} union select {values} from incoming"
            );
            emptied = sides.rows(&touched, |printer, row| printer.text(row))?;
            // An empty string and NULL share a partition.
            let same = |it: usize| format!("nvl(string(a.c{it}), '') = nvl(string(b.c{it}), '')");
            old = format!(
                "select {all} from ({old}) a left semi join ({touched}) b on {}",
                dynamic.map(same).join(" and ")
            );
        }

        let mut order = newness.iter().cloned().chain(["is_new desc".to_owned()]).collect_vec();
        order.rotate_right(usize::from(self.source_is_current));
        // With nothing to tell which of two held rows is newer, both stay until a new row replaces them.
        let rank = if newness.is_some() { "row_number" } else { "rank" };
        let as_text = key.iter().map(|position| format!("string(c{position})")).join(", ");
        let sorting = if self.in_key_order { format!(" order by {as_text}") } else { String::new() };
        let merged = sides.query(&format!(
            "select {all} from (
                select *, {rank}() over (partition by {} order by {}) place
                from (select *, 0 is_new from ({old}) o union all select *, 1 from incoming) both_sides
            ) ranked where place = 1 or {}{sorting}",
            list(key.iter().copied()),
            order.join(", "),
            any_null(&key),
        ))?;
        // The ways out are for incoming rows. One that the table holds must never be changed or set aside.
        let destination = Destination { tolerance: Tolerance::default(), required: Vec::new(), ..destination };
        let mut staged = session.within_memory(|| session.stage(&merged, &destination, staging))?;
        for values in emptied {
            staged.files.entry(destination.partition_values(values.into_iter())).or_default();
        }
        staged.written = Written { partitions: staged.written.partitions, ..written };
        Ok(staged)
    }

    /// An ORDER BY that puts the newest row first: by the greatest cursor value that is not NULL.
    fn newness(&self, columns: &[Column]) -> Option<String> {
        let cursor = positions("", self.cursor, columns).ok().filter(|cursor| !cursor.is_empty())?;
        let greatest = |value: &dyn Fn(usize) -> String| {
            let any = cursor.iter().map(|&position| value(position)).join(", ");
            let each = cursor.iter().map(|&position| format!("coalesce({}, {any})", value(position))).join(", ");
            format!("greatest({each}, coalesce({any})) desc")
        };
        let as_held = greatest(&|position| format!("c{position}"));
        Some(match cursor.iter().all(|&position| columns[position].hive_type.is_text()) {
            true => format!("{}, {as_held}", greatest(&|position| format!("cast(c{position} as decimal(38,0))"))),
            false => as_held,
        })
    }

    fn check_keys(&self, sides: &Sides, key: &[usize], has_cursor: bool) -> Result<()> {
        let first = |rest: String| -> Result<Option<String>> {
            let sql = format!("select {} from incoming {rest} limit 1", list(key.iter().copied()));
            let named = |(value, &position): (&String, &usize)| format!("{} = {value}", sides.columns[position].name);
            let rows = sides.rows(&sql, |printer, row| printer.describe(row))?;
            Ok(rows.first().map(|row| row.iter().zip(key).map(named).join(" and ")))
        };
        if let Some(row) = first(format!("where {}", any_null(key)))? {
            return Err(Error::refused(format!("a row with {row} cannot be merged"))
                .hint("choose a --merge-key that is never NULL, or leave such rows out with --where"));
        }
        if !has_cursor
            && !self.source_is_current
            && let Some(row) = first(format!("group by {} having count(*) > 1", list(key.iter().copied())))?
        {
            return Err(Error::refused(format!("several rows have {row}, and nothing tells which is the newest"))
                .hint("add columns to --merge-key, or name the column that tells with --incremental"));
        }
        Ok(())
    }
}

impl Sides<'_> {
    fn query(&self, sql: &str) -> Result<Relation> {
        match skep_hiveql::parse_statement(sql)? {
            Statement::Query(query) => resolve_query(&query, self, &self.session.environment()?),
            _ => Err(Error::internal("a merge runs only queries")),
        }
    }

    fn rows<T>(&self, sql: &str, value: impl Fn(&Printer, usize) -> T) -> Result<Vec<Vec<T>>> {
        let mut rows = Vec::new();
        for batch in self.session.run(&self.query(sql)?)? {
            let batch = batch?;
            let printers: Vec<_> = batch.columns().iter().map(|array| Printer::new(array)).try_collect()?;
            rows.extend((0..batch.num_rows()).map(|row| printers.iter().map(|it| value(it, row)).collect()));
        }
        Ok(rows)
    }
}

impl Tables for Sides<'_> {
    fn relation(&self, name: &ast::TableName) -> Result<Relation> {
        let (scan, own) = match (name.table.name.as_str(), self.held_rows) {
            ("held", Some(rows)) => (rows.clone(), self.held.all_columns()),
            ("held", None) => (self.session.scan(self.held)?, self.held.all_columns()),
            _ => (self.session.scan_files(&self.incoming, &self.files)?, self.incoming.all_columns()),
        };
        let positions = self.columns.iter().filter_map(|column| own.iter().position(|it| it.name == column.name));
        let columns = positions.enumerate().map(|(place, position)| (format!("c{place}"), scan.column(position)));
        let columns = columns.collect();
        scan.project(columns)
    }
}

fn list(positions: impl Iterator<Item = usize>) -> String {
    positions.map(|position| format!("c{position}")).join(", ")
}

fn any_null(key: &[usize]) -> String {
    key.iter().map(|position| format!("c{position} is null")).join(" or ")
}
