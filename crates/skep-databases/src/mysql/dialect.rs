//! MySQL's conditions for incremental reads.

use skep_types::HiveType;

use crate::source::Floor;
use crate::source::fragment::Lexis;
use crate::source::session::{Dialect, Field};

pub(super) const DIALECT: Dialect = Dialect { lexis: Lexis::MySql, clock: "SELECT NOW(6)", is_null, reaches };

fn is_null(Field { column, quoted, .. }: &Field) -> String {
    if column.hive_type.is_temporal() {
        format!("{quoted} IS NULL OR {quoted} = 0")
    } else {
        format!("{quoted} IS NULL")
    }
}

fn reaches(Field { column, quoted, .. }: &Field, floor: &Floor) -> String {
    let text = floor.text();
    match (floor, &column.hive_type) {
        // The server takes a date before its calendar for NULL, which no row would reach.
        _ if floor.is_before_all_dates() => format!("{quoted} IS NOT NULL"),
        // Left to itself, the server would compare text with a number as doubles, and an ENUM by its position.
        (Floor::Number(_), HiveType::String) => format!(
            "CHAR_LENGTH({quoted}) NOT BETWEEN 1 AND 65 OR {quoted} REGEXP '[^0-9]' \
             OR CAST(CONCAT({quoted}) AS DECIMAL(65)) >= {text}"
        ),
        (Floor::Number(_), HiveType::Float) => format!("{quoted} >= CAST({text} AS FLOAT)"),
        (Floor::Number(_), _) => format!("{quoted} >= {text}"),
        (Floor::Text(_), _) => format!("CAST(CONVERT({quoted} USING utf8mb4) AS BINARY) >= X'{}'", hex::encode(text)),
        (_, HiveType::Date | HiveType::Timestamp) => format!("{quoted} >= '{text}'"),
        _ => {
            let time = format!("CAST({quoted} AS DATETIME(6))");
            format!("{time} >= '{text}' OR {quoted} IS NOT NULL AND COALESCE(YEAR({time}), 0) = 0")
        }
    }
}
