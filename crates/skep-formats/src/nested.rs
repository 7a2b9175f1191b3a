//! Taking nested arrays apart and putting them together again.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, FieldRef};
use skep_error::{Error, Result};
use skep_types::HiveType;

/// Where the items of one array or map are among those of all rows.
#[inline]
pub(crate) fn items_of(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

/// Where the items of all rows are. In a slice they are only some of those held.
pub(crate) fn all_items(offsets: &[i32]) -> Range<usize> {
    offsets[0] as usize..offsets[offsets.len() - 1] as usize
}

/// The same nesting around other scalars, which `convert` is given in the order of Parquet's columns.
pub(crate) fn map_leaves(array: &ArrayRef, convert: &mut dyn FnMut(&ArrayRef) -> Result<ArrayRef>) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    Ok(match array.data_type() {
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let items = map_leaves(list.values(), convert)?;
            let item = retyped(item, items.data_type());
            Arc::new(ListArray::try_new(item, list.offsets().clone(), items, nulls).map_err(Error::internal)?)
        }
        DataType::Map(entry, _) => {
            let map = array.as_map();
            let entries = map_leaves(&(Arc::new(map.entries().clone()) as ArrayRef), convert)?;
            let entry = retyped(entry, entries.data_type());
            let map = MapArray::try_new(entry, map.offsets().clone(), entries.as_struct().clone(), nulls, false);
            Arc::new(map.map_err(Error::internal)?)
        }
        DataType::Struct(fields) => {
            let columns = array.as_struct().columns().iter().map(|column| map_leaves(column, convert));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let fields = fields.iter().zip(&columns).map(|(field, column)| retyped(field, column.data_type()));
            let whole = StructArray::try_new_with_length(fields.collect(), columns, nulls, array.len());
            Arc::new(whole.map_err(Error::internal)?)
        }
        _ => convert(array)?,
    })
}

fn retyped(field: &FieldRef, data_type: &DataType) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(data_type.clone()))
}

/// Maps of the Hive type `map_type`.
pub(crate) fn map(
    map_type: &HiveType,
    offsets: OffsetBuffer<i32>,
    keys: ArrayRef,
    values: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<MapArray> {
    if let DataType::Map(entry, _) = map_type.to_arrow()
        && let DataType::Struct(pair) = entry.data_type()
    {
        let entries = StructArray::try_new(pair.clone(), vec![keys, values], None)
            .map_err(|_| Error::invalid(format!("a key does not fit {map_type}")))?;
        return MapArray::try_new(entry, offsets, entries, nulls, false).map_err(Error::invalid);
    }
    Err(Error::internal(format!("{map_type} is not a map")))
}
