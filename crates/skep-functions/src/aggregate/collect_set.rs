//! `collect_set`. DataFusion's distinct `array_agg` would lose the order in which the values came.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature, Volatility};
use indexmap::IndexMap;
use indexmap::map::Entry;

pub(super) fn function() -> Arc<AggregateUDF> {
    Arc::new(CollectSet(Signature::any(1, Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CollectSet(Signature);

impl AggregateUDFImpl for CollectSet {
    fn name(&self) -> &str {
        "collect_set"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        Ok(DataType::new_list(arg_types[0].clone(), true))
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let item_type = args.expr_fields[0].data_type().clone();
        Ok(Box::new(Seen { item_type, counts: IndexMap::new(), bytes: 0 }))
    }
}

#[derive(Debug)]
struct Seen {
    item_type: DataType,
    /// How often each value is in the group, so that it can leave a window frame again.
    counts: IndexMap<ScalarValue, usize>,
    bytes: usize,
}

fn present(array: &dyn Array) -> impl Iterator<Item = Result<ScalarValue>> {
    (0..array.len()).filter(|&row| array.is_valid(row)).map(|row| ScalarValue::try_from_array(array, row))
}

impl Accumulator for Seen {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for value in present(&values[0]) {
            let value = value?;
            if let Some(count) = self.counts.get_mut(&value) {
                *count += 1;
            } else {
                // A nested value would otherwise keep its whole batch in memory.
                let value = value.compacted();
                self.bytes += value.size();
                self.counts.insert(value, 1);
            }
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for value in present(&values[0]) {
            if let Entry::Occupied(mut count) = self.counts.entry(value?) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    self.bytes -= count.shift_remove_entry().0.size();
                }
            }
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        states[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.update_batch(&[values]))
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let values: Vec<_> = self.counts.keys().cloned().collect();
        Ok(ScalarValue::List(ScalarValue::new_list_nullable(&values, &self.item_type)))
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.bytes + self.counts.capacity() * 3 * size_of::<usize>()
    }
}
