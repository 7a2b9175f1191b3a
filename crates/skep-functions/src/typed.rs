//! An expression together with its Hive type.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, lit};
use skep_error::{Error, Result};
use skep_hiveql::ast::Literal;
use skep_types::HiveType;

/// The Arrow type of `expr` is always `hive_type.to_arrow()`.
#[derive(Debug, Clone, PartialEq)]
pub struct Typed {
    pub expr: Expr,
    pub hive_type: HiveType,
}

impl Typed {
    pub fn new(expr: Expr, hive_type: HiveType) -> Self {
        Self { expr, hive_type }
    }

    pub fn literal(literal: &Literal) -> Self {
        match *literal {
            Literal::Null => Self::null(),
            Literal::Boolean(value) => Self::boolean(value),
            Literal::TinyInt(value) => Self::new(lit(value), HiveType::TinyInt),
            Literal::SmallInt(value) => Self::new(lit(value), HiveType::SmallInt),
            Literal::Int(value) => Self::int(value),
            Literal::BigInt(value) => Self::bigint(value),
            Literal::Double(value) => Self::double(value),
            Literal::Decimal { unscaled, precision, scale } => Self::decimal(unscaled, precision, scale),
            Literal::String(ref value) => Self::string(value),
            Literal::Date(days) => Self::date(days),
            Literal::Timestamp(micros) => Self::timestamp(micros),
        }
    }

    /// A bare `NULL`.
    pub fn null() -> Self {
        Self::new(lit(ScalarValue::Null), HiveType::Void)
    }

    pub(crate) fn null_of(hive_type: &HiveType) -> Result<Self> {
        let null = ScalarValue::try_new_null(&hive_type.to_arrow()).map_err(Error::internal)?;
        Ok(Self::new(lit(null), hive_type.clone()))
    }

    pub fn boolean(value: bool) -> Self {
        Self::new(lit(value), HiveType::Boolean)
    }

    pub fn int(value: i32) -> Self {
        Self::new(lit(value), HiveType::Int)
    }

    pub fn bigint(value: i64) -> Self {
        Self::new(lit(value), HiveType::BigInt)
    }

    pub fn double(value: f64) -> Self {
        Self::new(lit(value), HiveType::Double)
    }

    pub fn decimal(unscaled: i128, precision: u8, scale: u8) -> Self {
        let value = ScalarValue::Decimal128(Some(unscaled), precision, scale.cast_signed());
        Self::new(lit(value), HiveType::Decimal(precision, scale))
    }

    pub fn string(value: impl Into<String>) -> Self {
        Self::new(lit(value.into()), HiveType::String)
    }

    /// From days since 1970-01-01.
    pub fn date(days: i32) -> Self {
        Self::new(lit(ScalarValue::Date32(Some(days))), HiveType::Date)
    }

    /// From microseconds since 1970-01-01 00:00:00.
    pub fn timestamp(micros: i64) -> Self {
        Self::new(lit(ScalarValue::TimestampMicrosecond(Some(micros), None)), HiveType::Timestamp)
    }

    /// The value of a constant. Casts, arithmetic and most functions of constants are constants too.
    pub fn constant(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    /// The value of a string constant that is not NULL.
    pub(crate) fn constant_text(&self) -> Option<&str> {
        self.constant()?.try_as_str()?
    }

    /// The value of an integer constant that is not NULL.
    pub(crate) fn constant_integer(&self) -> Option<i64> {
        match *self.constant()? {
            ScalarValue::Int8(value) => value.map(i64::from),
            ScalarValue::Int16(value) => value.map(i64::from),
            ScalarValue::Int32(value) => value.map(i64::from),
            ScalarValue::Int64(value) => value,
            _ => None,
        }
    }

    pub(crate) fn test(expr: Expr) -> Self {
        Self::new(expr, HiveType::Boolean)
    }
}
