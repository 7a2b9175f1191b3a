//! Hive's types, as JDBC describes them.

use skep_engine::Rows;
use skep_error::Result;
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::sheet::{NULL, Sheet};

pub(super) const NULLABLE: i32 = 1;
const SEARCHABLE: i32 = 3;
const NOT_SEARCHABLE: i32 = 0;
const UNBOUNDED: u32 = i32::MAX.cast_unsigned();

pub(super) struct SqlType {
    pub(super) name: String,
    /// From `java.sql.Types`.
    pub(super) code: i32,
    pub(super) size: Option<u32>,
    /// Those after the point.
    pub(super) digits: Option<u32>,
    pub(super) radix: Option<u32>,
}

impl SqlType {
    pub(super) fn of(hive_type: &HiveType) -> Self {
        let (code, size, digits) = match *hive_type {
            HiveType::Void => (0, None, None),
            HiveType::Boolean => (16, None, Some(0)),
            HiveType::TinyInt => (-6, Some(3), Some(0)),
            HiveType::SmallInt => (5, Some(5), Some(0)),
            HiveType::Int => (4, Some(10), Some(0)),
            HiveType::BigInt => (-5, Some(19), Some(0)),
            HiveType::Float => (6, Some(7), Some(7)),
            HiveType::Double => (8, Some(15), Some(15)),
            HiveType::Decimal(precision, scale) => (3, Some(precision.into()), Some(scale.into())),
            HiveType::String => (12, Some(UNBOUNDED), None),
            HiveType::Varchar(length) => (12, Some(length), None),
            HiveType::Char(length) => (1, Some(length), None),
            HiveType::Binary => (-2, Some(UNBOUNDED), None),
            HiveType::Date => (91, Some(10), None),
            HiveType::Timestamp => (93, Some(29), Some(9)),
            HiveType::Array(_) => (2003, None, None),
            HiveType::Map(..) => (2000, None, None),
            HiveType::Struct(_) => (2002, None, None),
            HiveType::IntervalYearMonth | HiveType::IntervalDayTime => (1111, None, None),
        };
        let name = if hive_type.is_nested() { hive_type.to_string() } else { keyword(hive_type) };
        Self { name, code, size, digits, radix: hive_type.is_numeric().then_some(10) }
    }
}

pub(crate) fn type_info() -> Result<Rows> {
    #[rustfmt::skip]
    let mut sheet = Sheet::new([
        "TYPE_NAME", "DATA_TYPE int", "PRECISION int", "LITERAL_PREFIX", "LITERAL_SUFFIX", "CREATE_PARAMS",
        "NULLABLE smallint", "CASE_SENSITIVE boolean", "SEARCHABLE smallint", "UNSIGNED_ATTRIBUTE boolean",
        "FIXED_PREC_SCALE boolean", "AUTO_INCREMENT boolean", "LOCAL_TYPE_NAME", "MINIMUM_SCALE smallint",
        "MAXIMUM_SCALE smallint", "SQL_DATA_TYPE int", "SQL_DATETIME_SUB int", "NUM_PREC_RADIX int",
    ]);
    for hive_type in one_of_each() {
        let (sql, is_numeric) = (SqlType::of(&hive_type), hive_type.is_numeric());
        let searchable = if hive_type.is_nested() { NOT_SEARCHABLE } else { SEARCHABLE };
        #[rustfmt::skip]
        sheet.push([
            &keyword(&hive_type), &sql.code, &sql.size.filter(|_| is_numeric), NULL, NULL, NULL,
            &NULLABLE, &(hive_type == HiveType::String), &searchable, &!is_numeric,
            &false, &false, NULL, &0,
            &0, NULL, NULL, &sql.radix,
        ]);
    }
    sheet.finish()
}

/// Without a length, a precision or the types inside it.
fn keyword(hive_type: &HiveType) -> String {
    hive_type.to_string().split(['(', '<']).next().unwrap_or_default().to_uppercase()
}

/// In Hive's order.
#[rustfmt::skip]
fn one_of_each() -> [HiveType; 20] {
    use HiveType::*;
    [
        Void, Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double, String, Char(1), Varchar(1), Date, Timestamp,
        IntervalYearMonth, IntervalDayTime, Binary, Decimal(MAX_DECIMAL_PRECISION, 0),
        Array(Box::new(Void)), Map(Box::new(Void), Box::new(Void)), Struct(Vec::new()),
    ]
}
