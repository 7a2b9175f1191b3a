//! DESCRIBE, with Hive's rows and headings.

use chrono::DateTime;
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_formats::Properties;
use skep_hiveql::ast::{Describe, Ident, PartitionKey};
use skep_hiveql::quote_string;
use skep_types::Column;
use skep_warehouse::{Database, Layout, Partition, Table, TableKind, View};

use super::{alter_columns, partition_spec, properties, stored_view};
use crate::Outcome;
use crate::scope::Scope;

pub(super) fn describe(scope: &Scope, describe: &Describe) -> Result<Outcome> {
    if let Describe::Table { table, partition, column, detailed } = describe
        && let Some(view) = stored_view::find(scope, table)?
    {
        if !partition.is_empty() {
            return Err(partition_spec::marked(
                Error::unsupported("a view's partition has nothing to describe"),
                partition,
            ));
        }
        let Sheet(rows) = view_sheet(scope, &view, column.as_ref(), *detailed)?;
        return Outcome::rows(["col_name", "data_type", "comment"], &rows);
    }
    match describe {
        Describe::Table { table, partition, column, detailed } => scope.inspect_table(table, |table| {
            let Sheet(rows) = table_sheet(scope, &table, partition, column.as_ref(), *detailed)?;
            Outcome::rows(["col_name", "data_type", "comment"], &rows)
        }),
        Describe::Database { name, detailed } => database(scope, scope.named_database(name)?, *detailed),
        Describe::Function(name) => {
            let function = skep_functions::lookup(&name.name).map_err(|error| error.at(name.span))?;
            Outcome::lines("tab_name", [format!("{} - {}", function.signature(), function.description)])
        }
    }
}

fn database(
    scope: &Scope,
    Database { name, location, comment, properties, owner }: Database,
    detailed: bool,
) -> Result<Outcome> {
    let properties = scope.shown(properties);
    let parameters = match detailed && !properties.is_empty() {
        true => format!("{{{}}}", properties.iter().map(|(key, value)| format!("{key}={value}")).join(", ")),
        false => String::new(),
    };
    let (owner, kind) = owner.map(|owner| (owner.name, owner.kind)).unwrap_or_default();
    let row = [name, comment.unwrap_or_default(), location.to_string(), owner, kind, parameters];
    Outcome::rows(["db_name", "comment", "location", "owner_name", "owner_type", "parameters"], &[row])
}

fn table_sheet(
    scope: &Scope,
    table: &Table,
    spec: &[PartitionKey],
    column: Option<&Ident>,
    detailed: bool,
) -> Result<Sheet> {
    let partition = (!spec.is_empty()).then(|| partition_spec::existing(scope, table, spec)).transpose()?;
    let layout = partition.as_ref().map_or(&table.layout, |partition| &partition.layout);
    let all_columns = [&layout.columns[..], &table.partition_keys].concat();
    let mut sheet = Sheet::default();
    if let Some(name) = column {
        sheet.columns([&all_columns[alter_columns::column_position(table, &all_columns, name)?]]);
        return Ok(sheet);
    }
    if detailed {
        sheet.headed_columns(&layout.columns);
    } else {
        sheet.columns(&all_columns);
    }
    sheet.partition_keys(&table.partition_keys);
    if detailed {
        match &partition {
            Some(partition) => sheet.partition_details(table, partition),
            None => sheet.table_details(scope, table),
        }
        sheet.storage(scope, layout);
        sheet.notes(&table.notes);
    }
    Ok(sheet)
}

fn view_sheet(scope: &Scope, view: &View, column: Option<&Ident>, detailed: bool) -> Result<Sheet> {
    if !detailed || column.is_some() {
        return table_sheet(scope, &stored_view::outline(view), &[], column, false);
    }
    let mut sheet = Sheet::default();
    sheet.headed_columns(&view.columns);
    sheet.partition_keys(&view.partition_keys);
    sheet.section("Detailed Table Information");
    sheet.fact("Database", &view.name.database);
    sheet.fact("Table Type", "VIRTUAL_VIEW");
    sheet.parameters("Table Parameters", &scope.shown(view.properties.clone()));
    sheet.section("View Information");
    for (label, text) in [("View Original Text:", &view.original_text), ("View Expanded Text:", &view.expanded_text)] {
        for (index, line) in text.lines().enumerate() {
            sheet.row([if index == 0 { label } else { "" }, line, ""]);
        }
    }
    Ok(sheet)
}

#[derive(Default)]
struct Sheet(Vec<[String; 3]>);

impl Sheet {
    fn row(&mut self, cells: [&str; 3]) {
        self.0.push(cells.map(str::to_owned));
    }

    fn section(&mut self, title: &str) {
        self.row([""; 3]);
        self.row([&format!("# {title}"), "", ""]);
    }

    fn fact(&mut self, label: &str, value: impl ToString) {
        self.row([&format!("{label}:"), &value.to_string(), ""]);
    }

    fn columns<'a>(&mut self, columns: impl IntoIterator<Item = &'a Column>) {
        for Column { name, hive_type, comment } in columns {
            self.row([name, &hive_type.to_string(), comment.as_deref().unwrap_or_default()]);
        }
    }

    fn headed_columns(&mut self, columns: &[Column]) {
        self.row(["# col_name", "data_type", "comment"]);
        self.columns(columns);
    }

    fn partition_keys(&mut self, keys: &[Column]) {
        if !keys.is_empty() {
            self.section("Partition Information");
            self.headed_columns(keys);
        }
    }

    /// A value that is a delimiter is shown as it would be written.
    fn parameters(&mut self, label: &str, properties: &Properties) {
        self.fact(label, "");
        for (key, value) in properties {
            let quoted = quote_string(value);
            self.row(["", key, if value.contains(char::is_control) { &quoted[1..quoted.len() - 1] } else { value }]);
        }
    }

    fn table_details(&mut self, scope: &Scope, table: &Table) {
        self.section("Detailed Table Information");
        self.fact("Database", table.name.public().database);
        if let Some(owner) = &table.notes.owner {
            self.fact("OwnerType", &owner.kind);
            self.fact("Owner", &owner.name);
        }
        if let Some(created) = DateTime::from_timestamp(table.created.cast_signed(), 0) {
            self.fact("CreateTime", created.format("%a %b %d %H:%M:%S UTC %Y"));
        }
        self.fact("Location", &table.location);
        self.fact("Table Type", if table.kind == TableKind::External { "EXTERNAL_TABLE" } else { "MANAGED_TABLE" });
        self.parameters("Table Parameters", &scope.shown(properties::listed(table)));
    }

    fn partition_details(&mut self, table: &Table, partition: &Partition) {
        self.section("Detailed Partition Information");
        self.fact("Partition Value", format!("[{}]", partition.values.join(", ")));
        self.fact("Database", table.name.public().database);
        self.fact("Table", &table.name.table);
        self.fact("Location", &partition.location);
    }

    fn storage(&mut self, scope: &Scope, layout: &Layout) {
        let (classes, serde_properties) = skep_warehouse::classes::shown(layout);
        self.section("Storage Information");
        self.fact("SerDe Library", classes.serde);
        self.fact("InputFormat", classes.input);
        self.fact("OutputFormat", classes.output);
        if let Some(buckets) = &layout.buckets {
            let order = buckets
                .order
                .iter()
                .map(|key| format!("Order(col:{}, order:{})", key.column.name, u8::from(!key.descending)));
            self.fact("Num Buckets", buckets.count);
            self.fact("Bucket Columns", format!("[{}]", buckets.keys.iter().map(|key| &key.name).join(", ")));
            self.fact("Sort Columns", format!("[{}]", order.format(", ")));
        }
        self.parameters("Storage Desc Params", &scope.shown(serde_properties));
    }

    fn notes(&mut self, notes: &skep_warehouse::Notes) {
        if let Some(skew) = &notes.skew {
            self.fact("Skewed Columns", format!("[{}]", skew.columns.join(", ")));
        }
        if !notes.constraints.is_empty() {
            self.section("Constraints");
        }
        for (name, constraint) in &notes.constraints {
            let column = constraint.rule.as_ref().and(constraint.columns.first());
            let text = column.map_or_else(|| constraint.clause.clone(), |it| format!("{it} {}", constraint.clause));
            self.row(["Constraint Name:", name.as_deref().unwrap_or_default(), &text]);
        }
    }
}
