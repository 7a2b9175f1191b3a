//! Seeded histories of a source, loaded incrementally, against a model that simply remembers every row version.

use std::collections::BTreeMap;

use crate::incremental::Feed;

const STEPS: usize = 10;

#[derive(Clone, Copy, Debug)]
struct Case {
    has_key: bool,
    is_time: bool,
    merges: bool,
}

/// A row's `v` and `at`, by its `id`.
type Rows = BTreeMap<u64, (u64, Option<u64>)>;

fn run(case @ Case { has_key, is_time, merges }: Case, seed: u64) {
    let (key, kind) = (if has_key { "PRIMARY KEY" } else { "" }, if is_time { "DATETIME" } else { "BIGINT" });
    let feed = Feed::new(
        &format!("CREATE TABLE t (id INT {key}, v INT, n INT, at {kind})"),
        &format!(
            "--incremental at --lookback {} {} --partition-by p=v%3",
            if is_time { "5m" } else { "40" },
            if merges { "--merge-key id" } else { "" }
        ),
    );
    // Without a key, a third of the rows come twice.
    let copies = |id: u64| if !has_key && !merges && id.is_multiple_of(3) { 2 } else { 1 };
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut source, mut loaded, mut expected, mut now) = (Rows::new(), Rows::new(), Vec::new(), 10);
    for step in 0..STEPS {
        let mut statements = Vec::new();
        for _ in 0..random.usize(..12) {
            now += random.u64(..2);
            let id = if random.u8(..3) == 0 { random.u64(..=source.len() as u64) } else { source.len() as u64 };
            let (v, at) = match source.get(&id) {
                Some(&(v, at)) => (v + 1, Some(now.max(at.unwrap_or(0) + 1))),
                None => (0, (random.u8(..6) > 0).then(|| now - random.u64(..3))),
            };
            now = now.max(at.unwrap_or(0));
            source.insert(id, (v, at));
            let n = at.map_or("NULL".to_owned(), |at| at.to_string());
            let at = if is_time { format!("'2024-03-01' + INTERVAL {n} MINUTE") } else { n.clone() };
            statements.push(format!("DELETE FROM t WHERE id = {id}"));
            statements.extend(vec![format!("INSERT INTO t VALUES ({id}, {v}, {n}, {at})"); copies(id)]);
        }
        feed.db.run(&[&["DO 0".to_owned()], &statements[..]].concat().join(";"));
        match random.u8(..6) {
            0 if step > 0 => {
                feed.home.sql("truncate table ods.t");
                (loaded, expected) = Default::default();
            }
            1 if step > 0 && has_key => drop(feed.home.ok("cursor reset ods.t")),
            _ => {}
        }
        let before = expected.len();
        for (&id, &(v, at)) in source.iter().filter(|(id, row)| loaded.get(id) != Some(row)) {
            expected.extend(vec![(id, v, at); copies(id)]);
        }
        loaded.clone_from(&source);
        assert_eq!(feed.load(), (expected.len() - before) as u64, "{case:?}, seed {seed}, step {step}");
        expected.retain(|&(id, v, _)| !merges || source[&id].0 == v);
        expected.sort_unstable();
        let line = |(id, v, at): &(u64, u64, Option<u64>)| format!("{id}|{v}|{}", at.unwrap_or(0));
        let held = feed.home.sql("select id, v, nvl(n, 0) from ods.t order by id, v");
        assert_eq!(held, expected.iter().map(line).collect::<Vec<_>>(), "{case:?}, seed {seed}, step {step}");
    }
}

#[test]
fn each_version_arrives_once() {
    for seed in 0..4 {
        run(Case { has_key: seed & 1 == 1, is_time: seed & 2 == 2, merges: false }, seed);
    }
}

#[test]
fn a_merge_holds_the_newest_version() {
    for seed in 4..8 {
        run(Case { has_key: seed & 1 == 1, is_time: seed & 2 == 2, merges: true }, seed);
    }
}

#[test]
fn the_default_look_back_of_a_number_is_the_newest_100_000_rows() {
    let feed = Feed::new("CREATE TABLE t SELECT seq * 2 n FROM seq_1_to_130000", "--incremental n");
    assert_eq!(feed.load(), 130_000);
    // The oldest row in the look-back is 60002.
    feed.db.run("INSERT INTO t VALUES (60001), (60002), (60003), (260000), (260001)");
    assert_eq!(feed.load(), 4);
    assert_eq!(feed.home.sql("select count(*), count(distinct n) from ods.t"), ["130004|130002"]);
}
