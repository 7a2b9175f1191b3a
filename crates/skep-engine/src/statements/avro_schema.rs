//! Tables whose columns come from an Avro schema.

use skep_error::Result;
use skep_formats::AvroFormat;
use skep_hiveql::ast::Property;
use skep_warehouse::Table;

use crate::scope::Scope;

/// Gives a table the columns of its schema, if that is among the properties that were just set or unset.
pub(super) fn follow<'a>(scope: &Scope, table: &mut Table, mut keys: impl Iterator<Item = &'a str>) -> Result<()> {
    if keys.any(|key| [AvroFormat::SCHEMA_LITERAL, AvroFormat::SCHEMA_URL].contains(&key))
        && let Some(columns) = scope.warehouse.load_avro_schema(table)?
    {
        table.layout.columns = columns;
    }
    Ok(())
}

pub(super) fn keys(properties: &[Property]) -> impl Iterator<Item = &str> {
    properties.iter().map(|property| property.key.as_str())
}
