//! The catalog, the storage and the publish protocol.
//!
//! Read a table while holding the guard from [`Warehouse::read`]. Change one through [`Warehouse::write`]: stage
//! files, then describe the whole change in [`Writer::publish`], which makes all of it visible or none.

mod avro_schema;
mod buckets;
mod catalog;
pub mod classes;
mod confined;
mod embedded;
mod joining;
mod journal;
mod key_filter;
mod ledger;
mod location;
mod metastore;
mod notes;
mod outline;
mod partition;
mod partition_lookup;
mod places;
pub mod providers;
mod publish;
mod shared;
mod stamps;
mod storage;
mod subject;
mod table;
mod table_name;
mod view;
mod warehouse;

pub use buckets::{BucketHash, Buckets, SortKey};
pub use catalog::{Catalog, CatalogChange};
pub use key_filter::{KeyFilter, KeyTest};
pub use ledger::Cursor;
pub use location::{Location, StoreKind};
pub use notes::{Note, Notes, Owner, Rule};
pub use outline::Outline;
pub use partition::{DEFAULT_PARTITION, Partition, parse_partition_folder, partition_name, partition_value};
pub use places::{Places, Tenant};
pub use publish::{
    Access, Change, Fill, Filling, NewFile, PrivateTables, ReadGuard, Remedy, Rider, Scratch, Slice, Staging, Writer,
};
pub use storage::{
    Attributes, Batch, Entry, FileReader, FileSink, Hidden, NameGlob, NameNode, NameNodeState, Right, SafeMode, Space,
    Storage, Summary, for_each_place, side_by_side,
};
pub use subject::Subject;
pub use table::{DEFAULT_DATABASE, Database, Layout, Table, TableKind};
pub use table_name::TableName;
pub use view::{Function, View};
pub use warehouse::Warehouse;
