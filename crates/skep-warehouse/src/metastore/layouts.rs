//! Columns, formats, buckets and skew, to and from a storage descriptor.

use skep_error::{Error, Result};
use skep_formats::Properties;
use skep_hiveql::{backticked, parse_skewed_values, parse_type, quote_string};
use skep_types::{Column, HiveType};

use super::{patch, wire};
use crate::{BucketHash, Buckets, Layout, Note, SortKey, classes};

const ITEM_DELIMITER: &str = "collection.delim";
/// The only spelling that Hive 2 reads, and so Spark.
const OLD_ITEM_DELIMITER: &str = "colelction.delim";

pub(super) fn read_type(column: &str, text: &str) -> Result<HiveType> {
    if text == "void" {
        return Ok(HiveType::Void);
    }
    parse_type(text).map_err(|_| {
        Error::unsupported(format!("the column `{column}` has the type {text}, which is not supported"))
            .hint("copy the other columns into a new table, in Hive or Spark")
    })
}

pub(super) fn read_columns(fields: &[wire::Field]) -> Result<Vec<Column>> {
    let column = |field: &wire::Field| {
        let hive_type = read_type(&field.name, &field.type_text)?;
        Ok(Column { name: field.name.to_lowercase(), hive_type, comment: field.comment.clone() })
    };
    fields.iter().map(column).collect()
}

/// A type that has not changed keeps its spelling, with the case of its fields' names.
pub(super) fn write_columns(fields: &mut Vec<wire::Field>, columns: &[Column]) {
    let old = std::mem::take(fields);
    for (position, column) in columns.iter().enumerate() {
        let is_same = |field: &&wire::Field| column.is_named(&field.name);
        let field = old.get(position).filter(is_same).or_else(|| old.iter().find(is_same));
        let mut field =
            field.cloned().unwrap_or_else(|| wire::Field { name: column.name.clone(), ..Default::default() });
        if read_type(&field.name, &field.type_text).ok().as_ref() != Some(&column.hive_type) {
            field.type_text = column.hive_type.to_string();
        }
        fields.push(wire::Field { comment: column.comment.clone(), ..field });
    }
}

pub(super) fn read(stored: &wire::Storage, columns: Vec<Column>, hash: BucketHash) -> Result<Layout> {
    let input = stored.input_format.as_deref();
    let files = classes::read_by(input.ok_or_else(|| Error::unsupported("it has no input format"))?)?;
    let stored_as = classes::with_serde(stored.serde.class.as_deref().unwrap_or(classes::classes(files).serde), files)?;
    let mut properties = stored.serde.parameters.clone();
    classes::keep_input_format(input, &mut properties);
    if properties.contains_key(ITEM_DELIMITER) {
        properties.remove(OLD_ITEM_DELIMITER);
    }
    let mut layout = Layout::new(columns, stored_as, properties);
    layout.settle_types();
    layout.buckets = read_buckets(stored, &layout.columns, hash);
    Ok(layout)
}

fn read_buckets(stored: &wire::Storage, columns: &[Column], hash: BucketHash) -> Option<Buckets> {
    let column = |name: &String| {
        columns.iter().find(|column| column.is_named(name)).map(|it| Column { comment: None, ..it.clone() })
    };
    let sort_key = |key: &wire::Order| Some(SortKey { column: column(&key.column)?, descending: key.ascending == 0 });
    Some(Buckets {
        count: u32::try_from(stored.bucket_count)
            .ok()
            .filter(|count| *count > 0 && !stored.bucket_columns.is_empty())?,
        keys: stored.bucket_columns.iter().map(column).collect::<Option<_>>()?,
        order: stored.sort_columns.iter().map(sort_key).collect::<Option<_>>()?,
        hash,
    })
}

/// `old` is how `stored` reads, unless it is new.
pub(super) fn write(stored: &mut wire::Storage, old: Option<&Layout>, new: &Layout) {
    if old.is_none_or(|old| old.columns != new.columns) {
        write_columns(&mut stored.columns, &new.columns);
    }
    let ((classes, properties), shown) = (classes::shown(new), old.map(classes::shown));
    if shown.as_ref().is_none_or(|(old, _)| (old.serde, old.input) != (classes.serde, classes.input)) {
        stored.serde.class = Some(classes.serde.to_owned());
        stored.input_format = Some(classes.input.to_owned());
        stored.output_format = Some(classes.output.to_owned());
    }
    let old_properties = shown.map(|(_, properties)| in_both_spellings(properties)).unwrap_or_default();
    patch(&mut stored.serde.parameters, &old_properties, &in_both_spellings(properties));
    if old.is_none_or(|old| old.buckets != new.buckets) {
        let order = |key: &SortKey| wire::Order {
            column: key.column.name.clone(),
            ascending: i32::from(!key.descending),
            ..Default::default()
        };
        stored.bucket_count = new.buckets.as_ref().map_or(-1, |buckets| buckets.count.cast_signed());
        stored.bucket_columns = new.buckets.iter().flat_map(|it| &it.keys).map(|key| key.name.clone()).collect();
        stored.sort_columns = new.buckets.iter().flat_map(|it| &it.order).map(order).collect();
    }
}

fn in_both_spellings(mut properties: Properties) -> Properties {
    properties.extend(properties.get(ITEM_DELIMITER).map(|value| (OLD_ITEM_DELIMITER.to_owned(), value.clone())));
    properties
}

pub(super) fn names_text(names: &[String]) -> String {
    names.iter().map(|name| backticked(name)).collect::<Vec<_>>().join(", ")
}

pub(super) fn read_skew(skew: &wire::Skew, columns: &[Column]) -> Option<Note> {
    let literal = |(name, value): (&String, &String)| {
        let is_numeric = columns.iter().any(|column| column.is_named(name) && column.hive_type.is_numeric());
        if is_numeric && value.parse::<u64>().is_ok() { value.clone() } else { quote_string(value) }
    };
    let tuple = |values| format!("({})", skew.columns.iter().zip(values).map(literal).collect::<Vec<_>>().join(", "));
    let values = skew.values.iter().map(tuple).collect::<Vec<_>>().join(", ");
    let clause = format!("SKEWED BY ({}) ON ({values})", names_text(&skew.columns));
    (!skew.columns.is_empty()).then(|| Note { columns: skew.columns.clone(), clause, rule: None })
}

pub(super) fn write_skew(stored: &mut wire::Storage, skew: Option<&Note>) -> Result<()> {
    let values = skew.map(|skew| parse_skewed_values(&skew.clause).map_err(Error::unplaced)).transpose()?;
    let columns = skew.map(|skew| skew.columns.clone()).unwrap_or_default();
    stored.skew = wire::Skew { columns, values: values.unwrap_or_default(), ..Default::default() };
    stored.has_skew_folders = false;
    Ok(())
}
