//! The metastore's structs, with the fields that we use. The ids are the same in Hive 2.3, 3.1 and 4.

use std::collections::BTreeMap;

use skep_formats::Properties;

use crate::TableName;

pub(super) const VIEW: &str = "VIRTUAL_VIEW";
pub(super) const MANAGED: &str = "MANAGED_TABLE";
pub(super) const EXTERNAL: &str = "EXTERNAL_TABLE";

skep_thrift::structs! {
    pub(super) struct Database {
        1 name: String,
        2 description: Option<String>,
        3 location: String,
        4 parameters: Properties,
        6 owner: Option<String>,
        7 owner_type: Option<i32>,
        8 catalog: Option<String>,
        9 created: Option<i32>,
    }
    pub(super) struct Table {
        1 name: String,
        2 database: String,
        3 owner: Option<String>,
        4 created: i32,
        7 storage: Storage,
        8 partition_keys: Vec<Field>,
        9 parameters: Properties,
        10 original_text: Option<String>,
        11 expanded_text: Option<String>,
        12 kind: String,
        17 catalog: Option<String>,
        18 owner_type: Option<i32>,
        25 id: Option<i64>,
    }
    pub(super) struct Storage {
        1 columns: Vec<Field>,
        2 location: Option<String>,
        3 input_format: Option<String>,
        4 output_format: Option<String>,
        6 bucket_count: i32,
        7 serde: Serde,
        8 bucket_columns: Vec<String>,
        9 sort_columns: Vec<Order>,
        10 parameters: Properties,
        11 skew: Skew,
        12 has_skew_folders: bool,
    }
    pub(super) struct Serde { 2 class: Option<String>, 3 parameters: Properties }
    pub(super) struct Field { 1 name: String, 2 type_text: String, 3 comment: Option<String> }
    pub(super) struct Order { 1 column: String, 2 ascending: i32 }
    pub(super) struct Skew {
        1 columns: Vec<String>,
        2 values: Vec<Vec<String>>,
        3 folders: BTreeMap<Vec<String>, String>,
    }
    pub(super) struct Partition {
        1 values: Vec<String>,
        2 database: String,
        3 table: String,
        6 storage: Storage,
        7 parameters: Properties,
    }
    pub(super) struct Function {
        1 name: String,
        2 database: String,
        3 class: String,
        4 owner: Option<String>,
        5 owner_type: i32,
        6 created: i32,
        7 language: i32,
        8 resources: Vec<Resource>,
    }
    pub(super) struct Resource { 1 kind: i32, 2 address: String }

    pub(super) struct Context { 1 properties: Properties }
    pub(super) struct Capabilities { 1 values: Vec<i32> }
    pub(super) struct GetTable { 1 database: String, 2 table: String, 3 capabilities: Capabilities }
    pub(super) struct GetTables { 1 database: String, 2 tables: Vec<String>, 3 capabilities: Capabilities }
    pub(super) struct FoundTable { 1 table: Table }
    pub(super) struct FoundTables { 1 tables: Vec<Table> }
    pub(super) struct FoundFunctions { 1 functions: Vec<Function> }
    pub(super) struct AddPartitions {
        1 database: String,
        2 table: String,
        3 partitions: Vec<Partition>,
        4 if_not_exists: bool,
        5 needs_result: bool,
    }
    pub(super) struct PartitionNames { 1 names: Vec<String> }
    pub(super) struct DropPartitions {
        1 database: String,
        2 table: String,
        3 partitions: PartitionNames,
        4 deletes_files: bool,
        5 if_exists: bool,
        8 needs_result: bool,
    }
    /// An answer that we have no use for.
    pub(super) struct Ignored {}
}

impl Table {
    pub(super) fn name(&self) -> TableName {
        TableName::new(&self.database, &self.name)
    }

    pub(super) fn is_view(&self) -> bool {
        self.kind == VIEW
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.parameters.get(key).map(String::as_str)
    }

    pub(super) fn is(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub(super) fn set(&mut self, key: &str, value: impl ToString) {
        self.parameters.insert(key.to_owned(), value.to_string());
    }
}
