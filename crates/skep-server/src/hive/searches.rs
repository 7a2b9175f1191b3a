//! The calls for metadata. Each is an operation that has finished when its handle is returned.

use skep_engine::{Outcome, Rows, Session};
use skep_error::Result;

use super::messages::{OfSession, ReferenceSearch, Search, SessionHandle, Started, TableSearch};
use super::{metadata, statements};
use crate::sessions::Sessions;

/// `TOperationType`. Hive counts the calls for keys among the functions.
enum Kind {
    TypeInfo = 1,
    Catalogs,
    Schemas,
    Tables,
    TableTypes,
    Columns,
    Functions,
}

pub(super) fn catalogs(sessions: &Sessions, request: &OfSession) -> Result<Started> {
    run(sessions, &request.session, Kind::Catalogs, |_| metadata::catalogs())
}

pub(super) fn table_types(sessions: &Sessions, request: &OfSession) -> Result<Started> {
    run(sessions, &request.session, Kind::TableTypes, |_| metadata::table_types())
}

pub(super) fn type_info(sessions: &Sessions, request: &OfSession) -> Result<Started> {
    run(sessions, &request.session, Kind::TypeInfo, |_| metadata::type_info())
}

pub(super) fn schemas(sessions: &Sessions, by: Search) -> Result<Started> {
    run(sessions, &by.session, Kind::Schemas, move |session| metadata::schemas(session, by.schema.as_deref()))
}

pub(super) fn tables(sessions: &Sessions, by: TableSearch) -> Result<Started> {
    run(sessions, &by.session, Kind::Tables, move |session| {
        metadata::tables(session, by.schema.as_deref(), by.name.as_deref(), &by.types)
    })
}

pub(super) fn columns(sessions: &Sessions, by: Search) -> Result<Started> {
    run(sessions, &by.session, Kind::Columns, move |session| {
        metadata::columns(session, by.schema.as_deref(), by.name.as_deref(), by.column.as_deref())
    })
}

pub(super) fn functions(sessions: &Sessions, by: Search) -> Result<Started> {
    run(sessions, &by.session, Kind::Functions, move |session| metadata::functions(session, by.name.as_deref()))
}

pub(super) fn primary_keys(sessions: &Sessions, by: Search) -> Result<Started> {
    run(sessions, &by.session, Kind::Functions, move |session| {
        metadata::primary_keys(session, by.schema.as_deref(), by.name.as_deref())
    })
}

pub(super) fn cross_reference(sessions: &Sessions, by: ReferenceSearch) -> Result<Started> {
    run(sessions, &by.session, Kind::Functions, move |session| {
        let parent = (by.parent_schema.as_deref(), by.parent_table.as_deref());
        metadata::cross_reference(session, parent, (by.foreign_schema.as_deref(), by.foreign_table.as_deref()))
    })
}

fn run(
    sessions: &Sessions,
    handle: &SessionHandle,
    kind: Kind,
    search: impl FnOnce(&Session) -> Result<Rows> + Send + 'static,
) -> Result<Started> {
    let client = handle.find(sessions)?;
    let operation = client.start(None, |session| search(session).map(Outcome::Rows))?;
    statements::finish(&client, &operation, kind as i32)
}
