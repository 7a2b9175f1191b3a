//! A result's columns, as HiveServer2 describes them.

use skep_types::{Column, HiveType};

use super::messages::{ColumnDescription, Described, Primitive, Qualifier, Qualifiers, Schema, Type, TypeEntry};
use crate::sessions::Answer;

impl Described {
    pub(super) fn of(answer: &Answer) -> Self {
        let describe = |((column, name), position): ((&Column, &String), i32)| {
            let entry = TypeEntry { primitive: primitive(&column.hive_type), ..TypeEntry::default() };
            let of_type = Type { entries: vec![entry], ..Type::default() };
            let (name, comment) = (name.clone(), column.comment.clone());
            ColumnDescription { name, of_type, position, comment, ..ColumnDescription::default() }
        };
        let columns = answer.columns.iter().zip(&answer.qualified_names).zip(1..).map(describe).collect();
        Self { schema: Schema { columns, ..Schema::default() }, ..Self::default() }
    }
}

/// Hive gives even a nested type as a bare `TTypeId`, and drivers look nowhere else.
fn primitive(hive_type: &HiveType) -> Primitive {
    let length = |length: &u32| vec![("characterMaximumLength", length.cast_signed())];
    let (id, qualifiers) = match hive_type {
        HiveType::Boolean => (0, vec![]),
        HiveType::TinyInt => (1, vec![]),
        HiveType::SmallInt => (2, vec![]),
        HiveType::Int => (3, vec![]),
        HiveType::BigInt => (4, vec![]),
        HiveType::Float => (5, vec![]),
        HiveType::Double => (6, vec![]),
        HiveType::String => (7, vec![]),
        HiveType::Timestamp => (8, vec![]),
        HiveType::Binary => (9, vec![]),
        HiveType::Array(_) => (10, vec![]),
        HiveType::Map(..) => (11, vec![]),
        HiveType::Struct(_) => (12, vec![]),
        HiveType::Decimal(precision, scale) => {
            (15, vec![("precision", (*precision).into()), ("scale", (*scale).into())])
        }
        HiveType::Void => (16, vec![]),
        HiveType::Date => (17, vec![]),
        HiveType::Varchar(most) => (18, length(most)),
        HiveType::Char(most) => (19, length(most)),
        HiveType::IntervalYearMonth => (20, vec![]),
        HiveType::IntervalDayTime => (21, vec![]),
    };
    let named = |&(name, number): &(&str, i32)| (name.to_owned(), Qualifier { number, ..Qualifier::default() });
    let all = Qualifiers { by_name: qualifiers.iter().map(named).collect(), ..Qualifiers::default() };
    Primitive { id, qualifiers: (!qualifiers.is_empty()).then_some(all), ..Primitive::default() }
}
