//! The sums from which variances, covariances and regressions follow.
//!
//! They keep twice the digits of a double, so that subtracting them cancels nothing that matters, and a result does
//! not depend on how the rows were divided between threads.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Float64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

/// A number as a double and the error of that double.
type Sum = [f64; 2];

#[inline]
fn add([left, left_error]: Sum, [right, right_error]: Sum) -> Sum {
    let sum = left + right;
    let taken = sum - left;
    let error = (left - (sum - taken)) + (right - taken) + left_error + right_error;
    let whole = sum + error;
    [whole, error - (whole - sum)]
}

#[inline]
fn multiply([left, left_error]: Sum, [right, right_error]: Sum) -> Sum {
    let product = left * right;
    [product, left.mul_add(right, -product) + left * right_error + left_error * right]
}

/// The count, Σy and Σy², and for pairs also Σx, Σx² and Σxy. `y` is the first argument.
pub(super) struct Moments<'a>(pub &'a [Sum]);

impl Moments<'_> {
    pub(super) fn width(arity: usize) -> usize {
        3 * arity
    }

    /// Takes in one row of the arguments, unless one is NULL.
    #[inline]
    pub(super) fn take(sums: &mut [Sum], args: &[&Float64Array], row: usize) {
        if args.iter().any(|arg| arg.is_null(row)) {
            return;
        }
        let y = [args[0].value(row), 0.0];
        sums[0][0] += 1.0;
        (sums[1], sums[2]) = (add(sums[1], y), add(sums[2], multiply(y, y)));
        if let Some(x) = args.get(1).map(|arg| [arg.value(row), 0.0]) {
            (sums[3], sums[4]) = (add(sums[3], x), add(sums[4], multiply(x, x)));
            sums[5] = add(sums[5], multiply(x, y));
        }
    }

    pub(super) fn count(&self) -> f64 {
        self.0[0][0]
    }

    pub(super) fn sum_y(&self) -> f64 {
        self.0[1][0]
    }

    pub(super) fn sum_x(&self) -> f64 {
        self.0[3][0]
    }

    /// The count times the sum of the squared distances from the mean.
    pub(super) fn yy(&self) -> f64 {
        self.centred(2, 1, 1)
    }

    /// The sum of the squared distances from the mean with Hive's last digits, unless its way loses more than those.
    pub(super) fn plain_spread(&self) -> f64 {
        const SLACK: f64 = 1e-10;
        let (exact, plain) = (self.yy() / self.count(), self.0[2][0] - self.sum_y() * self.sum_y() / self.count());
        if (plain - exact).abs() <= exact * SLACK { plain } else { exact }
    }

    pub(super) fn xx(&self) -> f64 {
        self.centred(4, 3, 3)
    }

    pub(super) fn xy(&self) -> f64 {
        self.centred(5, 1, 3)
    }

    fn centred(&self, products: usize, left: usize, right: usize) -> f64 {
        let whole = multiply(self.0[0], self.0[products]);
        let [found, _] = add(whole, multiply(self.0[left], self.0[right]).map(|part| -part));
        // Rounding must not give equal values a spread.
        let noise = whole[0].abs() * self.count() * 2.0 * f64::EPSILON * f64::EPSILON;
        if found.abs() <= noise { 0.0 } else { found }
    }
}

/// Gives the sums of one or two doubles as an array of doubles.
pub(crate) fn function() -> Arc<AggregateUDF> {
    Arc::new(Function(Signature::variadic_any(Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Function(Signature);

impl AggregateUDFImpl for Function {
    fn name(&self) -> &str {
        "moments"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::new_list(DataType::Float64, true))
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Groups::new(args.exprs.len(), 1)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Groups::new(args.exprs.len(), 0)))
    }
}

#[derive(Debug)]
struct Groups {
    width: usize,
    sums: Vec<Sum>,
}

impl Groups {
    fn new(arity: usize, groups: usize) -> Self {
        let width = Moments::width(arity);
        Self { width, sums: vec![Sum::default(); width * groups] }
    }

    fn update(&mut self, values: &[ArrayRef], groups: impl Iterator<Item = usize>, filter: Option<&BooleanArray>) {
        let args: Vec<_> = values.iter().map(AsArray::as_primitive::<Float64Type>).collect();
        for (row, group) in groups.enumerate().filter(|(row, _)| super::passes(filter, *row)) {
            Moments::take(&mut self.sums[group * self.width..][..self.width], &args, row);
        }
    }

    fn merge(&mut self, states: &[ArrayRef], groups: impl Iterator<Item = usize>) {
        let lists = states[0].as_list::<i32>();
        let (parts, _) = lists.values().as_primitive::<Float64Type>().values().as_chunks::<2>();
        for (start, group) in lists.value_offsets().iter().zip(groups) {
            let sums = self.sums[group * self.width..][..self.width].iter_mut();
            sums.zip(&parts[*start as usize / 2..]).for_each(|(sum, part)| *sum = add(*sum, *part));
        }
    }

    fn lists(&self, sums: Vec<Sum>) -> Result<Arc<ListArray>> {
        if i32::try_from(2 * sums.len()).is_err() {
            return datafusion::common::resources_err!("a statistic has too many groups");
        }
        let offsets = OffsetBuffer::from_repeated_length(2 * self.width, sums.len() / self.width);
        let item = Arc::new(Field::new_list_field(DataType::Float64, true));
        Ok(Arc::new(ListArray::try_new(item, offsets, Arc::new(Float64Array::from(sums.into_flattened())), None)?))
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
        self.sums.resize(total * self.width, Sum::default());
        self.update(values, groups.iter().copied(), filter);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.sums.resize(total * self.width, Sum::default());
        self.merge(states, groups.iter().copied());
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let emit_to = if let EmitTo::First(groups) = emit_to { EmitTo::First(groups * self.width) } else { emit_to };
        let sums = emit_to.take_needed(&mut self.sums);
        Ok(self.lists(sums)?)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![GroupsAccumulator::evaluate(self, emit_to)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let mut rows = Self::new(values.len(), values[0].len());
        rows.update(values, 0..values[0].len(), filter);
        Ok(vec![self.lists(rows.sums)? as ArrayRef])
    }

    fn size(&self) -> usize {
        self.sums.capacity() * size_of::<Sum>()
    }
}

impl Accumulator for Groups {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.update(values, std::iter::repeat_n(0, values[0].len()), None);
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.merge(states, std::iter::repeat_n(0, states[0].len()));
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![Accumulator::evaluate(self)?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.lists(self.sums.clone()).map(ScalarValue::List)
    }

    fn size(&self) -> usize {
        size_of_val(self) + GroupsAccumulator::size(self)
    }
}
