//! Filtering rows inside a scan, by the query's conditions and by the keys that its joins have found.
//!
//! Each condition sees only the rows that passed those before it, and one on a dictionary tests each of its values once.
//! Columns are copied last, for the rows that are left.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{FilterBuilder, concat_batches, take};
use arrow::datatypes::{Schema, SchemaRef, UInt32Type};
use datafusion::common::cast::as_boolean_array;
use datafusion::error::Result;
use datafusion::physical_expr::expressions::DynamicFilterPhysicalExpr;
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};
use datafusion::physical_expr_common::physical_expr::snapshot_physical_expr;
use futures::{Stream, stream};
use itertools::Itertools;
use skep_formats::spelled_out;
use skep_types::batch_of;
use tokio::task::coop::consume_budget;

use crate::error::to_datafusion;

/// A join's keys that kept most of a batch are not worth testing, and are tried again after so many batches.
const RESTING_BATCHES: usize = 15;
const GATHERED_BYTES: usize = 4 << 20;

/// Whether the filter is the keys of a join, which are known only once the query runs.
pub(super) fn is_from_join(filter: &Arc<dyn PhysicalExpr>) -> bool {
    filter.is::<DynamicFilterPhysicalExpr>()
}

pub(super) struct Sieve {
    tests: Vec<Test>,
    /// The first columns of the batches. The others are only there to be tested.
    output: SchemaRef,
}

struct Test {
    condition: Arc<dyn PhysicalExpr>,
    columns: Vec<usize>,
    schema: SchemaRef,
    /// A join's, which drops the same rows itself if this does not.
    is_optional: bool,
    resting: usize,
    /// The latest dictionary, and whether each of its values and then NULL passes. `None` if testing one failed.
    verdicts: Option<(ArrayRef, Option<Vec<bool>>)>,
}

/// Positions in a batch, or `None` for all.
type Kept = Option<UInt32Array>;

impl Sieve {
    /// A join's filter counts as it is now. It keeps everything until the join has read its other side.
    pub(super) fn new(filters: &[Arc<dyn PhysicalExpr>], read: &Schema, output: SchemaRef) -> Result<Self> {
        let mut tests = Vec::new();
        for filter in filters {
            let is_optional = is_from_join(filter);
            for condition in split_conjunction(&snapshot_physical_expr(Arc::clone(filter))?) {
                let columns = collect_columns(condition);
                let mut columns: Vec<_> = columns.iter().map(|column| read.index_of(column.name())).try_collect()?;
                columns.sort_unstable();
                let schema = Arc::new(read.project(&columns)?);
                let condition = reassign_expr_columns(Arc::clone(condition), &schema)?;
                tests.push(Test { condition, columns, schema, is_optional, resting: 0, verdicts: None });
            }
        }
        Ok(Self { tests, output })
    }

    /// Gathers what is left of `batches` until it has `least_rows`.
    pub(super) fn sift_all(
        self,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send,
        least_rows: usize,
    ) -> impl Stream<Item = Result<RecordBatch>> + Send {
        stream::try_unfold((self, batches.fuse()), move |(mut sieve, mut batches)| async move {
            let (mut pieces, mut rows, mut bytes) = (Vec::new(), 0, 0);
            while rows < least_rows.max(1) && bytes < GATHERED_BYTES {
                // Lets Ctrl-C stop a scan in which no row passes.
                consume_budget().await;
                let Some(batch) = batches.next() else { break };
                let piece = sieve.sift(&batch?)?;
                if piece.num_rows() > 0 {
                    (rows, bytes) = (rows + piece.num_rows(), bytes + piece.get_array_memory_size());
                    pieces.push(piece);
                }
            }
            let batch = if pieces.len() > 1 { Some(concat_batches(&sieve.output, &pieces)?) } else { pieces.pop() };
            Ok(batch.map(|batch| (batch, (sieve, batches))))
        })
    }

    fn sift(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let (mut kept, mut costly): (Kept, _) = (None, Vec::new());
        for test in &mut self.tests {
            if test.resting > 0 {
                test.resting -= 1;
            } else if let Some(passed) = test.on_dictionary(batch, &kept) {
                test.narrow(&mut kept, &passed);
            } else {
                costly.push(test);
            }
        }
        for test in costly {
            if kept.as_ref().is_some_and(Array::is_empty) {
                break;
            }
            let arrays = test.columns.iter().map(|&column| rows_of(batch.column(column), &kept)).try_collect()?;
            match test.evaluate(arrays, kept.as_ref().map_or(batch.num_rows(), Array::len)) {
                Ok(passed) => test.narrow(&mut kept, &passed),
                // The join may never get to see the row whose key cannot be computed.
                Err(_) if test.is_optional => {}
                Err(error) => return Err(error),
            }
        }
        let (columns, rows) = (&batch.columns()[..self.output.fields().len()], batch.num_rows());
        let arrays = match &kept {
            // Most rows are in long runs, which are copied whole.
            Some(kept) if kept.len() > rows / 8 * 7 => {
                let mut mask = vec![false; rows];
                kept.values().iter().for_each(|&row| mask[row as usize] = true);
                let mask = BooleanArray::new(BooleanBuffer::collect_bool(rows, |row| mask[row]), None);
                let mask = FilterBuilder::new(&mask).optimize().build();
                columns
                    .iter()
                    .map(|array| spelled_out(&mask.filter(array)?).map_err(to_datafusion))
                    .collect::<Result<_>>()
            }
            _ => columns.iter().map(|array| rows_of(array, &kept)).collect(),
        };
        Ok(batch_of(&self.output, arrays?, kept.map_or(rows, |kept| kept.len()))?)
    }
}

impl Test {
    fn evaluate(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<BooleanBuffer> {
        let outcome = self.condition.evaluate(&batch_of(&self.schema, arrays, rows)?)?.into_array(rows)?;
        if outcome.data_type().is_null() {
            return Ok(BooleanBuffer::new_unset(rows));
        }
        let outcome = as_boolean_array(&outcome)?;
        Ok(outcome.nulls().map_or_else(|| outcome.values().clone(), |nulls| outcome.values() & nulls.inner()))
    }

    /// Whether each of the kept rows passes, if the dictionary of the one column can tell.
    fn on_dictionary(&mut self, batch: &RecordBatch, kept: &Kept) -> Option<BooleanBuffer> {
        let &[column] = &self.columns[..] else { return None };
        let coded = batch.column(column).as_dictionary_opt::<UInt32Type>()?;
        let (keys, values) = (coded.keys(), coded.values());
        if !self.verdicts.as_ref().is_some_and(|(known, _)| Arc::ptr_eq(known, values)) {
            let of_values = self.evaluate(vec![Arc::clone(values)], values.len()).ok();
            let of_null = self.evaluate(vec![new_null_array(values.data_type(), 1)], 1).ok();
            let verdicts = of_values.zip(of_null).map(|(values, null)| values.iter().chain(null.iter()).collect());
            self.verdicts = Some((Arc::clone(values), verdicts));
        }
        let (verdicts, numbers) = (self.verdicts.as_ref()?.1.as_deref()?, &keys.values()[..]);
        Some(match keys.nulls() {
            None => each_kept(kept, keys.len(), |row| verdicts[numbers[row] as usize]),
            Some(nulls) => each_kept(kept, keys.len(), |row| {
                verdicts[if nulls.is_valid(row) { numbers[row] as usize } else { values.len() }]
            }),
        })
    }

    fn narrow(&mut self, kept: &mut Kept, passed: &BooleanBuffer) {
        let count = passed.count_set_bits();
        if self.is_optional && count > passed.len() / 3 * 2 {
            self.resting = RESTING_BATCHES;
        } else if count < passed.len() {
            let mut rows = Vec::with_capacity(count);
            match kept.as_ref().map(|kept| &kept.values()[..]) {
                Some(before) => rows.extend(passed.set_indices().map(|place| before[place])),
                None => rows.extend(passed.set_indices_u32()),
            }
            *kept = Some(rows.into());
        }
    }
}

fn each_kept(kept: &Kept, rows: usize, passes: impl Fn(usize) -> bool) -> BooleanBuffer {
    match kept.as_ref().map(|kept| &kept.values()[..]) {
        Some(kept) => BooleanBuffer::collect_bool(kept.len(), |place| passes(kept[place] as usize)),
        None => BooleanBuffer::collect_bool(rows, passes),
    }
}

fn rows_of(array: &ArrayRef, kept: &Kept) -> Result<ArrayRef> {
    let Some(kept) = kept else { return spelled_out(array).map_err(to_datafusion) };
    spelled_out(&take(array, kept, None)?).map_err(to_datafusion)
}
