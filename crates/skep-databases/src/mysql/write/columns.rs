//! MySQL's columns as a target: what each holds, and which to declare for a Hive type.

use skep_types::{Column, HiveType};

use crate::mysql::connect::{quote_name, quote_text};
use crate::mysql::schema::{ColumnSchema, MySqlType, TableSchema};
use crate::target::{Domain, LAST_OF_THREE_BYTES, Table, TargetColumn};

/// A row has 65,535 bytes, and a character can take four. The rest is left for columns of other types.
const CHARACTERS_IN_A_ROW: u32 = 12_000;
const CHARACTERS_IN_A_COMMENT: usize = 1024;

pub(super) fn table(schema: TableSchema) -> Table {
    let no_rollback = (!schema.transactional).then(|| match &schema.engine {
        Some(engine) if !schema.is_view => format!("its engine, {engine}, cannot roll back"),
        _ => "it is a view, whose tables may not roll back".to_owned(),
    });
    let keys = schema.indexes.into_iter().filter(|index| index.unique && !index.partial);
    Table {
        columns: schema.columns.into_iter().map(column).collect(),
        keys: keys.map(|index| index.columns).collect(),
        no_rollback,
    }
}

fn column(schema: ColumnSchema) -> TargetColumn {
    let domain = domain(&schema);
    let ColumnSchema { name, declared, nullable, has_default, auto_increment, generated, .. } = schema;
    TargetColumn { name, declared, domain, nullable, has_default, auto_increment, generated }
}

fn domain(column: &ColumnSchema) -> Domain {
    // For other character sets, the server warns of what is too long or cannot be written.
    let (is_utf8, highest) = match column.charset.as_deref() {
        Some("utf8mb4") => (true, char::MAX),
        Some("utf8mb3" | "utf8") => (true, LAST_OF_THREE_BYTES),
        Some("ascii") => (true, '\x7F'),
        _ => (false, char::MAX),
    };
    let text = |characters: u32, bytes, keeps_trailing_spaces| Domain::Text {
        characters: characters as usize,
        bytes,
        highest,
        keeps_trailing_spaces,
        nul: true,
    };
    match column.mysql_type {
        MySqlType::Integer { bytes, unsigned: false } => Domain::signed(u32::from(bytes) * 8),
        MySqlType::Integer { bytes, unsigned: true } => Domain::unsigned(u32::from(bytes) * 8),
        MySqlType::Bit(bits) => Domain::unsigned(bits.into()),
        MySqlType::Year => Domain::Year,
        MySqlType::Decimal { precision, scale, unsigned } => {
            Domain::Decimal { precision, scale, unsigned, binary: false }
        }
        MySqlType::Float | MySqlType::Double => Domain::Floating {
            single: column.mysql_type == MySqlType::Float,
            // As in `double(10,2)`.
            scale: column.declared.split([',', ')']).nth(1).and_then(|digits| digits.parse().ok()),
            infinite: false,
            nan: false,
        },
        MySqlType::Date => Domain::Date,
        MySqlType::DateTime(digits) | MySqlType::Timestamp(digits) => Domain::Timestamp(digits),
        MySqlType::Time(digits) => Domain::Time(digits),
        MySqlType::Char(length) => text(length, usize::MAX, false),
        MySqlType::VarChar(length) => text(length, usize::MAX, true),
        MySqlType::Text(bytes) => text(bytes, if is_utf8 { bytes as usize } else { usize::MAX }, true),
        MySqlType::Binary(length) => Domain::Bytes(length as usize..=length as usize),
        MySqlType::VarBinary(length) | MySqlType::Blob(length) => Domain::Bytes(0..=length as usize),
        MySqlType::Geometry => Domain::Bytes(0..=usize::MAX),
        MySqlType::Enum(ref members) => Domain::Enum(members.clone()),
        MySqlType::Set(ref members) => Domain::Set(members.clone()),
        MySqlType::Json => Domain::Json { rounds: true },
        MySqlType::Other => Domain::TEXT,
    }
}

/// What follows the name in `CREATE TABLE`.
pub(super) fn definition(columns: &[Column]) -> String {
    let mut room = CHARACTERS_IN_A_ROW;
    let columns = columns.iter().map(|column| {
        let comment: String =
            column.comment.iter().flat_map(|text| text.chars()).take(CHARACTERS_IN_A_COMMENT).collect();
        format!(
            "{} {} COMMENT {}",
            quote_name(&column.name),
            declare(&column.hive_type, &mut room),
            quote_text(&comment)
        )
    });
    format!("({}) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4", columns.collect::<Vec<_>>().join(", "))
}

/// `room` is the number of characters that the row itself can still hold.
fn declare(hive_type: &HiveType, room: &mut u32) -> String {
    match *hive_type {
        HiveType::Boolean => "tinyint(1)".to_owned(),
        HiveType::Timestamp => "datetime(6)".to_owned(),
        HiveType::Binary => "longblob".to_owned(),
        HiveType::Varchar(length) | HiveType::Char(length) if length <= *room => {
            *room -= length;
            hive_type.to_string()
        }
        _ if hive_type.is_numeric() || hive_type.is_temporal() => hive_type.to_string(),
        _ => "longtext".to_owned(),
    }
}
