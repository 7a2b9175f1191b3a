//! Which steps add a day's rows to other days', so that doing the day again would count them twice.
//!
//! A step refuses that itself when it comes to write. This finds it beforehand, so that no restate is left half done.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use skep_engine::Session;
use skep_error::{Excerpt, Result};
use skep_hiveql::ast::Statement;
use skep_warehouse::{TableName, Warehouse};

use super::effects::undated_writes;
use crate::steps::targets;
use crate::{Plan, Task, Work};

/// By the name of each such step, the table that it adds to.
pub(super) fn find(plan: &Plan, warehouse: &Arc<Warehouse>) -> BTreeMap<String, String> {
    let (mut emptied, mut found) = (BTreeSet::new(), BTreeMap::new());
    for task in &plan.tasks {
        let table = match &task.work {
            Work::Import { options, .. } if options.overwrite => {
                emptied.extend(undated_writes(task).cloned());
                None
            }
            Work::Import { options, .. } => (options.append && options.incremental.is_empty() && task.dated.is_empty())
                .then(|| options.into.clone()),
            Work::Export { table, options, .. } => (!options.upsert && !options.replace).then(|| table.clone()),
            // A script that cannot be read fails when it is run.
            Work::Sql { statements } => {
                let session = Session::new(Arc::clone(warehouse));
                in_script(task, session, statements, &mut emptied).ok().flatten().map(|table| table.to_string())
            }
            Work::Shell { .. } | Work::Check(_) => None,
        };
        found.extend(table.map(|table| (task.name.clone(), table)));
    }
    found
}

fn in_script(
    task: &Task,
    mut session: Session,
    statements: &[Excerpt],
    emptied: &mut BTreeSet<TableName>,
) -> Result<Option<TableName>> {
    for source in statements {
        let (statement, _) = session.inspect(source)?;
        if let Statement::DropTable { name, .. } | Statement::Truncate { table: name, .. } = &statement {
            emptied.insert(session.table_name(name));
        }
        for (table, _, is_append) in targets(&statement) {
            let table = session.table_name(table);
            if emptied.contains(&table) || undated_writes(task).all(|undated| *undated != table) {
                continue;
            }
            let builds_on_itself = task.is_dated
                && matches!(&statement, Statement::Insert(insert) if session.reads(&insert.query, &table).unwrap_or(false));
            if is_append || builds_on_itself {
                return Ok(Some(table));
            }
            emptied.insert(table);
        }
        // It may be a temporary view of a table that the script makes.
        let _ = session.replay(source);
    }
    Ok(None)
}
