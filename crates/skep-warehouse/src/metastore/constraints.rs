//! Constraints, which the server keeps apart from their table, as one row for each column.

use std::collections::BTreeMap;

use skep_error::{Error, Result};
use skep_hiveql::{backticked, parse_reference};
use skep_thrift::{Argument, Value};

use super::layouts::names_text;
use super::{Metastore, wire};
use crate::stamps::new_id;
use crate::{Note, Rule, Table};

/// The property that holds those which the server would not take, as JSON. Hive 2 has only keys, and any version
/// refuses a name that another table uses, or a reference to columns that are no key.
pub(super) const UNSERVED: &str = "skep.constraints";
/// The server needs a name for each.
const UNNAMED: &str = "skep_unnamed_";
const CHECK: &str = "CHECK ";

type Constraint = (Option<String>, Note);

skep_thrift::structs! {
    struct Primary {
        1 database: String, 2 table: String, 3 column: String, 4 position: i32, 5 name: String,
        6 enabled: bool, 8 rely: bool, 9 catalog: Option<String>,
    }
    struct Foreign {
        1 parent_database: String, 2 parent_table: String, 3 parent_column: String,
        4 database: String, 5 table: String, 6 column: String, 7 position: i32, 10 name: String,
        12 enabled: bool, 14 rely: bool, 15 catalog: Option<String>,
    }
    struct Unique {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 column: String, 5 position: i32,
        6 name: String, 7 enabled: bool, 9 rely: bool,
    }
    struct NotNull {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 column: String,
        5 name: String, 6 enabled: bool, 8 rely: bool,
    }
    /// A default or a check.
    struct Expression {
        1 catalog: Option<String>, 2 database: String, 3 table: String, 4 column: Option<String>, 5 text: String,
        6 name: String, 7 enabled: bool, 9 rely: bool,
    }
    struct Primaries { 1 rows: Vec<Primary> }
    struct Foreigns { 1 rows: Vec<Foreign> }
    struct Uniques { 1 rows: Vec<Unique> }
    struct NotNulls { 1 rows: Vec<NotNull> }
    struct Expressions { 1 rows: Vec<Expression> }
    /// Each request is some of these names, in its own order.
    struct Names { 1 first: Option<String>, 2 second: Option<String>, 3 third: Option<String>, 4 fourth: Option<String> }
}

fn names(names: [Option<&String>; 4]) -> Names {
    let [first, second, third, fourth] = names.map(|name| name.cloned());
    Names { first, second, third, fourth, ..Default::default() }
}

fn key_note(kind: &str, columns: Vec<String>, reference: &str, rely: bool) -> Note {
    let clause = format!("{kind} ({}){reference} DISABLE NOVALIDATE{}", names_text(&columns), trust(rely));
    Note { columns, clause, rule: None }
}

fn rule_note(columns: Vec<String>, clause: &str, rule: Option<Rule>, enabled: bool, rely: bool) -> Note {
    let clause = format!("{clause}{}{}", if enabled { "" } else { " DISABLE" }, trust(rely));
    Note { columns, clause, rule: rule.map(|rule| if enabled { rule } else { Rule::Disabled }) }
}

fn trust(rely: bool) -> &'static str {
    if rely { " RELY" } else { "" }
}

/// The inverse of [`rule_note`]: the clause alone, whether it is enabled, and whether it is relied on.
fn split_clause(clause: &str) -> (&str, bool, bool) {
    let (clause, rely) =
        clause.strip_suffix(" RELY").map_or((clause.trim_end_matches(" NORELY"), false), |it| (it, true));
    let clause = clause.trim_end_matches(" NOVALIDATE");
    clause.strip_suffix(" DISABLE").map_or((clause, true, rely), |clause| (clause, false, rely))
}

/// The rows of each key, in the order of its columns.
fn keys<T>(mut rows: Vec<T>, place: impl Fn(&T) -> (String, i32)) -> BTreeMap<String, Vec<T>> {
    rows.sort_by_key(&place);
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|row| keys.entry(place(&row).0).or_default().push(row));
    keys
}

fn as_declared((name, note): &(String, Note)) -> Constraint {
    ((!name.starts_with(UNNAMED)).then(|| name.clone()), note.clone())
}

impl Metastore {
    fn rows<T: Value + Default>(&self, method: &str, request: &Names) -> Result<T> {
        Ok(self.client.call(method, &[request], &[2])?.unwrap_or_default())
    }

    fn served(&self, stored: &wire::Table) -> Result<Vec<(String, Note)>> {
        let (database, table, mut notes) = (Some(&stored.database), Some(&stored.name), Vec::new());
        let Primaries { rows, .. } = self.rows("get_primary_keys", &names([database, table, None, None]))?;
        for (name, rows) in keys(rows, |row| (row.name.clone(), row.position)) {
            notes.push((
                name,
                key_note("PRIMARY KEY", rows.iter().map(|it| it.column.clone()).collect(), "", rows[0].rely),
            ));
        }
        let Foreigns { rows, .. } = self.rows("get_foreign_keys", &names([None, None, database, table]))?;
        for (name, rows) in keys(rows, |row| (row.name.clone(), row.position)) {
            let (own, theirs): (_, Vec<_>) =
                rows.iter().map(|it| (it.column.clone(), it.parent_column.clone())).unzip();
            let parent = [&rows[0].parent_database, &rows[0].parent_table].map(|name| backticked(name)).join(".");
            let reference = format!(" REFERENCES {parent}({})", names_text(&theirs));
            notes.push((name, key_note("FOREIGN KEY", own, &reference, rows[0].rely)));
        }
        // Catalogs and the other kinds both came with Hive 3.
        let Some(catalog) = &stored.catalog else { return Ok(notes) };
        let request = names([Some(catalog), database, table, None]);
        let Uniques { rows, .. } = self.rows("get_unique_constraints", &request)?;
        for (name, rows) in keys(rows, |row| (row.name.clone(), row.position)) {
            notes.push((name, key_note("UNIQUE", rows.iter().map(|it| it.column.clone()).collect(), "", rows[0].rely)));
        }
        for row in self.rows::<NotNulls>("get_not_null_constraints", &request)?.rows {
            notes.push((row.name, rule_note(vec![row.column], "NOT NULL", Some(Rule::NotNull), row.enabled, row.rely)));
        }
        for row in self.rows::<Expressions>("get_default_constraints", &request)?.rows {
            let (clause, rule) = (format!("DEFAULT {}", row.text), Some(Rule::Default(row.text)));
            notes.push((row.name, rule_note(Vec::from_iter(row.column), &clause, rule, row.enabled, row.rely)));
        }
        for row in self.rows::<Expressions>("get_check_constraints", &request)?.rows {
            let clause = format!("{CHECK}({})", row.text);
            notes.push((row.name, rule_note(Vec::from_iter(row.column), &clause, None, row.enabled, row.rely)));
        }
        Ok(notes)
    }

    pub(super) fn read_constraints(&self, stored: &wire::Table) -> Result<Vec<Constraint>> {
        let unserved: Vec<_> =
            stored.get(UNSERVED).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        Ok(self.served(stored)?.iter().map(as_declared).chain(unserved).collect())
    }

    /// Hive would test each row, and skep cannot.
    pub(super) fn refuse_checks(&self, stored: &wire::Table) -> Result<()> {
        let Some(catalog) = &stored.catalog else { return Ok(()) };
        let request = names([Some(catalog), Some(&stored.database), Some(&stored.name), None]);
        match self.rows::<Expressions>("get_check_constraints", &request)?.rows.iter().find(|row| row.enabled) {
            Some(check) => Err(Error::unsupported(format!("skep cannot enforce its CHECK constraint {}", check.name))
                .hint("write to it with Hive, or drop the constraint")),
            None => Ok(()),
        }
    }

    /// Returns those that the server still has.
    fn drop_constraints(&self, stored: &wire::Table, wanted: &[Constraint]) -> Result<Vec<Constraint>> {
        let (kept, unwanted): (Vec<_>, Vec<_>) =
            self.served(stored)?.into_iter().partition(|served| wanted.contains(&as_declared(served)));
        unwanted.iter().try_for_each(|(name, _)| self.drop_constraint(stored, name))?;
        Ok(kept.iter().map(as_declared).collect())
    }

    pub(super) fn put_constraints(&self, table: &Table) -> Result<()> {
        let Some(stored) = self.stored_table(&table.name)? else { return Ok(()) };
        let (kept, mut unserved) = (self.drop_constraints(&stored, &table.notes.constraints)?, Vec::new());
        for constraint in table.notes.constraints.iter().filter(|constraint| !kept.contains(constraint)) {
            if !(self.add_constraint(&stored, constraint)? && self.survived(&stored, table, constraint)?) {
                unserved.push(constraint);
            }
        }
        let mut written = stored.clone();
        written.parameters.remove(UNSERVED);
        if !unserved.is_empty() {
            written.set(UNSERVED, serde_json::to_string(&unserved).map_err(Error::internal)?);
        }
        if written == stored { Ok(()) } else { self.client.alter_table(&table.name, written) }
    }

    /// Hive 2 and 3 hide other tables' foreign keys to a table whose columns change. Those that still fit are put back,
    /// except on Hive 2, which cannot say which they are.
    pub(super) fn keeping_references(&self, stored: &wire::Table, alter: impl FnOnce() -> Result<()>) -> Result<()> {
        if stored.catalog.is_none() {
            return alter();
        }
        let request = names([Some(&stored.database), Some(&stored.name), None, None]);
        let references = || -> Result<_> {
            let Foreigns { mut rows, .. } = self.rows("get_foreign_keys", &request)?;
            rows.retain(|row| (&row.database, &row.table) != (&stored.database, &stored.name));
            Ok(keys(rows, |row| (row.name.clone(), row.position)))
        };
        let before = references()?;
        alter()?;
        let left = if before.is_empty() { BTreeMap::new() } else { references()? };
        for (name, rows) in before.into_iter().filter(|(name, _)| !left.contains_key(name)) {
            let hidden = names([Some(&rows[0].database), Some(&rows[0].table), Some(&name), None]);
            let _ = self.client.ask::<bool>("drop_constraint", &[&hidden])?;
            let _ = self.client.ask::<bool>("add_foreign_key", &[&Foreigns { rows, ..Default::default() }])?;
        }
        Ok(())
    }

    /// Drops a default that the server's database has turned into `?`.
    fn survived(&self, stored: &wire::Table, table: &Table, (_, note): &Constraint) -> Result<bool> {
        if note.rule.is_none() || note.clause.is_ascii() {
            return Ok(true);
        }
        let is_spoilt = |served: &Note| {
            let is_wanted =
                |(_, wanted): &Constraint| (&wanted.columns, &wanted.rule) == (&served.columns, &served.rule);
            served.rule.is_some() && served.columns == note.columns && !table.notes.constraints.iter().any(is_wanted)
        };
        let spoilt = self.served(stored)?.into_iter().find(|(_, served)| is_spoilt(served));
        spoilt.iter().try_for_each(|(name, _)| self.drop_constraint(stored, name))?;
        Ok(spoilt.is_none())
    }

    fn drop_constraint(&self, stored: &wire::Table, name: &String) -> Result<()> {
        let request = names([Some(&stored.database), Some(&stored.name), Some(name), None]);
        self.client.run("drop_constraint", &[&request], &[1])
    }

    /// Whether the server took it.
    fn add_constraint(&self, stored: &wire::Table, (name, note): &Constraint) -> Result<bool> {
        let name = name.clone().unwrap_or_else(|| format!("{UNNAMED}{}", new_id()));
        let (clause, enabled, rely) = split_clause(&note.clause);
        let (columns, column) = ((1..).zip(note.columns.clone()), note.columns.first().cloned());
        let add = |method: &str, request: &dyn Argument| -> Result<bool> {
            Ok(self.client.ask::<bool>(method, &[request])?.is_ok())
        };
        macro_rules! row {
            ($row:ident { $($fields:tt)* }) => {
                $row {
                    catalog: stored.catalog.clone(),
                    database: stored.database.clone(),
                    table: stored.name.clone(),
                    name: name.clone(),
                    enabled,
                    rely,
                    $($fields)*,
                    unknown: Default::default(),
                }
            };
        }
        if clause.starts_with("PRIMARY KEY") {
            let rows = columns.map(|(position, column)| row!(Primary { position, column })).collect();
            add("add_primary_key", &Primaries { rows, ..Default::default() })
        } else if clause.starts_with("UNIQUE") {
            let rows = columns.map(|(position, column)| row!(Unique { position, column })).collect();
            add("add_unique_constraint", &Uniques { rows, ..Default::default() })
        } else if let Ok((parent, theirs)) = parse_reference(clause) {
            let rows = columns.zip(theirs).map(|((position, column), theirs)| {
                let parent_database = parent.database.as_ref().map_or(&stored.database, |it| &it.name).clone();
                let (parent_table, parent_column) = (parent.table.name.clone(), theirs.name);
                row!(Foreign { position, column, parent_database, parent_table, parent_column })
            });
            add("add_foreign_key", &Foreigns { rows: rows.collect(), ..Default::default() })
        } else if let Some(text) = clause.strip_prefix("DEFAULT ").map(str::to_owned) {
            add(
                "add_default_constraint",
                &Expressions { rows: vec![row!(Expression { column, text })], ..Default::default() },
            )
        } else if let Some(text) = clause.strip_prefix(CHECK).and_then(|it| it.strip_prefix('(')?.strip_suffix(')')) {
            let rows = vec![row!(Expression { column, text: text.to_owned() })];
            add("add_check_constraint", &Expressions { rows, ..Default::default() })
        } else {
            let rows = vec![row!(NotNull { column: column.unwrap_or_default() })];
            add("add_not_null_constraint", &NotNulls { rows, ..Default::default() })
        }
    }
}
