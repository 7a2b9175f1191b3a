//! Spark's `USING format OPTIONS (...)` in a statement.

use skep_error::{Error, Result};
use skep_formats::{Properties, StoredAs, TextFormat};
use skep_functions::Zone;
use skep_hiveql::ast::{self, Property, Provider};
use skep_warehouse::providers;

use super::file_format;

const FORMATS: [&str; 6] = ["parquet", "orc", "avro", "csv", "json", "hive"];

/// Adds the zone on whose clock a time with an offset is read.
pub(crate) fn in_zone(provider: &Provider, zone: Zone) -> Provider {
    let mut provider = provider.clone();
    if ["csv", "json"].iter().any(|format| provider.name.name.ends_with(format)) {
        let (key, value) = (TextFormat::TIME_ZONE.to_owned(), zone_name(zone));
        provider.options.insert(0, Property { key, value, span: provider.name.span });
    }
    provider
}

pub(crate) fn resolve(provider: &Provider) -> Result<(StoredAs, Properties)> {
    let name = provider.name.name.trim_start_matches("org.apache.spark.sql.");
    let (stored_as, mut properties) = match (providers::format(name), name) {
        (Some(format), _) => format,
        (_, "hive") => return hive(&provider.options),
        (_, "jdbc") => {
            return Err(Error::unsupported("only a temporary view can be USING jdbc: the catalog keeps no passwords")
                .hint("write CREATE TEMPORARY VIEW")
                .at(provider.name.span));
        }
        _ => {
            let error = Error::unsupported(format!("USING {name} is not supported")).suggest(name, FORMATS);
            return Err(error.hint(format!("the formats are {}", FORMATS.join(", "))).at(provider.name.span));
        }
    };
    for option in &provider.options {
        let property = providers::property(name, &option.key, &option.value).map_err(|error| error.at(option.span))?;
        properties.extend(property.map(|(key, value)| (key.to_owned(), value)));
    }
    Ok((stored_as, properties))
}

pub(crate) fn zone_name(zone: Zone) -> String {
    match zone {
        Zone::Named(zone) => zone.name().to_owned(),
        Zone::Fixed(offset) => offset.to_string(),
    }
}

/// The value of an option that is `true` or `false`.
pub(crate) fn flag(option: &Property) -> Result<bool> {
    providers::flag(&option.key, &option.value).map_err(|error| error.at(option.span))
}

/// As in Spark, an option that is not one of these is a serde property.
fn hive(options: &[Property]) -> Result<(StoredAs, Properties)> {
    let (mut stored_as, mut properties) = (StoredAs::Text, Properties::new());
    for Property { key, value, span } in options {
        let key = match key.as_str() {
            "fileformat" => {
                let name = ast::Ident { name: value.to_lowercase(), span: *span };
                stored_as = file_format(&ast::StoredAs::Named(name))?;
                continue;
            }
            "inputformat" | "outputformat" | "serde" => {
                let error = Error::unsupported(format!("the option {key} of hive is not supported"));
                return Err(error.hint("write ROW FORMAT and STORED AS").at(*span));
            }
            "fielddelim" => "field.delim",
            "escapedelim" => "escape.delim",
            "collectiondelim" => "collection.delim",
            "mapkeydelim" => "mapkey.delim",
            "linedelim" => "line.delim",
            other => other,
        };
        properties.insert(key.to_owned(), value.clone());
    }
    Ok((stored_as, properties))
}
