//! Tables whose columns come from an Avro schema.

use std::io::Read;

use skep_error::{Context, Error, Result};
use skep_formats::{AvroFormat, FileFormat, StoredAs};
use skep_hiveql::ast::Property;
use skep_types::Column;
use skep_warehouse::Table;

use super::scope::Scope;

const MAX_SCHEMA_BYTES: u64 = 16 << 20;

/// The columns of an Avro table's own schema. One that is named by a URL is copied into the table's properties.
pub(super) fn load(scope: &Scope, table: &mut Table) -> Result<Option<Vec<Column>>> {
    if table.layout.stored_as != StoredAs::Avro {
        return Ok(None);
    }
    table.properties.remove(AvroFormat::SCHEMA_COPY);
    let mut properties = table.layout.serde_properties.clone();
    properties.extend(table.properties.clone());
    if AvroFormat::given(&properties, AvroFormat::SCHEMA_LITERAL).is_none()
        && let Some(url) = AvroFormat::given(&properties, AvroFormat::SCHEMA_URL)
    {
        let schema = fetch(scope, url).map_err(|error| error.context(AvroFormat::SCHEMA_URL))?;
        table.properties.insert(AvroFormat::SCHEMA_COPY.to_owned(), schema);
    }
    match table.format()? {
        FileFormat::Avro(avro) => avro.declared_columns(),
        _ => Ok(None),
    }
}

/// Gives a table the columns of its schema, if that is among the properties that were just set or unset.
pub(super) fn follow<'a>(scope: &Scope, table: &mut Table, mut keys: impl Iterator<Item = &'a str>) -> Result<()> {
    if keys.any(|key| [AvroFormat::SCHEMA_LITERAL, AvroFormat::SCHEMA_URL].contains(&key))
        && let Some(columns) = load(scope, table)?
    {
        table.layout.columns = columns;
    }
    Ok(())
}

pub(super) fn keys(properties: &[Property]) -> impl Iterator<Item = &str> {
    properties.iter().map(|property| property.key.as_str())
}

fn fetch(scope: &Scope, url: &str) -> Result<String> {
    let (location, mut schema) = (scope.warehouse.locate(url)?, String::new());
    let mut file = scope.warehouse.storage().open(&location)?.take(MAX_SCHEMA_BYTES + 1);
    file.read_to_string(&mut schema).context(|| format!("cannot read {location}"))?;
    if file.limit() == 0 {
        return Err(Error::unsupported(format!("{location} is larger than 16 MiB, which a schema may not be")));
    }
    Ok(schema.trim_start_matches('\u{FEFF}').to_owned())
}
