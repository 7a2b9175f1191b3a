//! INSERT into a JDBC view: one export, in one transaction.

use itertools::Itertools;
use skep_databases::{Export, Matching, Mode, Relation, SourceType};
use skep_error::{Error, Result};
use skep_functions::{Typed, lookup};
use skep_hiveql::ast::Insert;
use skep_types::HiveType;

use crate::jdbc::JdbcView;
use crate::storage_clause::provider::zone_name;
use crate::{Outcome, Session, Written};

impl Session {
    pub(super) fn insert_into_database(&self, insert: &Insert, view: &JdbcView) -> Result<Outcome> {
        let refusal = |what| Err(Error::invalid(format!("the view {} {what}", insert.table)).at(insert.table.span()));
        let Relation::Table(table) = &view.relation else { return refusal("reads a query, so it cannot be written") };
        if !insert.partition.is_empty() {
            return refusal("has no partitions");
        }
        let (relation, guard) = self.hold_query(&insert.query)?;
        let targets = view.description.columns.iter().collect_vec();
        let relation = self.arrange(insert, relation, &targets, targets.len(), &Default::default())?;

        let environment = self.environment()?;
        let outputs = targets.iter().zip(&view.description.source_types).enumerate().map(|(index, (target, kind))| {
            let mut value = relation.column(index);
            if *kind == SourceType::Instant && value.hive_type == HiveType::Timestamp {
                let zone = Typed::string(zone_name(environment.time_zone));
                value = lookup("to_utc_timestamp")?.scalar(vec![value, zone], &environment)?;
            }
            Ok((target.name.clone(), value))
        });
        let outputs = outputs.collect::<Result<_>>()?;
        let rows = self.rows(&relation.project(outputs)?, guard)?.started()?;

        let config = self.warehouse().config();
        let name = format!("{}.{table}", view.connection.database_name());
        let export = Export {
            table: table.clone(),
            columns: rows.columns().to_vec(),
            matching: Matching::ByPosition,
            mode: Some(if insert.overwrite { Mode::Replace { condition: None } } else { Mode::Append }),
            non_atomic: config.tolerance(&name).or(config.tolerance(table)).non_atomic,
            // INSERT casts each value to its column's type, and a time's type says how many digits it keeps.
            round: true,
            ..Export::default()
        };
        let exported = skep_databases::export(&view.connection, &export, rows)?;
        Ok(Outcome::Written { target: name, written: Written { rows: exported.rows, ..Written::default() } })
    }
}
