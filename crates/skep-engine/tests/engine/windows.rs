//! Window calls over partitions of all sizes, against the same answers worked out row by row.

use itertools::Itertools;

use crate::support::Engine;

const ROWS: i64 = 20_000;
const TIED: &str = "PARTITION BY k ORDER BY id DIV 3";
const STRICT: &str = "PARTITION BY k ORDER BY id";

/// NULL in about one row of five.
fn value(id: i64) -> Option<i64> {
    Some(id * 7919 % 101).filter(|value| value % 5 != 0)
}

/// What each call gives for the rows of one partition.
fn expected(ids: &[i64]) -> impl Iterator<Item = Vec<Option<i64>>> {
    let ties = ids.chunk_by(|one, next| one / 3 == next / 3);
    let (mut before, mut sum, mut most, mut last, mut count) = (0, None, None, None, 0);
    let mut rows = Vec::new();
    for (dense, tie) in ties.enumerate() {
        for known in tie.iter().filter_map(|id| value(*id)) {
            (sum, most) = (Some(sum.unwrap_or(0) + known), most.max(Some(known)));
        }
        for (place, &id) in (before..).zip(tie) {
            (last, count) = (value(id).or(last), count + i64::from(value(id).is_some()));
            let lag = usize::checked_sub(place, 2).map_or(Some(-1), |earlier| value(ids[earlier]));
            let lead = ids.get(place + 1).and_then(|id| value(*id));
            let [number, rank, dense] = [place, before, dense].map(|it| Some(it as i64 + 1));
            rows.push(vec![Some(id), number, rank, dense, lag, lead, sum, most, last, value(ids[0]), Some(count)]);
        }
        before += tie.len();
    }
    rows.into_iter()
}

#[test]
fn the_usual_calls_hold_for_partitions_of_any_size() {
    let mut engine = Engine::new();
    // The last partition is too large to be held.
    for (size, from) in [(1, ROWS), (7, ROWS), (9000, ROWS), (50, 1000)] {
        let found = engine.lines(&format!(
            "SELECT id, row_number() OVER ({STRICT}), rank() OVER ({TIED}), dense_rank() OVER ({TIED}),
                 lag(v, 2, -1) OVER ({STRICT}), lead(v) OVER ({STRICT}), sum(v) OVER ({TIED}), max(v) OVER ({TIED}),
                 last_value(v, true) OVER ({STRICT}), first_value(v) OVER ({STRICT}),
                 count(v) OVER ({STRICT} ROWS UNBOUNDED PRECEDING)
             FROM (
                 SELECT pos id, concat(space(100), least(pos, {from}) DIV {size}) k,
                     if(pos * 7919 % 101 % 5 = 0, NULL, pos * 7919 % 101) v
                 FROM (SELECT posexplode(split(space({ROWS} - 1), ' '))) n
             ) t ORDER BY id"
        ));
        let ids = (0..ROWS).collect_vec();
        let partitions = ids.chunk_by(|one, next| from.min(*one) / size == from.min(*next) / size);
        let printed = |value: &Option<i64>| value.map_or("NULL".to_owned(), |it| it.to_string());
        let rows = partitions.flat_map(expected).map(|row| row.iter().map(printed).join("|"));
        for (found, expected) in found.into_iter().zip_eq(rows) {
            assert_eq!(found, expected, "partitions of {size}");
        }
    }
}
