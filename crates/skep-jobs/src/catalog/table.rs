//! Copying one table with its partitions, its cursors and perhaps its files, in one publish.

use std::collections::HashMap;

use skep_error::{Error, Result};
use skep_types::java::zone::Zone;
use skep_warehouse::{
    Access, Change, Cursor, Database, Fill, Location, Partition, Table, TableKind, TableName, partition_name,
    side_by_side,
};

use super::files::Folder;
use super::{Action, Carried, CatalogCopy, sameness};

/// With these Hive removes an external table's files when it is dropped.
const OWNING_PROPERTIES: [&str; 2] = ["external.table.purge", "TRANSLATED_TO_EXTERNAL"];
const TIME_ZONE: &str = "skep.time.zone";

/// What the target lacks, or has differently.
#[derive(Default)]
struct Plan {
    carried: Carried,
    puts_table: bool,
    partitions: Vec<Partition>,
    emptied: Vec<Location>,
    /// Each file and its new place.
    files: Vec<(Location, Location)>,
    cursors: Vec<Cursor>,
    /// Whether the target has partitions that the source's cursors know nothing of.
    has_more_rows: bool,
}

impl CatalogCopy<'_> {
    pub(super) fn copy_table(&self, name: &TableName, database: &Database) -> Result<Carried> {
        let mut writer = (!self.dry_run).then(|| self.target.write([name.clone()], Access::Exclusive)).transpose()?;
        // The files and the cursors are those of one moment.
        let guard = self.source.read([name.clone()])?;
        let source = self.source.table(name)?;
        let old = self.target.find_table(name)?;
        let table = self.table_for_target(&source, old.as_ref(), database)?;
        let mut plan = self.plan(&source, old.as_ref(), &table)?;
        if let Some(writer) = writer.as_mut().filter(|_| !plan.files.is_empty()) {
            let staging = writer.stage(&table.location)?;
            plan.files = side_by_side(&plan.files, |(from, to)| {
                self.progress.check()?;
                Ok((staging.copy(from)?, to.clone()))
            })?;
        }
        guard.end(Ok(()))?;
        match writer.filter(|_| plan.carried.action != Action::Unchanged) {
            Some(writer) => {
                writer.publish(|change| plan.describe(change, &table)).and_then(|it| self.check_kept(&table, it))
            }
            None => Ok(plan.carried),
        }
    }

    /// No folder ever gets a second owner, whose DROP TABLE would remove the files from under the first.
    fn table_for_target(&self, source: &Table, old: Option<&Table>, database: &Database) -> Result<Table> {
        let mut table = Table { properties: sameness::lasting(&source.properties), ..source.clone() };
        let canonical = |folder| self.target.storage().canonical(folder);
        if self.with_files {
            let own = old.map(|old| &old.location).filter(|folder| canonical(folder) != canonical(&source.location));
            table.location = own.cloned().unwrap_or_else(|| database.table_location(&table.name.table));
            let (from, to) = (canonical(&source.location), canonical(&table.location));
            if from.contains(&to) || to.contains(&from) {
                return Err(Error::refused(format!("its files are in the target's warehouse already, in {from}"))
                    .hint("leave out --with-files; or give the database another folder in the target"));
            }
            // Spark reads the table from here.
            if let Some(path) = table.layout.serde_properties.get_mut("path") {
                *path = table.location.to_string();
            }
        } else {
            self.check_reachable(&source.location)?;
            let owner = old.filter(|old| old.location == source.location);
            table.kind = owner.map_or(TableKind::External, |old| old.kind);
            table.properties.retain(|key, _| !OWNING_PROPERTIES.iter().any(|owning| owning.eq_ignore_ascii_case(key)));
        }
        self.keep_time_zone(source, &mut table)?;
        table.validate().map(|()| table)
    }

    /// Parquet and Avro files that name no time zone are read in the machine's on a cluster, and elsewhere in UTC.
    fn keep_time_zone(&self, source: &Table, table: &mut Table) -> Result<()> {
        let has_times = table.layout.columns.iter().any(|column| column.hive_type.to_string().contains("timestamp"));
        let format = self.source.format_of(source, &source.layout)?;
        if has_times && format != self.target.format_of(table, &table.layout)? {
            let zone = match Zone::of_machine() {
                Zone::Named(zone) if format.clone().shared(true) == format => zone.name(),
                _ => "UTC",
            };
            table.properties.insert(TIME_ZONE.to_owned(), zone.to_owned());
        }
        Ok(())
    }

    fn plan(&self, source: &Table, old: Option<&Table>, table: &Table) -> Result<Plan> {
        let keys = |table: &Table| {
            table.partition_keys.iter().map(|key| (key.name.clone(), key.hive_type.clone())).collect::<Vec<_>>()
        };
        if old.is_some_and(|old| keys(old) != keys(table)) {
            return Err(Error::already_exists("the target has it already, with other partition keys")
                .hint("drop or rename it in the target"));
        }
        let action = self.decide(old.map(|old| sameness::of_tables(table, old)))?;
        let mut plan = Plan { puts_table: action != Action::Unchanged, ..Plan::default() };
        plan.carried.action = action;
        if self.with_files {
            self.check_unclaimed(table)?;
        } else if action == Action::Created && source.kind == TableKind::Managed {
            plan.carried.notes.push("it is external in the target: the source still owns its files".to_owned());
        }
        if let Some(zone) =
            table.properties.get(TIME_ZONE).filter(|_| plan.puts_table && !source.properties.contains_key(TIME_ZONE))
        {
            plan.carried.notes.push(format!("its files hold times in {zone}, so it gets the property {TIME_ZONE}"));
        }
        if let Some(Table { location, .. }) =
            old.filter(|old| old.location != table.location && old.location != source.location)
        {
            plan.carried.notes.push(format!("its former files stay in {location}"));
        }
        if !table.partition_keys.is_empty() {
            self.plan_partitions(&mut plan, table, old.is_some())?;
        } else if self.with_files {
            let is_own = old.is_some_and(|old| old.location == table.location);
            self.plan_files(&mut plan, &source.location, &table.location, is_own)?;
        }
        self.plan_cursors(&mut plan, &table.name)?;
        Ok(plan)
    }

    fn check_unclaimed(&self, table: &Table) -> Result<()> {
        let in_target = self.target.tables_around(&table.location)?.into_iter().filter(|name| *name != table.name);
        match in_target.chain(self.source.tables_around(&table.location)?).next() {
            Some(other) => Err(Error::refused(format!("{} belongs to the table {other}", table.location))
                .hint("give the database another folder in the target")),
            None => Ok(()),
        }
    }

    /// Those that only the target has are kept.
    fn plan_partitions(&self, plan: &mut Plan, table: &Table, exists: bool) -> Result<()> {
        let held = if exists { self.target.catalog().partitions(&table.name)? } else { Vec::new() };
        let mut held: HashMap<_, _> = held.into_iter().map(|partition| (partition.values.clone(), partition)).collect();
        for source in self.source.catalog().partitions(&table.name)? {
            self.progress.check()?;
            let name = partition_name(&table.partition_keys, &source.values);
            let old = held.remove(&source.values);
            self.plan_partition(plan, table, source, old)
                .map_err(|error| error.context(format!("the partition {name}")))?;
        }
        if !held.is_empty() {
            plan.has_more_rows = true;
            plan.carried.notes.push(format!("the target keeps the partitions that only it has: {}", held.len()));
        }
        Ok(())
    }

    fn plan_partition(&self, plan: &mut Plan, table: &Table, source: Partition, old: Option<Partition>) -> Result<()> {
        let mut new = source.clone();
        if self.with_files {
            new.location = table.location.join(&partition_name(&table.partition_keys, &new.values));
        } else {
            self.check_reachable(&new.location)?;
        }
        match &old {
            None => plan.note(Action::Extended),
            Some(old) => plan.note(self.decide(Some(sameness::of_partitions(table, &new, old)))?),
        }
        if self.with_files {
            let is_own = old.as_ref().is_some_and(|old| old.location == new.location);
            self.plan_files(plan, &source.location, &new.location, is_own)?;
        }
        if old.is_none_or(|old| sameness::of_partitions(table, &new, &old).is_some()) {
            plan.carried.partitions += 1;
            plan.partitions.push(new);
        }
        Ok(())
    }

    /// `is_own` says whether the target's definition already stands for the folder `to`.
    fn plan_files(&self, plan: &mut Plan, from: &Location, to: &Location, is_own: bool) -> Result<()> {
        let (source, held) = (Folder::list(self.source, from)?, Folder::list(self.target, to)?);
        if source.equals(&held, self.target, self.progress)? {
            return Ok(());
        }
        if held.files.is_empty() {
            plan.note(Action::Extended);
        } else if is_own {
            plan.note(self.decide(Some(Some("files")))?);
            plan.emptied.push(to.clone());
        } else {
            return Err(Error::refused(format!("{to} already holds other files")).hint("move or remove them first"));
        }
        for (path, bytes) in &source.files {
            plan.files.push((from.join(path), to.join(path)));
            plan.carried.files += 1;
            plan.carried.bytes += bytes;
        }
        Ok(())
    }

    fn plan_cursors(&self, plan: &mut Plan, name: &TableName) -> Result<()> {
        let held = self.target.cursors(name)?;
        plan.cursors = self.source.cursors(name)?;
        for cursor in &mut plan.cursors {
            cursor.is_stale |= plan.has_more_rows;
        }
        for cursor in plan.cursors.clone() {
            let action = match held.iter().find(|old| old.source == cursor.source) {
                None => Action::Extended,
                Some(old) if (&old.position, &old.seen) == (&cursor.position, &cursor.seen) => continue,
                Some(_) => self.decide(Some(Some("incremental cursor")))?,
            };
            plan.note(action);
            plan.carried.cursors += 1;
        }
        Ok(())
    }

    /// A metastore may keep less than it is given, as one on a Latin-1 database does with Chinese comments.
    fn check_kept(&self, table: &Table, carried: Carried) -> Result<Carried> {
        match sameness::of_tables(table, &self.target.table(&table.name)?) {
            Some(what) => Err(Error::unsupported(format!("the table is in the target, which did not keep its {what}"))
                .hint("compare SHOW CREATE TABLE on both sides; text needs a metastore whose database is in UTF-8")),
            None => Ok(carried),
        }
    }
}

impl Plan {
    fn note(&mut self, action: Action) {
        if self.carried.action == Action::Unchanged
            || (self.carried.action, action) == (Action::Extended, Action::Replaced)
        {
            self.carried.action = action;
        }
    }

    fn describe(self, change: &mut Change, table: &Table) -> Result<Carried> {
        if self.puts_table {
            change.put_table(table.clone())?;
        }
        self.partitions.into_iter().for_each(|partition| change.put_partition(&table.name, partition));
        self.emptied.iter().try_for_each(|folder| change.fill_folder(folder, Vec::new(), Fill::Overwrite))?;
        self.files.into_iter().try_for_each(|(staged, to)| change.place(staged, &to))?;
        change.distrust_cursors(&table.name);
        self.cursors.into_iter().for_each(|cursor| change.set_cursor(&table.name, cursor));
        Ok(self.carried)
    }
}
