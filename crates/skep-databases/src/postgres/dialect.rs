//! PostgreSQL's conditions for incremental reads.

use skep_types::HiveType;

use crate::source::Floor;
use crate::source::fragment::Lexis;
use crate::source::session::{Dialect, Field};

/// A `timestamptz` is read in UTC, and a `timestamp` is often in the server's zone. The earlier clock is safe for both.
const CLOCK: &str = "SELECT least(now() AT TIME ZONE 'UTC', localtimestamp)::text";

pub(super) const DIALECT: Dialect = Dialect { lexis: Lexis::Postgres, clock: CLOCK, is_null, reaches };

fn is_null(field: &Field) -> String {
    format!("{} IS NULL", field.quoted)
}

fn reaches(Field { column, quoted, .. }: &Field, floor: &Floor) -> String {
    let text = floor.text();
    let as_text = format!("{quoted}::text COLLATE \"C\"");
    let if_like = |pattern: &str, comparison: String| {
        format!("CASE WHEN {as_text} ~ '^{pattern}$' THEN {comparison} ELSE {quoted} IS NOT NULL END")
    };
    match (floor, &column.hive_type) {
        _ if floor.is_before_all_dates() => format!("{quoted} IS NOT NULL"),
        (Floor::Number(_), HiveType::String) => if_like("[0-9]{1,255}", format!("{quoted}::text::numeric >= {text}")),
        (Floor::Number(_), HiveType::Float) => format!("{quoted} >= ({text})::real"),
        (Floor::Number(_), _) => format!("{quoted} >= {text}"),
        (Floor::Text(_), _) => format!("convert_to({quoted}::text, 'UTF8') >= '\\x{}'", hex::encode(text)),
        // Only a `timestamptz` heeds the offset.
        (Floor::Date(_), HiveType::Date | HiveType::Timestamp) => format!("{quoted} >= '{text} 00:00:00+00'"),
        (_, HiveType::Date | HiveType::Timestamp) => format!("{quoted} >= '{text}+00'"),
        // A cast would fail on text that is no time. Times spelt in full sort as text.
        _ => if_like(
            "[0-9]{4}-[0-9]{2}-[0-9]{2}( [0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?)?",
            format!("{as_text} >= '{}'", text.trim_end_matches(" 00:00:00")),
        ),
    }
}
