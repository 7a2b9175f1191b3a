//! Expressions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_error::Span;
use skep_types::HiveType;

use super::{Ident, Macro, OrderKey, Query};

/// Parentheses leave no node. Equality compares spans too.
#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// A bare name. `t.c` is a `Field` of the `Name` `t`, since only the scope can tell a table from a struct.
    Name(Ident),
    Field {
        base: Box<Expr>,
        field: Ident,
    },
    Subscript {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    /// `*` or `t.*`: only ever a whole select item or a whole argument, as in `count(*)`.
    Star {
        qualifier: Option<Ident>,
    },
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// Two or more terms.
    And(Vec<Expr>),
    /// Two or more terms.
    Or(Vec<Expr>),
    Is {
        operand: Box<Expr>,
        negated: bool,
        test: IsTest,
    },
    Between {
        operand: Box<Expr>,
        negated: bool,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    InList {
        operand: Box<Expr>,
        negated: bool,
        list: Vec<Expr>,
    },
    /// `operand op ANY (query)`, of which IN is the case of `=`. `< ALL` is the negation of `>= ANY`, and so on.
    InSubquery {
        operand: Box<Expr>,
        op: BinaryOp,
        negated: bool,
        query: Box<Query>,
    },
    Exists(Box<Query>),
    Subquery(Box<Query>),
    /// `(a, b)`, with two or more items.
    Tuple(Vec<Expr>),
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<When>,
        otherwise: Option<Box<Expr>>,
    },
    Cast {
        operand: Box<Expr>,
        to: HiveType,
    },
    /// `INTERVAL 3 DAY`, `3 DAYS`, `INTERVAL (n) DAY` or `INTERVAL '1-2' YEAR TO MONTH`.
    Interval {
        amount: Box<Expr>,
        unit: IntervalUnit,
    },
    Call(Box<Call>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    TinyInt(i8),
    SmallInt(i16),
    Int(i32),
    BigInt(i64),
    Double(f64),
    /// Without trailing zeros in the fraction, as Hive reads it: `2.50` is 25 with precision 2 and scale 1.
    Decimal {
        unscaled: i128,
        precision: u8,
        scale: u8,
    },
    String(String),
    /// Days since 1970-01-01.
    Date(i32),
    /// Microseconds since 1970-01-01 00:00:00.
    Timestamp(i64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    /// `NOT` or `!`.
    Not,
    Minus,
    Plus,
    BitNot,
}

/// `NOT LIKE`, `NOT RLIKE` and `IS DISTINCT FROM` are a [`UnaryOp::Not`] around their positive forms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `DIV`.
    IntegerDivide,
    Modulo,
    BitAnd,
    BitOr,
    BitXor,
    /// `||`.
    Concat,
    Equal,
    NotEqual,
    /// `<=>` or `IS NOT DISTINCT FROM`.
    NullSafeEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Like,
    /// `RLIKE` or `REGEXP`.
    Rlike,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IsTest {
    Null,
    True,
    False,
}

#[derive(Debug, Clone, PartialEq)]
pub struct When {
    pub condition: Expr,
    pub result: Expr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum IntervalUnit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    YearToMonth,
    DayToSecond,
}

/// A function call. As in Hive, some syntax is only another way to write one:
///
/// - `current_date` and `current_timestamp` without parentheses;
/// - `EXTRACT(unit FROM x)` calls `year`, `quarter`, `month`, `weekofyear`, `day`, `dayofweek`, `hour`, `minute` or
///   `second`;
/// - `FLOOR(x TO unit)` calls `floor_day` and the like.
///
/// A call named after a type, such as `date(x)` or `int(x)`, is an [`ExprKind::Cast`] instead.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: Ident,
    pub distinct: bool,
    pub args: Vec<Expr>,
    pub ignore_nulls: bool,
    pub over: Option<Window>,
    /// Set if the name is not a built-in function's.
    pub definition: Option<Arc<Macro>>,
}

/// `OVER w` is a window with a `base` and nothing else.
#[derive(Debug, Clone, PartialEq)]
pub struct Window {
    /// The named window that this one adds to.
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderKey>,
    pub frame: Option<Frame>,
    pub span: Span,
}

/// A frame written with one bound ends at the current row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(u64),
    CurrentRow,
    Following(u64),
    UnboundedFollowing,
}

impl FrameBound {
    /// How far after the current row the bound lies, so that two bounds can be compared.
    pub fn offset(self) -> i128 {
        match self {
            Self::UnboundedPreceding => i128::MIN,
            Self::Preceding(distance) => -i128::from(distance),
            Self::CurrentRow => 0,
            Self::Following(distance) => i128::from(distance),
            Self::UnboundedFollowing => i128::MAX,
        }
    }
}
