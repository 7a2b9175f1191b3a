//! Cutting a table into ranges of its key, or of its pages.
//!
//! Each range starts where the last one ended, and the first and the last are open. So the ranges cover every row once
//! as long as the bounds rise. Only integers are compared here; for any other key, the server picks the next bound.

use std::time::Duration;

use skep_error::Result;

use super::session::{KeyPart, Session, Shape};

/// Enough for a slow range or an uneven key to leave no connection idle for long.
const RANGES_PER_READER: u64 = 16;
/// Each range costs round trips. From this latency on, a range has as many bytes as take long enough to hide them.
const DISTANT: Duration = Duration::from_millis(5);
const RANGE_BYTES_PER_MILLISECOND: u64 = 2 << 20;
const MIN_RANGE_ROWS: u64 = 64;
/// An integer key is cut by arithmetic if at least one value in this many is in use.
const MAX_SPARSENESS: i128 = 4;

/// A literal for each part of the key.
type Bound = Vec<String>;

/// The ranges that no reader has taken yet.
pub(super) struct Ranges {
    stride: Stride,
    /// Where the next range starts. `None` before the first.
    lower: Option<Bound>,
    finished: bool,
}

enum Stride {
    /// One range, which needs no key.
    Whole,
    /// Costs the server nothing.
    Arithmetic { last: i128, step: i128, greatest: i128 },
    /// Each row version stays on one page for as long as a snapshot can see it.
    Pages { last: u64, step: u64, count: u64 },
    /// Counts rows along the index, so neither gaps nor collations matter.
    Walk { rows: u64 },
}

impl Ranges {
    pub(super) fn plan(session: &mut dyn Session, shape: &Shape, readers: usize, latency: Duration) -> Result<Self> {
        let count = range_count(shape.estimated_bytes, readers as u64, latency);
        let stride = if readers > 1 { Stride::choose(session, shape, count)? } else { Stride::Whole };
        Ok(Self { stride, lower: None, finished: false })
    }

    /// The conditions of the next range.
    pub(super) fn take(&mut self, session: &mut dyn Session, shape: &Shape) -> Result<Option<Vec<String>>> {
        if self.finished {
            return Ok(None);
        }
        let key: Vec<_> = match self.stride {
            Stride::Pages { .. } => vec!["ctid"],
            _ => shape.split_key.iter().map(|part| part.quoted.as_str()).collect(),
        };
        let upper = self.next_bound(session, shape)?;
        let from = self.lower.as_ref().map(|lower| compare(&key, lower, ">", ">="));
        let to = upper.as_ref().map(|upper| compare(&key, upper, "<", "<"));
        self.finished = upper.is_none();
        self.lower = upper;
        Ok(Some(from.into_iter().chain(to).collect()))
    }

    fn next_bound(&mut self, session: &mut dyn Session, shape: &Shape) -> Result<Option<Bound>> {
        match &mut self.stride {
            Stride::Whole => Ok(None),
            Stride::Arithmetic { last, step, greatest } => {
                *last += *step;
                Ok((last <= greatest).then(|| vec![last.to_string()]))
            }
            Stride::Pages { last, step, count } => {
                *last += *step;
                Ok((last < count).then(|| vec![format!("'({last},0)'")]))
            }
            Stride::Walk { rows } => {
                let list = |text: fn(&KeyPart) -> &str| shape.split_key.iter().map(text).collect::<Vec<_>>();
                let key = list(|part| &part.quoted);
                let after = self.lower.as_ref().map(|lower| format!("WHERE {}", compare(&key, lower, ">", ">")));
                session.first_row(&format!(
                    "SELECT {} FROM {} {} ORDER BY {} LIMIT 1 OFFSET {rows}",
                    list(|part| &part.literal).join(", "),
                    shape.from,
                    after.unwrap_or_default(),
                    key.join(", "),
                ))
            }
        }
    }
}

impl Stride {
    fn choose(session: &mut dyn Session, shape: &Shape, count: u64) -> Result<Self> {
        let rows = shape.estimated_rows.unwrap_or(0);
        if let Some(pages) = shape.pages {
            return Ok(Self::Pages { last: 0, step: pages / count + 1, count: pages });
        }
        if let [KeyPart { quoted, is_integer: true, .. }] = &shape.split_key[..]
            && let Some(ends) =
                session.first_row(&format!("SELECT MIN({quoted}), MAX({quoted}) FROM {}", shape.from))?
            && let [Ok(least), Ok(greatest)] = ends.iter().map(|end| end.parse::<i128>()).collect::<Vec<_>>()[..]
            && let Some(span) = greatest.checked_sub(least)
            && (0..=i128::from(rows) * MAX_SPARSENESS).contains(&span)
        {
            return Ok(Self::Arithmetic { last: least, step: span / i128::from(count) + 1, greatest });
        }
        Ok(Self::Walk { rows: (rows / count).max(MIN_RANGE_ROWS) })
    }
}

fn range_count(bytes: u64, readers: u64, latency: Duration) -> u64 {
    if latency < DISTANT {
        return readers * RANGES_PER_READER;
    }
    readers * (bytes / readers / RANGE_BYTES_PER_MILLISECOND / latency.as_millis() as u64).clamp(2, RANGES_PER_READER)
}

/// Compares the key with a bound part by part, since MySQL uses no index for `(a, b) > (x, y)`.
fn compare(key: &[&str], bound: &Bound, operator: &str, last_operator: &str) -> String {
    key.iter().zip(bound).rfold(String::new(), |rest, (quoted, literal)| {
        if rest.is_empty() {
            format!("{quoted} {last_operator} {literal}")
        } else {
            format!("{quoted} {operator} {literal} OR {quoted} = {literal} AND ({rest})")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_small_table_on_a_distant_server_gets_fewer_ranges() {
        let count = |megabytes: u64, millis| range_count(megabytes << 20, 2, Duration::from_millis(millis));
        assert_eq!([count(1, 0), count(60, 20), count(640, 20), count(60_000, 20)], [32, 4, 16, 32]);
    }
}
