//! `collect_list`, `collect_set` and `count(DISTINCT)`.
//!
//! DataFusion's own keep an accumulator for each group, or lose the order in which the values came.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, ListArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, FieldRef, UInt32Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use serde::{Deserialize, Serialize};

use super::gathered::{Gathered, Place};
use super::passes;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Collection {
    List,
    Set,
    /// Called with DISTINCT. Only its groups are counted here, and all else by DataFusion's `count`.
    Count,
}

impl Collection {
    pub(crate) fn of(function: &AggregateUDF) -> Option<Self> {
        function.inner().downcast_ref::<Collect>().map(|collect| collect.kind)
    }

    pub(crate) fn function(self) -> Arc<AggregateUDF> {
        Arc::new(Collect { kind: self, signature: Signature::any(1, Volatility::Immutable) }.into())
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Collect {
    kind: Collection,
    signature: Signature,
}

impl Collect {
    fn groups(&self, args: &AccumulatorArgs) -> Result<Groups> {
        let values = Gathered::new(args.expr_fields[0].data_type(), self.kind != Collection::List)?;
        Ok(Groups { kind: self.kind, values, groups: 0, turns: AtomicU32::new(0) })
    }
}

impl AggregateUDFImpl for Collect {
    fn name(&self) -> &str {
        match self.kind {
            Collection::List => "collect_list",
            Collection::Set => "collect_set",
            Collection::Count => "count",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arg_types: &[DataType]) -> Result<DataType> {
        Ok(if self.kind == Collection::Count {
            DataType::Int64
        } else {
            DataType::new_list(arg_types[0].clone(), true)
        })
    }

    fn default_value(&self, result: &DataType) -> Result<ScalarValue> {
        Ok(match result {
            DataType::List(item) => ScalarValue::List(ScalarValue::new_list_nullable(&[], item.data_type())),
            _ => 0_i64.into(),
        })
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        if self.kind == Collection::Count {
            return count_udaf().state_fields(args);
        }
        let field = |part, data_type| Arc::new(Field::new(format!("{}[{part}]", args.name), data_type, true));
        Ok(vec![field("values", args.return_type().clone()), field("turn", DataType::UInt32)])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        match self.kind {
            Collection::Count => count_udaf().accumulator(args),
            _ => Ok(Box::new(OneGroup(Groups { groups: 1, ..self.groups(&args)? }))),
        }
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        match self.kind {
            Collection::Count => count_udaf().create_sliding_accumulator(args),
            _ => self.accumulator(args),
        }
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        // The optimizer may have made the values distinct already.
        if self.kind == Collection::Count && !args.is_distinct {
            return count_udaf().create_groups_accumulator(args);
        }
        Ok(Box::new(self.groups(&args)?))
    }
}

#[derive(Debug)]
struct Groups {
    kind: Collection,
    values: Gathered,
    groups: usize,
    /// How many states have been given out. Spilled states come back in any order, so each carries its number.
    turns: AtomicU32,
}

impl Groups {
    fn as_state(&self, lists: ListArray) -> Vec<ArrayRef> {
        let turn = self.turns.fetch_add(1, Ordering::Relaxed);
        let turns =
            (self.kind != Collection::Count).then(|| Arc::new(UInt32Array::from_value(turn, lists.len())) as ArrayRef);
        [Arc::new(lists) as ArrayRef].into_iter().chain(turns).collect()
    }

    fn emit<T>(&mut self, emit_to: EmitTo, read: impl FnOnce(&Gathered, usize) -> T) -> T {
        let groups = if let EmitTo::First(groups) = emit_to { groups } else { self.groups };
        let found = read(&self.values, groups);
        self.values.forget(groups);
        self.groups = self.groups.saturating_sub(groups);
        found
    }
}

impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups = total;
        let rows = groups.iter().enumerate().filter(|(row, _)| passes(filter, *row));
        self.values.extend(&values[0], rows.map(|(row, &group)| (row, Place { group: group as u32, turn: 0 })))
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.groups = total;
        let (lists, turns) = (states[0].as_list::<i32>(), states.get(1).map(AsArray::as_primitive::<UInt32Type>));
        // A slice of lists still holds the items of all the others.
        let offset = |row: usize| lists.value_offsets()[row] as usize;
        let items = lists.values().slice(offset(0), offset(lists.len()) - offset(0));
        let places = groups.iter().enumerate().flat_map(|(row, &group)| {
            let place = Place { group: group as u32, turn: turns.map_or(0, |turns| turns.value(row)) };
            (offset(row) - offset(0)..offset(row + 1) - offset(0)).map(move |index| (index, place))
        });
        self.values.extend(&items, places)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        Ok(match self.kind {
            Collection::Count => {
                let counts = self.emit(emit_to, Gathered::counts);
                Arc::new(Int64Array::from_iter_values(counts.into_iter().map(|count| count as i64)))
            }
            _ => Arc::new(self.emit(emit_to, Gathered::lists)?),
        })
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let lists = self.emit(emit_to, Gathered::lists)?;
        Ok(self.as_state(lists))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let kept: BooleanArray = (0..values[0].len()).map(|row| Some(passes(filter, row))).collect();
        let offsets = OffsetBuffer::from_lengths(kept.values().iter().map(usize::from));
        let item = Arc::new(Field::new_list_field(values[0].data_type().clone(), true));
        Ok(self.as_state(ListArray::try_new(item, offsets, arrow::compute::filter(&values[0], &kept)?, None)?))
    }

    fn size(&self) -> usize {
        self.values.size()
    }
}

#[derive(Debug)]
struct OneGroup(Groups);

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(states, &vec![0; states[0].len()], 1)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?, 0_u32.into()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::List(Arc::new(self.0.values.lists(1)?)))
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.0.size()
    }
}
