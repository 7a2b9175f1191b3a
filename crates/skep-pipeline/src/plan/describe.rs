//! What `--dry-run` shows.

use std::collections::BTreeSet;
use std::fmt::Write;

use itertools::Itertools;
use serde_json::{Value, json};
use skep_engine::mask_secrets;
use skep_jobs::secrets::{STARS, is_variable, mask};
use skep_warehouse::TableName;

use super::{DatedPartition, Origin, Plan, Task, Work};
use crate::{Pipeline, passwords};

impl Pipeline {
    /// The order, what waits for what, and the expanded statements, without secrets.
    pub fn describe(&self, plan: &Plan) -> String {
        let mut text = format!("{} on {}\n", self.name, plan.day);
        for (index, task) in plan.tasks.iter().enumerate() {
            _ = writeln!(text, "\n{}. {}", index + 1, task.name);
            let after = task.after.iter().map(|earlier| format!("{}. {}", earlier + 1, plan.tasks[*earlier].name));
            let written = task.writes.iter().flat_map(|table| {
                let dated = task.dated.iter().filter(|it| it.table == *table).map(partition).collect_vec();
                if dated.is_empty() { vec![table.to_string()] } else { dated }
            });
            let tables = [("reads", names(&task.reads).join(", ")), ("writes", written.collect_vec().join(", "))];
            let details =
                tables.into_iter().chain(self.settings(task)).map(|(key, value)| (key, self.secrets.hide(&value)));
            for (key, value) in [("after", after.collect_vec().join(", "))].into_iter().chain(details) {
                if !value.is_empty() {
                    _ = writeln!(text, "   {key}: {}", value.trim().replace('\n', "\n     "));
                }
            }
            for statement in self.statements(task) {
                _ = writeln!(text, "     {};", statement.replace('\n', "\n     "));
            }
        }
        text
    }

    /// The same as JSON.
    pub fn describe_json(&self, plan: &Plan) -> Value {
        let hidden = |texts: Vec<String>| texts.iter().map(|text| self.secrets.hide(text)).collect_vec();
        let step = |task: &Task| {
            let settings = self.settings(task).into_iter().filter(|(_, value)| !value.is_empty());
            json!({
                "name": task.name,
                "kind": match task.work {
                    Work::Import { .. } => "import",
                    Work::Sql { .. } => "sql",
                    Work::Shell { .. } => "shell",
                    Work::Check(_) => "check",
                    Work::Export { .. } => "export",
                },
                "after": task.after.iter().map(|earlier| &plan.tasks[*earlier].name).collect_vec(),
                "reads": hidden(names(&task.reads)),
                "writes": hidden(names(&task.writes)),
                "dated_partitions": hidden(task.dated.iter().map(partition).collect()),
                "is_snapshot": task.is_snapshot,
                "reads_other_days": task.reads_other_days,
                "settings": settings.map(|(key, value)| (key, self.secrets.hide(&value))).collect::<Value>(),
                "statements": self.statements(task),
            })
        };
        json!({ "pipeline": self.name, "date": plan.day.to_string(), "steps": plan.tasks.iter().map(step).collect_vec() })
    }

    /// The keys that say which rows go where. Those that the step lacks are empty.
    fn settings(&self, task: &Task) -> Vec<(&'static str, String)> {
        let text = |value: &Option<String>| value.clone().unwrap_or_default();
        let count = |value: Option<u64>| value.map(|it| it.to_string()).unwrap_or_default();
        let mode = |modes: &[(&str, bool)]| modes.iter().filter(|it| it.1).map(|it| it.0).join("");
        let own = match &task.work {
            Work::Import { source, tables, options, .. } => vec![
                ("file", if let Origin::File(path) = source { path.display().to_string() } else { String::new() }),
                ("tables", tables.join(", ")),
                ("query", text(&options.query)),
                ("where", text(&options.condition)),
                ("incremental", options.incremental.join(", ")),
                ("into", options.into.clone()),
                ("partition", pairs(&options.partition)),
                ("partition_by", pairs(&options.partition_by)),
                ("add", pairs(&options.add)),
                ("merge_key", options.merge_key.join(", ")),
                ("mode", mode(&[("append", options.append), ("overwrite", options.overwrite)])),
            ],
            Work::Sql { .. } => Vec::new(),
            Work::Shell { command, environment, .. } => {
                vec![("command", mask(command)), ("with", pairs(&self.values_of(command, environment)))]
            }
            Work::Check(check) => vec![
                ("where", text(&check.condition)),
                ("not_null", check.not_null.join(", ")),
                ("unique", check.unique.join(", ")),
                ("min_rows", count(check.min_rows)),
                ("max_rows", count(check.max_rows)),
                ("source.table", text(&check.source.as_ref().map(|source| source.table.clone()))),
                ("source.where", text(&check.source.as_ref().and_then(|source| source.condition.clone()))),
            ],
            Work::Export { table, options, .. } => vec![
                ("table", table.clone()),
                ("mode", mode(&[("append", options.append), ("upsert", options.upsert), ("replace", options.replace)])),
                ("where", text(&options.condition)),
            ],
        };
        [("connection", task.connections.join(", "))].into_iter().chain(own).collect()
    }

    /// The values that a command takes from its environment, without those that it uses as passwords.
    fn values_of(&self, command: &str, environment: &[(String, String)]) -> Vec<(String, String)> {
        let shown = |name: &str, value: String| match passwords::is_used_as_one(command, name) {
            true if !is_variable(&value) => STARS.to_owned(),
            _ => mask(&value),
        };
        environment.iter().map(|(name, value)| (name.clone(), shown(name, self.secrets.hide(value)))).collect()
    }

    fn statements(&self, task: &Task) -> Vec<String> {
        let texts = match &task.work {
            Work::Sql { statements } => statements.iter().map(|statement| statement.text.as_str()).collect(),
            Work::Check(super::Check { query: Some(query), .. }) => split(query),
            Work::Export { options, .. } => options.query.as_deref().map(split).unwrap_or_default(),
            _ => Vec::new(),
        };
        texts.into_iter().map(|text| mask_secrets(&self.secrets.hide(text))).collect()
    }
}

fn split(script: &str) -> Vec<&str> {
    skep_hiveql::split(script).into_iter().map(|piece| piece.text).collect()
}

fn names(tables: &BTreeSet<TableName>) -> Vec<String> {
    tables.iter().map(ToString::to_string).collect()
}

fn partition(dated: &DatedPartition) -> String {
    if dated.values.is_empty() {
        dated.table.to_string()
    } else {
        format!("{} ({})", dated.table, pairs(&dated.values))
    }
}

fn pairs(pairs: &[(String, String)]) -> String {
    pairs.iter().map(|(key, value)| format!("{key}={value}")).join(", ")
}
