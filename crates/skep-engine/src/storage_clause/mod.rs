//! From ROW FORMAT, STORED AS and USING to a file format.

pub(crate) mod provider;

use skep_error::{Error, Result};
use skep_formats::{Properties, Serde, StoredAs};
use skep_hiveql::ast::{self, Delimited, RowFormat, StorageClause, Text};
use skep_warehouse::classes::{self, WAY_OUT};

const UNSUPPORTED_FORMATS: [&str; 2] = ["rcfile", "sequencefile"];

/// The format and its serde properties. With no clause, that is Hive's plain text.
pub(crate) fn resolve(clause: &StorageClause) -> Result<(StoredAs, Properties)> {
    if let Some(using) = &clause.using {
        let (stored_as, properties) = provider::resolve(using)?;
        if clause.stored_as.is_none() && clause.row_format.is_none() {
            return Ok((stored_as, properties));
        }
        return Err(Error::invalid("USING cannot be combined with ROW FORMAT or STORED AS").at(using.name.span));
    }
    let mut stored_as = clause.stored_as.as_ref().map_or(Ok(StoredAs::Text), file_format)?;
    let mut properties = match &clause.row_format {
        None => Properties::new(),
        Some(RowFormat::Delimited(delimited)) => delimiters(delimited),
        Some(RowFormat::Serde { class, properties }) => {
            stored_as = with_serde(class, stored_as)?;
            properties.iter().map(|property| (property.key.clone(), property.value.clone())).collect()
        }
    };
    clause.stored_as.iter().for_each(|format| keep_input_format(format, &mut properties));
    Ok((stored_as, properties))
}

pub(crate) fn keep_input_format(format: &ast::StoredAs, properties: &mut Properties) {
    let class = if let ast::StoredAs::Classes { input, .. } = format { Some(input.value.as_str()) } else { None };
    classes::keep_input_format(class, properties);
}

pub(crate) fn file_format(format: &ast::StoredAs) -> Result<StoredAs> {
    match format {
        ast::StoredAs::Named(name) => match name.name.as_str() {
            "textfile" => Ok(StoredAs::Text),
            "jsonfile" => Ok(StoredAs::Lines(Serde::Json)),
            "parquet" | "parquetfile" => Ok(StoredAs::Parquet),
            "avro" | "avrofile" => Ok(StoredAs::Avro),
            "orc" | "orcfile" => Ok(StoredAs::Orc),
            other if UNSUPPORTED_FORMATS.contains(&other) => {
                let message = format!("the file format {} is not supported", other.to_uppercase());
                Err(Error::unsupported(message).hint(WAY_OUT).at(name.span))
            }
            other => Err(Error::invalid(format!("`{other}` is not a file format")).hint(WAY_OUT).at(name.span)),
        },
        ast::StoredAs::Classes { input, output } => {
            let stored_as = classes::read_by(&input.value).map_err(|error| error.at(input.span))?;
            let written_as = classes::written_by(&output.value).map_err(|error| error.at(output.span))?;
            if written_as != stored_as {
                return Err(Error::invalid("the output format does not match the input format").at(output.span));
            }
            Ok(stored_as)
        }
    }
}

pub(crate) fn with_serde(class: &Text, stored_as: StoredAs) -> Result<StoredAs> {
    classes::with_serde(&class.value, stored_as).map_err(|error| error.at(class.span))
}

fn delimiters(delimited: &Delimited) -> Properties {
    let named = [
        ("field.delim", &delimited.fields),
        ("serialization.format", &delimited.fields),
        ("escape.delim", &delimited.escape),
        ("collection.delim", &delimited.collection_items),
        ("mapkey.delim", &delimited.map_keys),
        ("line.delim", &delimited.lines),
        ("serialization.null.format", &delimited.null),
    ];
    named.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text.as_ref()?.value.clone()))).collect()
}
