//! Hive's histogram, after Ben-Haim and Tom-Tov: each value is a bin, and the two nearest bins merge to make room.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::Float64Type;
use itertools::Itertools;
use skep_error::Result;
use skep_types::HiveType;

use super::{AggregateCall, Finish, as_double};
use crate::Typed;
use crate::call::Call;
use crate::java_random::JavaRandom;
use crate::kernel::nested::{self, Ends, Lists};

/// Hive's seed for choosing among pairs of bins that are equally near.
const SEED: i64 = 31_183;

#[derive(Default)]
pub(super) struct Histogram {
    /// The centre and the height of each bin, by centre.
    bins: Vec<(f64, f64)>,
}

impl Histogram {
    /// The result depends on the order of `values`, as it does in Hive.
    pub(super) fn fill(&mut self, values: &[f64], most_bins: usize) {
        self.bins.clear();
        let random = JavaRandom::new(SEED);
        for &value in values {
            match self.bins.binary_search_by(|(centre, _)| centre.total_cmp(&value)) {
                Ok(index) => self.bins[index].1 += 1.0,
                Err(index) => self.bins.insert(index, (value, 1.0)),
            }
            if self.bins.len() > most_bins {
                self.merge_nearest(&random);
            }
        }
    }

    /// A bin for each distinct value.
    pub(super) fn fill_exactly(&mut self, sorted: &[f64]) {
        self.bins.clear();
        self.bins.extend(sorted.iter().dedup_with_count().map(|(count, &value)| (value, count as f64)));
    }

    fn merge_nearest(&mut self, random: &JavaRandom) {
        let (mut nearest, mut least, mut ties) = (0, f64::INFINITY, 0.0);
        for (index, pair) in self.bins.windows(2).enumerate() {
            let gap = pair[1].0 - pair[0].0;
            if gap < least {
                (nearest, least, ties) = (index, gap, 1.0);
            } else if gap == least {
                ties += 1.0;
                if random.next_double() <= 1.0 / ties {
                    nearest = index;
                }
            }
        }
        let ((right, right_height), (left, left_height)) = (self.bins.remove(nearest + 1), self.bins[nearest]);
        let height = left_height + right_height;
        self.bins[nearest] = (left * (left_height / height) + right / height * right_height, height);
    }

    /// Interpolates between the centre of the bin that reaches `fraction` of the `count` values, and the one before.
    pub(super) fn quantile(&self, fraction: f64, count: usize) -> Option<f64> {
        let (count, mut below, mut last) = (count as f64, 0.0, None);
        for &(centre, height) in &self.bins {
            if (below + height) / count >= fraction {
                return Some(last.map_or(centre, |last| last + (fraction * count - below) * (centre - last) / height));
            }
            (below, last) = (below + height, Some(centre));
        }
        None
    }
}

pub(super) fn numeric(call: Call) -> Result<AggregateCall> {
    let most_bins = call.constant_integer(1, 2..=i32::MAX.into())?;
    let bin = || HiveType::Struct(["x", "y"].map(|name| (name.to_owned(), HiveType::Double)).into());
    let settings = vec![Typed::bigint(most_bins).expr];
    let finish = Finish::kernel("histogram", settings, HiveType::Array(bin().into()), move |batch| {
        let groups = Lists::of(batch.raw(0))?;
        let numbers = groups.items.as_primitive::<Float64Type>().values();
        let (mut ends, mut histogram, mut bins) = (Ends::new(batch.rows), Histogram::default(), Vec::new());
        for row in 0..batch.rows {
            histogram.fill(&numbers[groups.range(row).unwrap_or_default()], most_bins as usize);
            bins.extend_from_slice(&histogram.bins);
            ends.push(bins.len(), !histogram.bins.is_empty())?;
        }
        let (centres, heights): (Vec<_>, Vec<_>) = bins.into_iter().unzip();
        let columns = [centres, heights].map(|column| Arc::new(Float64Array::from(column)) as ArrayRef);
        ends.finish(batch.result(), nested::structs(&bin(), columns.into(), None)?)
    });
    Ok(super::gathered(&call, as_double(&call, 0)?.expr, finish))
}
