//! Spark's ways to define a table and to overwrite it.

use std::collections::BTreeMap;

use skep_error::{Error, Result};
use skep_hiveql::ast::{ColumnDefinition, CreateTable, Ident, TableSource};
use skep_types::Column;
use skep_warehouse::providers::OVERWRITE_MODE;
use skep_warehouse::{Change, Partition, Table, TableKind};

use super::{create_table, partition_spec};
use crate::Session;
use crate::files::FileView;
use crate::storage_clause::provider;

impl Session {
    /// The statement with what Spark leaves unsaid: that the table is external, and the columns that its files have.
    pub(super) fn spelt_out(&self, create: &CreateTable) -> Result<CreateTable> {
        let (mut create, environment) = (create.clone(), self.environment()?);
        let using = create.storage.using.as_ref().map(|using| provider::in_zone(using, environment.time_zone));
        create.external |= create.location.is_some() && (environment.switches.location_is_external || using.is_some());
        if let (Some(using), Some(location), TableSource::Columns(columns)) = (&using, &create.location, &create.source)
            && columns.is_empty()
            && !create_table::is_there_already(&self.scope(), &create)?
        {
            let found = FileView::new(self, using, location, Vec::new())?.table;
            let define = |Column { name, hive_type, comment }| ColumnDefinition {
                name: Ident { name, span: location.span },
                hive_type,
                comment,
            };
            create.source = TableSource::Columns(found.layout.columns.into_iter().map(define).collect());
            if create.partitioned_by.is_empty() {
                create.partition_names.clear();
                create.partitioned_by = found.partition_keys.into_iter().map(define).collect();
            }
        }
        create.storage.using = using;
        Ok(create)
    }

    /// Whether INSERT OVERWRITE removes the partitions that get no rows.
    pub(super) fn overwrites_statically(&self, table: &Table) -> Result<bool> {
        let is_dynamic = match table.layout.serde_properties.get(OVERWRITE_MODE).map(String::as_str) {
            None => true,
            Some("") => self.settings.is("spark.sql.sources.partitionOverwriteMode", "dynamic"),
            Some(own) => own.eq_ignore_ascii_case("dynamic"),
        };
        Ok(!is_dynamic && self.environment()?.switches.static_overwrite)
    }

    /// Removes the partitions that match `fixed` and are not `written`. Spark removes an external table's files too.
    pub(super) fn drop_unwritten<T>(
        &self,
        change: &mut Change,
        table: &Table,
        fixed: &[Option<String>],
        written: &BTreeMap<Vec<String>, T>,
    ) -> Result<()> {
        let mut leaving: Vec<Partition> = self.warehouse().partitions_matching(table, fixed)?;
        leaving.retain(|partition| !written.contains_key(&partition.values));
        let managed = Table { kind: TableKind::Managed, ..table.clone() };
        partition_spec::check_unshared(&self.scope(), &managed, &leaving)?;
        leaving.iter().try_for_each(|partition| change.drop_partition(&managed, partition))
    }
}

/// Makes partition keys of the columns that PARTITIONED BY names without types.
pub(super) fn pick_keys(table: &mut Table, names: &[Ident]) -> Result<()> {
    for name in names {
        let columns = &mut table.layout.columns;
        let position = columns.iter().position(|column| column.is_named(&name.name)).ok_or_else(|| {
            let error = Error::not_found(format!("there is no column `{name}` to partition by")).at(name.span);
            error.suggest(&name.name, columns.iter().map(|column| &column.name))
        })?;
        table.partition_keys.push(columns.remove(position));
    }
    Ok(())
}
