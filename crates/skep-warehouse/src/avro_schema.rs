//! Tables whose columns come from an Avro schema.

use std::io::Read;

use skep_config::StorageSettings;
use skep_error::{Context, Error, Result};
use skep_formats::{AvroFormat, FileFormat, StoredAs};
use skep_types::Column;

use crate::{Location, Storage, Table, Warehouse};

const MAX_SCHEMA_BYTES: u64 = 16 << 20;

impl Warehouse {
    /// The columns of an Avro table's own schema. One that is named by a URL is copied into the table's properties.
    pub fn load_avro_schema(&self, table: &mut Table) -> Result<Option<Vec<Column>>> {
        load(&*self.storage, &self.config.storage, table)
    }
}

pub(crate) fn load(
    storage: &dyn Storage,
    settings: &StorageSettings,
    table: &mut Table,
) -> Result<Option<Vec<Column>>> {
    if table.layout.stored_as != StoredAs::Avro {
        return Ok(None);
    }
    table.properties.remove(AvroFormat::SCHEMA_COPY);
    let properties = table.properties_of(&table.layout);
    if AvroFormat::given(&properties, AvroFormat::SCHEMA_LITERAL).is_none()
        && let Some(url) = AvroFormat::given(&properties, AvroFormat::SCHEMA_URL)
    {
        let schema = Location::parse(url, settings).and_then(|location| fetch(storage, &location));
        table.properties.insert(AvroFormat::SCHEMA_COPY.to_owned(), schema.context(|| AvroFormat::SCHEMA_URL)?);
    }
    match table.format()? {
        FileFormat::Avro(avro) => avro.declared_columns(),
        _ => Ok(None),
    }
}

fn fetch(storage: &dyn Storage, location: &Location) -> Result<String> {
    let (mut file, mut schema) = (storage.open(location)?.take(MAX_SCHEMA_BYTES + 1), String::new());
    file.read_to_string(&mut schema).context(|| format!("cannot read {location}"))?;
    if file.limit() == 0 {
        return Err(Error::unsupported(format!("{location} is larger than 16 MiB, which a schema may not be")));
    }
    Ok(schema.trim_start_matches('\u{FEFF}').to_owned())
}
