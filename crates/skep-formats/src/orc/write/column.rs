//! One column of a stripe: which of its values are NULL, the others, and the index of its row groups.

use std::mem;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::filter;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{RowIndex, RowIndexEntry, Type};
use skep_error::{Error, Result};

use super::compress::Compressor;
use super::statistics::Statistics;
use super::stream::Bits;
use super::values::{Encoded, Values};
use crate::nested::all_items;

pub(super) struct ColumnWriter {
    of: Type,
    present: Bits,
    values: Values,
    group: Statistics,
    ended_groups: Vec<Statistics>,
    index_memory: usize,
}

impl ColumnWriter {
    pub(super) fn new(of: &Type) -> Self {
        let (present, values, group) = (Bits::new(), Values::new(of), Statistics::default());
        Self { of: of.clone(), present, values, group, ended_groups: Vec::new(), index_memory: 0 }
    }

    /// Returns what the columns inside this one must be given, by their numbers. A NULL takes no place in those.
    pub(super) fn write(&mut self, array: ArrayRef, compressor: Compressor) -> Result<Vec<(u32, ArrayRef)>> {
        self.group.count(array.len() - array.null_count(), array.null_count());
        let array = match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => {
                self.present.write(nulls.inner());
                filter(&array, &BooleanArray::from(nulls.inner().clone())).map_err(Error::internal)?
            }
            None => {
                self.present.write_ones(array.len());
                array
            }
        };
        if array.is_empty() {
            return Ok(Vec::new());
        }
        self.values.write(&self.of, &array, &mut self.group, compressor)?;
        Ok(self.of.subtypes.iter().copied().zip(inner_arrays(self.of.kind(), &array)).collect())
    }

    pub(super) fn end_group(&mut self, compressor: Compressor) -> Result<()> {
        self.index_memory += self.group.memory();
        self.ended_groups.push(mem::take(&mut self.group));
        self.present.end_group();
        self.values.end_group(compressor)
    }

    pub(super) fn memory(&self) -> usize {
        self.present.memory() + self.values.memory() + self.index_memory
    }

    /// The last row group must have ended.
    pub(super) fn finish(self, compressor: Compressor) -> Result<(Encoded, RowIndex, Statistics)> {
        let mut whole = Statistics::default();
        self.ended_groups.iter().for_each(|group| whole.merge(group));
        let mut encoded = self.values.finish(&self.of, compressor)?;
        if whole.has_null() {
            encoded.streams.insert(0, (StreamKind::Present, self.present.finish(compressor)?));
        }
        let entries = self.ended_groups.iter().enumerate().map(|(group, statistics)| {
            let positions = encoded.streams.iter().filter_map(|(_, stream)| stream.positions.get(group));
            let positions = positions.flatten().copied().collect();
            RowIndexEntry { positions, statistics: Some(statistics.describe(&self.of)) }
        });
        let index = RowIndex { entry: entries.collect() };
        Ok((encoded, index, whole))
    }
}

fn inner_arrays(kind: Kind, array: &dyn Array) -> Vec<ArrayRef> {
    let used = |inner: &ArrayRef, offsets| {
        let items = all_items(offsets);
        inner.slice(items.start, items.len())
    };
    match kind {
        Kind::List => vec![used(array.as_list::<i32>().values(), array.as_list::<i32>().value_offsets())],
        Kind::Map => {
            let map = array.as_map();
            vec![used(map.keys(), map.value_offsets()), used(map.values(), map.value_offsets())]
        }
        Kind::Struct => array.as_struct().columns().to_vec(),
        _ => Vec::new(),
    }
}
