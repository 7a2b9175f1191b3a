//! Where definitions are kept.

use serde::{Deserialize, Serialize};
use skep_error::Result;

use crate::{BucketHash, Database, Function, KeyFilter, Layout, Location, Outline, Partition, Table, TableName, View};

/// Names come back sorted. Only the publish protocol calls [`Catalog::apply`].
pub trait Catalog: Send + Sync {
    fn database_names(&self) -> Result<Vec<String>>;
    fn database(&self, name: &str) -> Result<Option<Database>>;
    fn table_names(&self, database: &str) -> Result<Vec<String>>;
    fn table(&self, name: &TableName) -> Result<Option<Table>>;
    /// Every table in every database, with its folder.
    fn table_locations(&self) -> Result<Vec<(TableName, Location)>>;
    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>>;
    /// At least the partitions that pass every filter, in the order of [`Catalog::partitions`].
    fn partitions_where(&self, table: &Table, filters: &[KeyFilter]) -> Result<Vec<Partition>>;
    /// The values of every partition, in any order. A metastore gives these far sooner than the partitions.
    fn partition_values(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        Ok(self.partitions(&table.name)?.into_iter().map(|partition| partition.values).collect())
    }
    fn partition(&self, table: &TableName, values: &[String]) -> Result<Option<Partition>>;
    /// The partitions of any table that are at this folder, above it or inside it, each as its table and values.
    fn partitions_near(&self, folder: &Location) -> Result<Vec<(TableName, Vec<String>, Location)>>;
    fn view_names(&self, database: &str) -> Result<Vec<String>>;
    fn view(&self, name: &TableName) -> Result<Option<View>>;
    /// The tables and views of a database whose names are wanted, in any order. A metastore gives these in batches.
    fn outlines(&self, database: &str, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Outline>> {
        let wanted = |names: Vec<String>| {
            names.into_iter().filter(|name| is_wanted(name)).map(|name| (TableName::new(database, &name), name))
        };
        let table = |(full, name)| Outline::of_table(name, self.table(&full).unwrap_or_default());
        let view = |(full, name)| Outline::of_view(name, self.view(&full).unwrap_or_default());
        Ok(wanted(self.table_names(database)?).map(table).chain(wanted(self.view_names(database)?).map(view)).collect())
    }
    /// Those of every database.
    fn functions(&self) -> Result<Vec<Function>>;
    /// The hash for the buckets of a new table that names none. Hive 2 knows only Java's.
    fn bucket_hash(&self) -> Result<BucketHash> {
        Ok(BucketHash::default())
    }
    /// Whether [`Catalog::check`] is to pass a change of a column's type that a metastore would call incompatible.
    fn allow_any_type_change(&self, _is_allowed: bool) {}
    /// Refuses what [`Catalog::apply`] would refuse. It is called before the commit, since none can be taken back.
    fn check(&self, changes: &[CatalogChange]) -> Result<()>;
    fn apply(&self, changes: &[CatalogChange]) -> Result<()>;
}

/// Each change can be applied twice with the same result, since recovery may repeat it. The journal stores these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CatalogChange {
    /// Creates or replaces.
    PutDatabase(Database),
    /// Drops its views and functions too. Does nothing if another job has put a table into it meanwhile.
    DropDatabase(String),
    /// Creates or replaces. The table keeps its partitions.
    PutTable(Table),
    /// Drops the partitions too.
    DropTable(TableName),
    /// Creates or replaces partitions, given by their values and locations, that share one layout.
    PutPartitions {
        table: TableName,
        layout: Layout,
        partitions: Vec<(Vec<String>, Location)>,
    },
    DropPartition {
        table: TableName,
        values: Vec<String>,
    },
    /// Creates or replaces.
    PutView(View),
    DropView(TableName),
    /// Creates or replaces.
    PutFunction(Function),
    DropFunction(TableName),
    /// Redefines a table under another name. Its partitions follow, and those inside its folder move with that.
    /// Does nothing if there is no table `from`, or if the new name is taken.
    RenameTable {
        from: TableName,
        to: Table,
    },
    /// The same for a view.
    RenameView {
        from: TableName,
        to: View,
    },
    /// Gives a partition other values or another table. Does nothing if there is no partition `from`.
    MovePartition {
        from: (TableName, Vec<String>),
        to: (TableName, Vec<String>),
        location: Location,
    },
    /// Files came into or left these folders, so any statistics of the table and of its partitions there are stale.
    FilesChanged {
        table: TableName,
        folders: Vec<Location>,
    },
}

impl CatalogChange {
    /// The tables whose definitions it changes.
    pub(crate) fn tables(&self) -> Vec<&TableName> {
        match self {
            Self::PutTable(table) => vec![&table.name],
            Self::DropTable(table)
            | Self::PutPartitions { table, .. }
            | Self::DropPartition { table, .. }
            | Self::FilesChanged { table, .. } => vec![table],
            Self::RenameTable { from, to } => vec![from, &to.name],
            Self::MovePartition { from, to, .. } => vec![&from.0, &to.0],
            Self::PutDatabase(_)
            | Self::DropDatabase(_)
            | Self::PutView(_)
            | Self::DropView(_)
            | Self::RenameView { .. }
            | Self::PutFunction(_)
            | Self::DropFunction(_) => Vec::new(),
        }
    }
}
