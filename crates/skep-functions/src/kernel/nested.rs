//! Reading and building arrays, maps and structs. A map is an array of structs of a key and a value.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DynComparator, ListArray, MapArray, NullBufferBuilder, StructArray, UInt32Array,
    make_comparator, new_null_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Field};
use skep_error::{Error, Result};
use skep_types::HiveType;

use super::batch::Places;

/// A column of arrays or of maps.
pub(crate) struct Lists {
    /// The items of all the rows.
    pub items: ArrayRef,
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
    places: Places,
}

impl Lists {
    pub(crate) fn of(array: &ArrayRef) -> Result<Self> {
        let (items, offsets): (ArrayRef, _) = match (array.as_list_opt::<i32>(), array.as_map_opt()) {
            (Some(list), _) => (Arc::clone(list.values()), list.offsets()),
            (_, Some(map)) => (Arc::new(map.entries().clone()), map.offsets()),
            _ => return Err(Error::internal(format!("{} is neither an array nor a map", array.data_type()))),
        };
        Ok(Self { items, offsets: offsets.clone(), nulls: array.nulls().cloned(), places: Places::of(array) })
    }

    /// Where a row's items are, or `None` for NULL.
    #[inline]
    pub(crate) fn range(&self, row: usize) -> Option<Range<usize>> {
        let place = self.places.at(row)?;
        Some(self.offsets[place] as usize..self.offsets[place + 1] as usize)
    }

    /// The keys (0) or the values (1) of maps.
    pub(crate) fn side(&self, index: usize) -> &ArrayRef {
        self.items.as_struct().column(index)
    }

    /// The same rows with each item replaced.
    pub(crate) fn holding(&self, list_type: &DataType, items: ArrayRef) -> Result<ArrayRef> {
        assemble(list_type, self.offsets.clone(), self.nulls.clone(), items)
    }
}

fn assemble(to: &DataType, offsets: OffsetBuffer<i32>, nulls: Option<NullBuffer>, items: ArrayRef) -> Result<ArrayRef> {
    Ok(match to {
        DataType::List(item) => {
            Arc::new(ListArray::try_new(Arc::clone(item), offsets, items, nulls).map_err(Error::internal)?)
        }
        DataType::Map(entry, _) => {
            let DataType::Struct(fields) = entry.data_type() else { return Err(Error::internal("a map has no keys")) };
            let entries = StructArray::try_new(fields.clone(), items.as_struct().columns().to_vec(), None);
            let map = entries.and_then(|entries| MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, false));
            Arc::new(map.map_err(Error::internal)?)
        }
        other => return Err(Error::internal(format!("{other} is neither an array nor a map"))),
    })
}

/// The ends of the rows of a column of arrays or maps that is being built.
pub(crate) struct Ends {
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Ends {
    pub(crate) fn new(rows: usize) -> Self {
        Self { offsets: vec![0], nulls: NullBufferBuilder::new(rows) }
    }

    /// Ends a row, at which point there are `items` in all.
    pub(crate) fn push(&mut self, items: usize, valid: bool) -> Result<()> {
        self.offsets.push(i32::try_from(items).map_err(|_| Error::invalid("the arrays hold too many items"))?);
        self.nulls.append(valid);
        Ok(())
    }

    pub(crate) fn finish(mut self, list_type: &DataType, items: ArrayRef) -> Result<ArrayRef> {
        assemble(list_type, OffsetBuffer::new(self.offsets.into()), self.nulls.finish(), items)
    }
}

/// Arrays or maps of `width` items each.
pub(crate) fn even_lists(list_type: &DataType, width: usize, rows: usize, items: ArrayRef) -> Result<ArrayRef> {
    let mut ends = Ends::new(rows);
    (1..=rows).try_for_each(|row| ends.push(row * width, true))?;
    ends.finish(list_type, items)
}

/// Arrays or maps of the `items` that `choose` adds for each row. It is given an empty list.
pub(crate) fn chosen_lists(
    list_type: &DataType,
    rows: usize,
    items: &ArrayRef,
    mut choose: impl FnMut(usize, &mut Vec<usize>) -> Option<()>,
) -> Result<ArrayRef> {
    let (mut ends, mut all, mut chosen) = (Ends::new(rows), Vec::new(), Vec::new());
    for row in 0..rows {
        chosen.clear();
        let valid = choose(row, &mut chosen).is_some();
        all.extend(chosen.iter().map(|&index| index as u32));
        ends.push(all.len(), valid)?;
    }
    ends.finish(list_type, take(items, &UInt32Array::from(all), None).map_err(Error::internal)?)
}

/// One of `items` for each row, or NULL.
pub(crate) fn chosen(
    rows: usize,
    items: &ArrayRef,
    mut choose: impl FnMut(usize) -> Option<usize>,
) -> Result<ArrayRef> {
    let indices: UInt32Array = (0..rows).map(|row| Some(choose(row)? as u32)).collect();
    if indices.null_count() == rows {
        return Ok(new_null_array(items.data_type(), rows));
    }
    take(items, &indices, None).map_err(Error::internal)
}

pub(crate) fn structs(struct_type: &HiveType, columns: Vec<ArrayRef>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let DataType::Struct(fields) = struct_type.to_arrow() else {
        return Err(Error::internal(format!("{struct_type} is not a struct")));
    };
    Ok(Arc::new(StructArray::try_new(fields, columns, nulls).map_err(Error::internal)?))
}

/// The items of maps. A key may still be NULL here.
pub(crate) fn entries(keys: ArrayRef, values: ArrayRef) -> Result<ArrayRef> {
    let field = |name, array: &ArrayRef| Field::new(name, array.data_type().clone(), true);
    let fields = vec![field("key", &keys), field("value", &values)];
    Ok(Arc::new(StructArray::try_new(fields.into(), vec![keys, values], None).map_err(Error::internal)?))
}

/// Compares a value of `left` with one of `right`. NULL is the least.
pub(crate) fn comparator(left: &dyn Array, right: &dyn Array) -> Result<DynComparator> {
    make_comparator(left, right, SortOptions::default()).map_err(Error::unsupported)
}
