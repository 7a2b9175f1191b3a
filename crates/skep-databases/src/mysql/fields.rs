//! The Hive type of each MySQL column, and the keys of a table.

use mysql::consts::{ColumnFlags, ColumnType};
use skep_types::{Column, HiveType, MAX_DECIMAL_PRECISION};

use super::connect::quote_name;
use super::schema::{ColumnSchema, Index, MySqlType, TableSchema};
use crate::source::SourceType;
use crate::source::session::{Field, KeyPart, Shape};

const BINARY_CHARSET: u16 = 63;
const UNSIGNED_BIGINT: HiveType = HiveType::Decimal(20, 0);
/// A computed decimal is cut to Hive's precision only if that leaves 18 digits before the point.
const MAX_COMPUTED_SCALE: u8 = 20;

pub(super) fn table_shape(database: &str, table: &str, schema: &TableSchema) -> Shape {
    let keys: Vec<_> = schema.indexes.iter().filter_map(|index| Some((index, key_places(schema, index)?))).collect();
    // InnoDB stores rows in the order of the first such key. A range of any other index costs more than it saves.
    let stored_by = keys.first().filter(|(index, _)| index.ordered && !index.partial && schema.transactional);
    let split_key = stored_by
        .iter()
        .flat_map(|(_, places)| places)
        .map_while(|&place| key_part(&schema.columns[place], schema.is_mariadb));
    Shape {
        name: format!("{database}.{table}"),
        from: format!("{}.{}", quote_name(database), quote_name(table)),
        query: None,
        is_computed: false,
        fields: schema.columns.iter().map(table_field).collect(),
        comment: schema.comment.clone(),
        stamped: schema.columns.iter().filter(|column| column.stamped).map(|column| column.name.clone()).collect(),
        estimated_rows: (!schema.is_view).then_some(schema.estimated_rows),
        estimated_bytes: schema.estimated_bytes,
        split_key: split_key.collect(),
        pages: None,
        keys: keys.into_iter().map(|(_, places)| places).collect(),
    }
}

/// The places of an index's columns, if they identify a row.
fn key_places(schema: &TableSchema, index: &Index) -> Option<Vec<usize>> {
    let place = |name: &String| schema.columns.iter().position(|column| column.name == *name && !column.nullable);
    (index.unique && (!index.partial || index.is_primary())).then(|| index.columns.iter().map(place).collect())?
}

/// Not ENUM or SET, which sort by number and compare as text; nor TIMESTAMP, whose hours repeat when clocks go back.
fn key_part(column: &ColumnSchema, is_mariadb: bool) -> Option<KeyPart> {
    let quoted = quote_name(&column.name);
    let is_no_pad = column.collation.as_ref().is_some_and(|name| name.contains("nopad") || name.contains("_0900_"));
    let literal = match (&column.mysql_type, &column.charset) {
        // MariaDB's index sorts these with their padding, and a condition compares them without it: ranges lose rows.
        (MySqlType::Char(_), _) if is_no_pad && is_mariadb => return None,
        (MySqlType::Integer { .. } | MySqlType::Decimal { .. }, _) => quoted.clone(),
        // In the column's own character set, since a conversion might not come back to the same value.
        (MySqlType::Char(_) | MySqlType::VarChar(_), Some(charset)) => {
            format!("CONCAT('_{charset} X''', HEX({quoted}), '''')")
        }
        (MySqlType::Binary(_) | MySqlType::VarBinary(_), _) => format!("CONCAT('X''', HEX({quoted}), '''')"),
        // What an impossible date means as a literal depends on `sql_mode`.
        (MySqlType::Date | MySqlType::DateTime(_), _) => {
            format!("IF(YEAR({quoted}) > 0 AND {quoted} + INTERVAL 0 DAY = {quoted}, QUOTE({quoted}), NULL)")
        }
        (MySqlType::Other, _) if column.declared == "uuid" => format!("QUOTE({quoted})"),
        _ => return None,
    };
    Some(KeyPart { is_integer: matches!(column.mysql_type, MySqlType::Integer { .. }), quoted, literal })
}

/// A table's text is sent as it is stored, which spares the server a conversion when that is already UTF-8.
fn table_field(column: &ColumnSchema) -> Field {
    let is_vector = column.declared.starts_with("vector");
    let mut field = field(&column.name, if is_vector { &MySqlType::Blob(0) } else { &column.mysql_type });
    if column.declared.starts_with("tinyint(1)") {
        field.source_type = SourceType::TinyInt1 { unsigned: column.declared.contains("unsigned") };
    }
    field.column.comment.clone_from(&column.comment);
    match column.charset.as_deref() {
        None | Some("utf8" | "utf8mb3" | "utf8mb4" | "ascii" | "binary") => {}
        // Unicode has each of their characters.
        Some("latin1" | "ucs2" | "utf16" | "utf16le" | "utf32") => field.conversion = Some(to_utf8(&field.quoted)),
        Some(_) => field.conversion = Some(to_utf8_or_invalid(&field.quoted)),
    }
    field
}

fn to_utf8(text: &str) -> String {
    format!("CAST(CONVERT({text} USING utf8mb4) AS BINARY)")
}

/// MySQL turns a character that Unicode lacks into `?`, with no warning. This makes it a byte that the reader refuses.
fn to_utf8_or_invalid(text: &str) -> String {
    let (converted, without_marks) = (to_utf8(text), to_utf8(&format!("REPLACE({text}, '?', '')")));
    format!("IF(INSTR({without_marks}, '?'), REPLACE({converted}, '?', X'FF'), {converted})")
}

/// Whether a collation's character set may hold what Unicode lacks. MariaDB adds 1024 for a `NO PAD` twin.
fn is_legacy(collation: u16) -> bool {
    let is_latin1 = matches!(collation, 5 | 8 | 15 | 31 | 47..=49 | 94);
    let is_utf8 = matches!(collation % 1024, 33 | 45 | 46 | 76 | 83 | 192..=247 | 255..);
    !is_latin1 && !is_utf8 && collation != BINARY_CHARSET && collation < 2048
}

/// The column must have been described in its own character set.
pub(super) fn result_field(column: &mysql::Column) -> Field {
    use ColumnType::*;
    let unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    let integer = |bytes| MySqlType::Integer { bytes, unsigned };
    let length = u8::try_from(column.column_length()).unwrap_or(u8::MAX);
    let mysql_type = match column.column_type() {
        MYSQL_TYPE_TINY => integer(1),
        MYSQL_TYPE_SHORT => integer(2),
        MYSQL_TYPE_INT24 => integer(3),
        MYSQL_TYPE_LONG => integer(4),
        MYSQL_TYPE_LONGLONG => integer(8),
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            // The length counts the point and the sign.
            let scale = column.decimals();
            let mut precision = length.saturating_sub(u8::from(scale > 0) + u8::from(!unsigned)).max(scale).max(1);
            // The server declares a sum 22 digits wider than its terms, which should not turn it into text.
            if column.org_table_ref().is_empty() && scale <= MAX_COMPUTED_SCALE {
                precision = precision.min(MAX_DECIMAL_PRECISION);
            }
            MySqlType::Decimal { precision, scale, unsigned }
        }
        MYSQL_TYPE_FLOAT => MySqlType::Float,
        MYSQL_TYPE_DOUBLE => MySqlType::Double,
        MYSQL_TYPE_BIT => MySqlType::Bit(length),
        MYSQL_TYPE_YEAR => MySqlType::Year,
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => MySqlType::Date,
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => MySqlType::DateTime(column.decimals()),
        MYSQL_TYPE_TIME => MySqlType::Time(column.decimals()),
        MYSQL_TYPE_JSON | MYSQL_TYPE_NULL => MySqlType::Other,
        _ if column.character_set() == BINARY_CHARSET => MySqlType::Blob(column.column_length()),
        _ => MySqlType::Other,
    };
    let mut field = field(&column.name_str(), &mysql_type);
    if mysql_type == MySqlType::Other && is_legacy(column.character_set()) {
        field.conversion = Some(to_utf8_or_invalid(&field.quoted));
    }
    let is_text =
        mysql_type == MySqlType::Other && !column.flags().intersects(ColumnFlags::ENUM_FLAG | ColumnFlags::SET_FLAG);
    field.source_type = match column.column_type() {
        MYSQL_TYPE_TINY if length == 1 => SourceType::TinyInt1 { unsigned },
        MYSQL_TYPE_STRING if is_text => SourceType::Char(characters(column)),
        MYSQL_TYPE_VAR_STRING | MYSQL_TYPE_VARCHAR if is_text => SourceType::Varchar(characters(column)),
        _ => field.source_type,
    };
    field
}

/// A result's length is in bytes, for the widest characters of its collation.
pub(super) fn characters(column: &mysql::Column) -> u32 {
    let widest = match column.character_set() {
        // MariaDB gives each character set a block of these.
        2048..2304 => 3,
        2304.. => 4,
        collation => match collation % 1024 {
            1 | 13 | 19 | 24 | 28 | 35 | 84..=88 | 90 | 95 | 96 | 128..=159 => 2,
            12 | 33 | 76 | 83 | 91 | 97 | 98 | 192..=223 | 576..=578 => 3,
            45 | 46 | 54..=56 | 60..=62 | 101..=124 | 160..=183 | 224.. => 4,
            _ => 1,
        },
    };
    column.column_length() / widest
}

fn field(name: &str, mysql_type: &MySqlType) -> Field {
    let quoted = quote_name(name);
    let conversion = match mysql_type {
        // Uncast, it comes as bytes from a table but as digits from some expressions.
        MySqlType::Bit(_) => Some(format!("CAST({quoted} AS UNSIGNED)")),
        MySqlType::Time(_) => Some(format!("CAST({quoted} AS CHAR)")),
        _ => None,
    };
    Field { column: Column::new(name, hive_type(mysql_type)), source_type: source_type(mysql_type), quoted, conversion }
}

fn source_type(mysql_type: &MySqlType) -> SourceType {
    match *mysql_type {
        MySqlType::Integer { bytes, unsigned } => SourceType::Integer { bytes, unsigned },
        MySqlType::Decimal { precision, .. } if precision > MAX_DECIMAL_PRECISION => SourceType::WideDecimal,
        MySqlType::Bit(bits) => SourceType::Bit(bits),
        MySqlType::Year => SourceType::Year,
        MySqlType::Time(_) => SourceType::Time,
        MySqlType::Char(length) => SourceType::Char(length),
        MySqlType::VarChar(length) => SourceType::Varchar(length),
        _ => SourceType::Plain,
    }
}

fn hive_type(mysql_type: &MySqlType) -> HiveType {
    use MySqlType::*;
    match *mysql_type {
        Integer { bytes, unsigned } => match bytes.saturating_add(unsigned.into()) {
            1 => HiveType::TinyInt,
            2 => HiveType::SmallInt,
            3..=4 => HiveType::Int,
            5..=8 => HiveType::BigInt,
            _ => UNSIGNED_BIGINT,
        },
        Decimal { precision: precision @ ..=MAX_DECIMAL_PRECISION, scale, .. } => HiveType::Decimal(precision, scale),
        Float => HiveType::Float,
        Double => HiveType::Double,
        Bit(1) => HiveType::Boolean,
        Bit(..64) => HiveType::BigInt,
        Bit(_) => UNSIGNED_BIGINT,
        Year => HiveType::SmallInt,
        Date => HiveType::Date,
        DateTime(_) | Timestamp(_) => HiveType::Timestamp,
        Binary(_) | VarBinary(_) | Blob(_) | Geometry => HiveType::Binary,
        Decimal { .. } | Time(_) | Char(_) | VarChar(_) | Text(_) | Enum(_) | Set(_) | Json | Other => HiveType::String,
    }
}
