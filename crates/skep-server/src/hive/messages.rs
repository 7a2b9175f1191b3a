//! The structs of `TCLIService.thrift`, with only the fields that are used.
//!
//! Every response begins with a [`Status`] as its field 1, which is written apart from the fields that are listed here.

use std::collections::BTreeMap;

use skep_thrift::structs;

type Settings = BTreeMap<String, String>;

structs! {
    pub(super) struct Nothing {}
    pub(super) struct Status {
        1 code: i32, 3 sql_state: Option<String>, 4 error_code: Option<i32>, 5 message: Option<String>,
    }

    pub(super) struct Identifier { 1 guid: Box<[u8]>, 2 secret: Box<[u8]> }
    pub(super) struct SessionHandle { 1 id: Identifier }
    pub(super) struct OperationHandle { 1 id: Identifier, 2 kind: i32, 3 has_result_set: bool }
    pub(super) struct OfSession { 1 session: SessionHandle }
    pub(super) struct OfOperation { 1 operation: OperationHandle }

    pub(super) struct OpenSession { 1 protocol: i32, 3 password: Box<[u8]>, 4 settings: Settings }
    pub(super) struct Opened { 2 protocol: i32, 3 session: Option<SessionHandle>, 4 settings: Option<Settings> }

    pub(super) struct GetInfo { 1 session: SessionHandle, 2 kind: i32 }
    pub(super) struct Info { 2 value: InfoValue }
    /// A union: exactly one field is set.
    pub(super) struct InfoValue { 1 text: Option<String>, 2 small: Option<i16>, 6 length: Option<i64> }

    pub(super) struct Execute {
        1 session: SessionHandle, 2 text: String, 3 overlay: Settings, 4 is_async: bool, 5 timeout_seconds: i64,
    }
    pub(super) struct Started { 2 operation: OperationHandle }
    pub(super) struct OperationStatus {
        2 state: i32, 3 sql_state: Option<String>, 4 error_code: Option<i32>, 5 message: Option<String>,
        9 has_result_set: Option<bool>, 11 rows_written: Option<i64>,
    }
    /// The one response that has no status.
    pub(super) struct QueryId { 1 id: String }
    pub(super) struct Fetch { 1 operation: OperationHandle, 2 orientation: i32, 3 rows: i64, 4 kind: i16 }

    pub(super) struct Described { 2 schema: Schema }
    pub(super) struct Schema { 1 columns: Vec<ColumnDescription> }
    pub(super) struct ColumnDescription { 1 name: String, 2 of_type: Type, 3 position: i32, 4 comment: Option<String> }
    pub(super) struct Type { 1 entries: Vec<TypeEntry> }
    pub(super) struct TypeEntry { 1 primitive: Primitive }
    pub(super) struct Primitive { 1 id: i32, 2 qualifiers: Option<Qualifiers> }
    pub(super) struct Qualifiers { 1 by_name: BTreeMap<String, Qualifier> }
    pub(super) struct Qualifier { 1 number: i32 }

    /// What the calls for metadata filter by. Each has a leading part of these fields, and the catalog is passed over.
    pub(super) struct Search {
        1 session: SessionHandle, 3 schema: Option<String>, 4 name: Option<String>, 5 column: Option<String>,
    }
    pub(super) struct TableSearch {
        1 session: SessionHandle, 3 schema: Option<String>, 4 name: Option<String>, 5 types: Vec<String>,
    }
    pub(super) struct ReferenceSearch {
        1 session: SessionHandle, 3 parent_schema: Option<String>, 4 parent_table: Option<String>,
        6 foreign_schema: Option<String>, 7 foreign_table: Option<String>,
    }
}
