//! INSERT INTO and INSERT OVERWRITE.

use std::collections::BTreeMap;

use itertools::Itertools;
use skep_error::{Context, Error, Reason, Result};
use skep_functions::store;
use skep_hiveql::ast::Insert;
use skep_types::Column;
use skep_warehouse::providers::OVERWRITE_MODE;
use skep_warehouse::{Change, Fill, Notes, Table, Writer};

use super::{defaults, partition_spec};
use crate::{Relation, Session, Staged};

/// The rows of one INSERT, staged.
pub(super) struct TableWrite {
    pub(super) table: Table,
    pub(super) staged: Staged,
    fixed: Vec<Option<String>>,
    fill: Fill,
}

impl Session {
    /// Whether what the statement does depends on the partitions that are there.
    pub(super) fn needs_table_alone(&self, insert: &Insert) -> Result<bool> {
        if insert.if_not_exists || !insert.overwrite {
            return Ok(insert.if_not_exists);
        }
        let table = self.warehouse().catalog().table(&self.table_name(&insert.table))?;
        table.map_or(Ok(false), |table| self.overwrites_statically(&table))
    }

    /// `None` if IF NOT EXISTS finds its partition.
    pub(super) fn stage_insert(
        &self,
        insert: &Insert,
        relation: Relation,
        writer: &mut Writer,
    ) -> Result<Option<TableWrite>> {
        let (warehouse, name) = (self.warehouse(), self.table_name(&insert.table));
        let table = warehouse.table(&name).map_err(|error| error.at(insert.table.span()))?;
        let fixed = self.fixed_values(insert, &table)?;
        let destination = self.destination(&table, fixed.clone())?;
        if insert.if_not_exists
            && let Some(values) = destination.static_partition()
            && warehouse.catalog().partition(&name, &values)?.is_some()
        {
            return Ok(None);
        }

        let targets = destination.columns.iter().chain(destination.dynamic_keys()).collect_vec();
        let relation = self.arrange(insert, relation, &targets, table.layout.columns.len(), &table.notes)?;
        let staged = self.stage(&relation, &destination, &writer.stage(&table.location)?);
        let staged = staged.context(|| format!("cannot write {name}"))?;
        let fill = if insert.overwrite { Fill::Overwrite } else { Fill::Append };
        Ok(Some(TableWrite { table, staged, fixed, fill }))
    }

    /// A partition that several branches write gets the rows of them all, and loses its old ones if any overwrites.
    pub(super) fn fill_tables(&self, change: &mut Change, writes: Vec<TableWrite>) -> Result<()> {
        let mut by_table = BTreeMap::<_, Vec<_>>::new();
        writes.into_iter().for_each(|write| by_table.entry(write.table.name.clone()).or_default().push(write));
        for writes in by_table.into_values() {
            let Some(table) = writes.first().map(|write| write.table.clone()) else { continue };
            let (mut partitions, mut emptied) = (BTreeMap::new(), Vec::new());
            for TableWrite { staged, fixed, fill, .. } in writes {
                for (values, files) in staged.files {
                    partitions.entry(values).or_insert_with(Vec::new).push((files, fill));
                }
                if fill == Fill::Overwrite && self.overwrites_statically(&table)? {
                    emptied.push(fixed);
                }
            }
            for fixed in emptied.iter().unique() {
                self.drop_unwritten(change, &table, fixed, &partitions)?;
            }
            change.look_up(&table, partitions.keys())?;
            change.list_ahead(&table, partitions.keys());
            for (values, parts) in partitions {
                let overwrites = parts.iter().any(|(_, fill)| *fill == Fill::Overwrite);
                let files = parts.into_iter().flat_map(|(files, _)| files).collect();
                change.fill(&table, &values, files, if overwrites { Fill::Overwrite } else { Fill::Append })?;
            }
        }
        Ok(())
    }

    /// For each partition key, its static value. With no PARTITION clause, every key is dynamic.
    fn fixed_values(&self, insert: &Insert, table: &Table) -> Result<Vec<Option<String>>> {
        let fixed = partition_spec::values(table, &insert.partition)?;
        let Some(first) = insert.partition.first() else { return Ok(fixed) };
        let error = |message: String| Error::invalid(message).at(first.column.span);
        let is_given = |key: &&Column| insert.partition.iter().any(|given| key.is_named(&given.column.name));
        if let Some(missing) = table.partition_keys.iter().find(|key| !is_given(key)) {
            return Err(error(format!("the partition key `{}` is missing", missing.name))
                .hint("give it a value, or name it alone to take its value from the query's last columns"));
        }
        let dynamic = insert.partition.iter().filter(|key| key.value.is_none()).map(|key| &key.column.name);
        let in_order = table.partition_keys.iter().zip(&fixed).filter(|(_, value)| value.is_none()).collect_vec();
        if !dynamic.zip(&in_order).all(|(given, (key, _))| key.is_named(given)) {
            let order = in_order.iter().map(|(key, _)| &key.name).join(", ");
            return Err(error(format!("dynamic partition keys must be in the table's order: {order}")));
        }
        let is_hives = !table.layout.serde_properties.contains_key(OVERWRITE_MODE);
        if is_hives && self.settings.needs_static_partition() && fixed.iter().all(Option::is_none) {
            return Err(error("in strict mode, one partition key must have a value".to_owned())
                .because(Reason::NoStaticPartition)
                .hint("SET hive.exec.dynamic.partition.mode=nonstrict"));
        }
        Ok(fixed)
    }

    /// The query's columns, by position or by the column list, cast to `targets`: data columns, then dynamic keys.
    pub(super) fn arrange(
        &self,
        insert: &Insert,
        query: Relation,
        targets: &[&Column],
        data: usize,
        notes: &Notes,
    ) -> Result<Relation> {
        let mut order = Vec::new();
        for listed in &insert.columns {
            let position = targets.iter().position(|target| target.is_named(&listed.name)).ok_or_else(|| {
                let error = Error::not_found(format!("{} has no column `{listed}` to insert into", insert.table));
                error.at(listed.span).suggest(&listed.name, targets.iter().map(|target| &target.name))
            })?;
            if order.contains(&position) {
                return Err(Error::invalid(format!("the column `{listed}` is listed twice")).at(listed.span));
            }
            order.push(position);
        }
        let unlisted = if insert.columns.is_empty() { 0 } else { data }..targets.len();
        // A list may leave out keys as it may any column.
        if query.columns().len() != order.len() {
            order.extend(unlisted.filter(|position| !order.contains(position)).collect_vec());
        }

        let given = query.columns().len();
        if given != order.len() {
            let expected = order.iter().map(|&position| &targets[position].name).join(", ");
            let message = format!("{} takes {} columns here, but the query has {given}", insert.table, order.len());
            return Err(Error::invalid(message)
                .at(insert.table.span())
                .because(Reason::InsertColumnCount)
                .hint(format!("select, in order: {expected}")));
        }
        let environment = self.environment()?;
        let columns = targets.iter().enumerate().map(|(position, target)| {
            let source = order.iter().position(|&filled| filled == position);
            let default = || defaults::value(notes, target, &environment);
            let value = store(
                source.map_or_else(default, |source| Ok(query.column(source)))?,
                &target.name,
                &target.hive_type,
                &environment,
            )
            .map_err(|error| error.context(format!("cannot insert into `{}`", target.name)).at(insert.table.span()))?;
            Ok((target.name.clone(), value))
        });
        let columns = columns.collect::<Result<_>>()?;
        query.project(columns)
    }
}
