//! SQLite's conditions for incremental reads.

use skep_types::HiveType;

use super::connect::quote_text;
use crate::source::Floor;
use crate::source::fragment::Lexis;
use crate::source::session::{Dialect, Field};

/// The clock is in UTC, as SQLite's own `CURRENT_TIMESTAMP` is.
pub(super) const DIALECT: Dialect =
    Dialect { lexis: Lexis::Sqlite, clock: "SELECT strftime('%Y-%m-%d %H:%M:%f', 'now')", is_null, reaches };

fn is_null(field: &Field) -> String {
    format!("{} IS NULL", field.quoted)
}

fn reaches(Field { column, quoted, .. }: &Field, floor: &Floor) -> String {
    let text = floor.text();
    match (floor, &column.hive_type) {
        // A cast would stop at 64 bits. Of two runs of digits, the longer is the greater.
        (Floor::Number(_), HiveType::String) => {
            let whole = text.split(['-', '.']).next().unwrap_or_default().trim_start_matches('0');
            let digits = format!("ltrim({quoted}, '0')");
            let length = whole.len();
            format!(
                "{quoted} = '' OR {quoted} GLOB '*[^0-9]*' OR (length({digits}), {digits}) >= ({length}, '{whole}')"
            )
        }
        // The double that stands for a decimal can be just below it.
        (Floor::Number(_), HiveType::Decimal(_, scale)) => {
            format!("{quoted} >= {text} OR round({quoted}, {scale}) >= {text}")
        }
        (Floor::Number(_), _) => format!("{quoted} >= {text}"),
        (Floor::Text(_), _) => format!("CAST({quoted} AS TEXT) COLLATE BINARY >= {}", quote_text(&text)),
        // Times are text in several spellings, which do not sort together.
        (Floor::Date(_) | Floor::Timestamp(_), _) => format!(
            "{quoted} IS NOT NULL AND (typeof({quoted}) <> 'text' OR ifnull(julianday({quoted}) >= julianday('{text}'), 1))"
        ),
    }
}
