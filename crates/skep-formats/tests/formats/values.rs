//! Random tables of every type.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int8Array,
    Int16Array, Int32Array, Int64Array, ListArray, MapArray, RecordBatch, StringArray, StructArray,
    TimestampMicrosecondArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use fastrand::Rng;
use proptest::prelude::*;
use skep_types::calendar::MICROS_PER_DAY;
use skep_types::{Column, HiveType};

use crate::files::{batch, columns};

const FIRST_DAY: i32 = -719_162;
const LAST_DAY: i32 = 2_932_896;

pub(crate) fn table() -> impl Strategy<Value = (Vec<Column>, RecordBatch)> {
    (prop::collection::vec(hive_type(), 1..5), 0..20_usize, any::<u64>()).prop_map(|(types, rows, seed)| {
        let (columns, mut rng) = (columns(&types), Rng::with_seed(seed));
        let batch = batch(&columns, types.iter().map(|hive_type| array(hive_type, rows + 1, &mut rng)).collect());
        // Writers are often given slices.
        (columns, batch.slice(1, rows))
    })
}

/// The same table with strings as the keys of its maps, which Avro needs.
pub(crate) fn text_keyed((typed, values): (Vec<Column>, RecordBatch)) -> (Vec<Column>, RecordBatch) {
    fn keyed(hive_type: &HiveType) -> HiveType {
        match hive_type {
            HiveType::Array(item) => HiveType::Array(keyed(item).into()),
            HiveType::Map(_, value) => HiveType::Map(HiveType::String.into(), keyed(value).into()),
            HiveType::Struct(members) => {
                HiveType::Struct(members.iter().map(|(name, member)| (name.clone(), keyed(member))).collect())
            }
            scalar => scalar.clone(),
        }
    }
    let types: Vec<_> = typed.iter().map(|column| keyed(&column.hive_type)).collect();
    let arrays = values.columns().iter().zip(&types).map(|(array, to)| cast(array, &to.to_arrow()).unwrap());
    (columns(&types), batch(&columns(&types), arrays.collect()))
}

fn hive_type() -> impl Strategy<Value = HiveType> {
    use HiveType::*;
    let scalars = vec![
        Boolean,
        TinyInt,
        SmallInt,
        Int,
        BigInt,
        Float,
        Double,
        Decimal(1, 0),
        Decimal(18, 4),
        Decimal(19, 19),
        Decimal(38, 10),
        String,
        Varchar(9),
        Char(9),
        Binary,
        Date,
        Timestamp,
    ];
    prop::sample::select(scalars).prop_recursive(3, 6, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|item| Array(item.into())),
            inner.clone().prop_map(|value| Map(Int.into(), value.into())),
            (inner.clone(), inner).prop_map(|(a, b)| Struct(vec![("a".into(), a), ("b".into(), b)])),
        ]
    })
}

pub(crate) fn array(hive_type: &HiveType, rows: usize, rng: &mut Rng) -> ArrayRef {
    let nulls = Some(NullBuffer::from_iter((0..rows).map(|_| rng.u8(..5) > 0)));
    let offsets = OffsetBuffer::<i32>::from_lengths((0..rows).map(|_| rng.usize(..3)));
    let items = offsets[rows] as usize;
    match (hive_type, hive_type.to_arrow()) {
        (HiveType::Array(item), DataType::List(field)) => {
            Arc::new(ListArray::new(field, offsets, array(item, items, rng), nulls))
        }
        (HiveType::Map(_, value), DataType::Map(entry, _)) => {
            let DataType::Struct(pair) = entry.data_type().clone() else { unreachable!() };
            let keys = Arc::new(Int32Array::from_iter_values(0..items as i32));
            let entries = StructArray::new(pair, vec![keys, array(value, items, rng)], None);
            Arc::new(MapArray::new(entry, offsets, entries, nulls, false))
        }
        (HiveType::Struct(members), DataType::Struct(fields)) => {
            let members = members.iter().map(|(_, member)| array(member, rows, rng));
            Arc::new(StructArray::new(fields, members.collect(), nulls))
        }
        _ => scalars(hive_type, rows, rng),
    }
}

fn scalars(hive_type: &HiveType, rows: usize, rng: &mut Rng) -> ArrayRef {
    let mut pick = Picker { rows, rng };
    match *hive_type {
        HiveType::Boolean => Arc::new(BooleanArray::from(pick.each(Rng::bool))),
        HiveType::TinyInt => Arc::new(Int8Array::from(pick.each(|rng| rng.i8(..)))),
        HiveType::SmallInt => Arc::new(Int16Array::from(pick.each(|rng| rng.i16(..)))),
        HiveType::Int => Arc::new(Int32Array::from(pick.each(|rng| rng.i32(..)))),
        HiveType::BigInt => Arc::new(Int64Array::from(pick.each(|rng| rng.i64(..)))),
        HiveType::Float => Arc::new(Float32Array::from(pick.each(|rng| rng.f32() / (rng.f32() - 0.5)))),
        HiveType::Double => Arc::new(Float64Array::from(pick.each(|rng| f64::from_bits(rng.u64(..0x7FF << 52))))),
        HiveType::Decimal(precision, _) => {
            let most = 10_i128.pow(precision.into()) - 1;
            let values = Decimal128Array::from(pick.each(|rng| rng.i128(-most..=most)));
            Arc::new(values.with_data_type(hive_type.to_arrow()))
        }
        HiveType::Date => Arc::new(Date32Array::from(pick.each(|rng| rng.i32(FIRST_DAY..=LAST_DAY)))),
        HiveType::Timestamp => Arc::new(TimestampMicrosecondArray::from(
            pick.each(|rng| i64::from(rng.i32(FIRST_DAY..=LAST_DAY)) * MICROS_PER_DAY + rng.i64(0..MICROS_PER_DAY)),
        )),
        HiveType::Binary => Arc::new(BinaryArray::from_iter(pick.each(|rng| vec![rng.u8(..); rng.usize(..5)]))),
        _ => Arc::new(StringArray::from(pick.each(|rng| {
            let pieces = ["a", "n", "华", "\\", "\\N", ",", "\n", "\r", "\u{1}", "\u{2}", "\u{FEFF}", "\""];
            (0..rng.usize(..3)).map(|_| rng.choice(pieces).unwrap()).collect::<String>()
        }))),
    }
}

struct Picker<'a> {
    rows: usize,
    rng: &'a mut Rng,
}

impl Picker<'_> {
    fn each<T>(&mut self, value: impl Fn(&mut Rng) -> T) -> Vec<Option<T>> {
        (0..self.rows).map(|_| (self.rng.u8(..5) > 0).then(|| value(self.rng))).collect()
    }
}
