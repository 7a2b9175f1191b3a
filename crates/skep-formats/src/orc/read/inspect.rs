//! The columns of an ORC file that no table describes.

use orc_rust::proto::Type;
use orc_rust::proto::r#type::Kind;
use skep_error::Result;
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::column::holds_microseconds;
use super::tail::Tail;
use crate::Split;
use crate::reader::Declared;

const MAX_DEPTH: usize = 32;

pub(crate) fn declared(split: Split) -> Result<Declared> {
    let tail = Tail::read(split.content, split.bytes)?;
    let types = tail.root().subtypes.iter().map(|&id| hive_type(&tail.footer.types, id, 0));
    Ok(tail.root().field_names.iter().cloned().zip(types).collect())
}

fn hive_type(types: &[Type], id: u32, depth: usize) -> Option<HiveType> {
    let stored = types.get(id as usize).filter(|_| depth < MAX_DEPTH)?;
    let mut parts = stored.subtypes.iter().map(|&id| hive_type(types, id, depth + 1));
    Some(match Kind::try_from(stored.kind.unwrap_or_default()).ok()? {
        Kind::Boolean => HiveType::Boolean,
        Kind::Byte => HiveType::TinyInt,
        Kind::Short => HiveType::SmallInt,
        Kind::Int => HiveType::Int,
        Kind::Long if holds_microseconds(stored) => HiveType::Timestamp,
        Kind::Long => HiveType::BigInt,
        Kind::Float => HiveType::Float,
        Kind::Double => HiveType::Double,
        Kind::Decimal => {
            let (precision, scale) = (u8::try_from(stored.precision()).ok()?, u8::try_from(stored.scale()).ok()?);
            (scale.max(1)..=MAX_DECIMAL_PRECISION)
                .contains(&precision)
                .then_some(HiveType::Decimal(precision, scale))?
        }
        Kind::String | Kind::Varchar | Kind::Char => HiveType::String,
        Kind::Binary => HiveType::Binary,
        Kind::Date => HiveType::Date,
        Kind::Timestamp | Kind::TimestampInstant => HiveType::Timestamp,
        Kind::List => HiveType::Array(parts.next()??.into()),
        Kind::Map => HiveType::Map(parts.next()??.into(), parts.next()??.into()),
        Kind::Struct => {
            let members = stored.field_names.iter().zip(parts).map(|(name, part)| Some((name.clone(), part?)));
            HiveType::Struct(members.collect::<Option<_>>()?)
        }
        Kind::Union => return None,
    })
}
