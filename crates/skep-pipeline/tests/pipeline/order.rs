//! What steps read and write, their order, and what belongs to a day.

use itertools::Itertools;
use skep_pipeline::Plan;

use crate::planning::{DAY, Desk, SHOP, scripts};

/// Each step with those that it waits for, as `c<a,b`.
fn order(plan: &Plan) -> String {
    let waits = |task: &skep_pipeline::Task| task.after.iter().map(|it| &plan.tasks[*it].name).join(",");
    plan.tasks.iter().map(|task| format!("{}<{}", task.name, waits(task)).trim_end_matches('<').to_owned()).join(" ")
}

fn dated(plan: &Plan) -> Vec<String> {
    let all = plan.tasks.iter().flat_map(|task| task.dated.iter().map(move |it| (&task.name, it)));
    all.map(|(name, it)| format!("{name} {} {}", it.table, if it.is_first_writer { "first" } else { "later" }))
        .collect()
}

fn import(name: &str, keys: &str) -> String {
    format!("[[import]]\nname = '{name}'\nconnection = 'shop'\n{}\n", keys.replace("; ", "\n"))
}

#[test]
fn lineage_follows_the_script() {
    let desk = Desk::new();
    desk.run("create database v; create table v.base (a int); create view v.one as select * from v.base");
    for (script, reads, writes) in [
        ("use d; with a as (select * from a), b as (select * from a) insert into T select * from b", "d.a", "d.t"),
        (
            "use d; select (select 1 from a) from b where x in (select 1 from e.c) union all select 1 from f",
            "d.a d.b d.f e.c",
            "",
        ),
        ("use d; create temporary table t as select * from a; insert into u select * from d.t", "d.a", "d.u"),
        ("use d; create temporary table t (a int); drop table t; select * from t", "d.t", ""),
        ("use d; create temporary view t as select * from a; select * from t", "d.a", ""),
        ("from d.a join d.b insert into d.x select 1 insert overwrite table d.y select 2", "d.a d.b", "d.x d.y"),
        ("load data inpath '/a' into table t; alter table d.a rename to d.b", "d.a", "d.a d.b default.t"),
        (
            "create view v.two as select * from v.one; create table d.t as select * from v.two",
            "v.base v.one v.two",
            "d.t v.two",
        ),
        ("create table d.t like d.a; analyze table d.b compute statistics", "", "d.t"),
    ] {
        let task = &desk.plan(&scripts(&[("a", script)])).tasks[0];
        assert_eq!([task.reads.iter().join(" "), task.writes.iter().join(" ")], [reads, writes], "{script}");
    }
}

#[test]
fn order_comes_from_the_tables() {
    let desk = Desk::new();
    for (steps, expected) in [
        (&[("b", "insert into u select * from t"), ("a", "insert into t select 1"), ("c", "select 1")][..], "a b<a c"),
        (
            &[("a", "insert into t select 1"), ("b", "insert into t select * from t"), ("c", "create table t (a int)")],
            "c a<c b<c,a",
        ),
        (&[("a", "create table d.t (a int)"), ("b", "create database d")], "b a<b"),
        (
            &[("r", "select * from v"), ("v", "create view v as select * from t"), ("w", "insert into t select 1")],
            "w v<w r<w,v",
        ),
        (&[("w", "create table t as select 1"), ("d", "drop table t"), ("r", "select * from t")], "w r<w d<w,r"),
        (&[("a", "insert into t select * from u"), ("b", "insert into t select 1; insert into u select 1")], "b a<b"),
    ] {
        assert_eq!(order(&desk.plan(&scripts(steps))), expected);
    }
}

#[test]
fn a_check_stands_between_writers_and_readers() {
    let desk = Desk::new();
    let steps =
        scripts(&[("r", "select * from t"), ("w", "insert into t select 1"), ("x", "insert into t select * from t")]);
    let plan = desk.plan(&format!("{steps}[[check]]\nname = 'c'\ntable = 't'\nmin_rows = 1"));
    assert_eq!(order(&plan), "w x<w c<w,x r<w,x,c");
    let steps = scripts(&[("s", "insert into u select * from t")]);
    assert_eq!(order(&desk.plan(&format!("[[check]]\nname = 'c'\nquery = 'select 1 from t, u'\n{steps}"))), "s c<s");
}

#[test]
fn databases_order_steps_too() {
    let desk = Desk::new();
    let export = "[[export]]\nname = 'e'\nconnection = 'shop'\ntable = 'r'\nfrom = 'ods.sums'\n";
    let sums = scripts(&[("s", "insert into ods.sums select * from ods.orders")]);
    let plan = desk.plan(&format!("{SHOP}{export}{sums}{}", import("all", "into = 'ods'")));
    assert_eq!((&*order(&plan), &*plan.tasks[0].writes.iter().join(" ")), ("all s<all e<s", "ods.orders"));
    let plan = desk.plan(&format!("{SHOP}{}{export}", import("i", "query = 'select * from shop.R'; into = 'b.r'")));
    assert_eq!(order(&plan), "e i<e");
    let check = "[[check]]\nname = 'c'\ntable = 'ods.sums'\nsource = { connection = 'shop', table = 'r' }\n";
    assert_eq!(order(&desk.plan(&format!("{SHOP}{check}{export}"))), "e c<e");
}

#[test]
fn only_a_cycle_within_one_day_is_refused() {
    let desk = Desk::new();
    let pair = |condition: &str| {
        let a = format!("insert into a partition (dt = '${{date}}') select 1 from b x where {condition}");
        scripts(&[("b", "insert into b partition (dt = '${date}') select 1 from a where dt = '${date}'"), ("a", &a)])
    };
    for earlier in [
        "dt = '${date-1}'",
        "x.dt < '${date}' and n = 1",
        "dt = date_sub('${date}', 1)",
        "dt between '${date-7}' and '${date-1}'",
    ] {
        let plan = desk.plan(&pair(earlier));
        assert_eq!(order(&plan), "a b<a");
        assert_eq!([plan.tasks[0].reads_other_days, plan.tasks[1].reads_other_days], [true, false]);
    }
    for today in ["dt <= '${date}'", "dt = '${date-1}' or n = 1", "other = '${date-1}'"] {
        let fault = desk.fault(&pair(today));
        assert!(fault.contains("`a` (line 4) reads default.b, which `b` writes"), "{fault}");
        assert!(fault.contains("`b` (line 1) reads default.a, which `a` writes"), "{fault}");
    }
    assert!(desk.fault("[[shell]]\nname = 'a'\ncommand = 'true'\nafter = 'a'").contains("cycle"));
}

#[test]
fn a_partition_is_dated_only_if_no_other_day_names_it() {
    let desk = Desk::new();
    for (partition, is_dated) in [
        ("dt = '${date}'", true),
        ("dt = ${date-1:yyyyMMdd}, hour", true),
        ("y = '${date:yyyy}', m = '${date:MM}', d = '${date:dd}'", true),
        ("dt = '2024-03-01'", false),
        ("m = '${date:yyyyMM}'", false),
        ("d = '${date:MMdd}'", false),
        ("d = '${date:yyyyMd}'", false),
        ("dt = '${date-1M}'", false),
        ("dt", false),
    ] {
        let plan = desk.plan(&scripts(&[("a", &format!("insert into t partition ({partition}) select '${{date}}'"))]));
        assert_eq!(plan.tasks[0].dated.len(), usize::from(is_dated), "{partition}");
    }
    let plan =
        desk.plan(&scripts(&[("a", "create table d.t_${date:yyyyMMdd} as select * from d.t_${date-1:yyyyMMdd}")]));
    assert_eq!((dated(&plan), plan.tasks[0].reads_other_days), (vec!["a d.t_20240301 first".to_owned()], true));
}

#[test]
fn no_step_replaces_the_rows_of_another() {
    let desk = Desk::new();
    let fill = |partition: &str| format!("insert into d.t partition ({partition}) select 1");
    let both = |a: &str, b: &str| dated(&desk.plan(&scripts(&[("a", &fill(a)), ("b", &fill(b))])));
    assert_eq!(both("dt = '${date}'", "dt = '${date}'"), ["a d.t first", "b d.t later"]);
    assert_eq!(both("dt = '${date}', k = 1", "dt = '${date}', k = 2"), ["a d.t first", "b d.t first"]);
    assert_eq!(both("dt", "dt = '${date}'"), ["b d.t later"]);
    assert_eq!(both("dt = '${date}'", "dt = '${date-1}'"), ["a d.t first"]);
    let increment = import("i", "table = 't'; into = 'd'; incremental = 'id'; partition = { dt = '${date}' }");
    let plan = desk.plan(&format!("{SHOP}{}{increment}", scripts(&[("a", &fill("dt = '${date}'"))])));
    assert_eq!(dated(&plan), ["i d.t later"]);
}

#[test]
fn a_snapshot_is_an_import_whose_source_has_no_date() {
    let desk = Desk::new();
    for (keys, expected) in [
        ("table = 't'", (false, true)),
        ("table = 't'; partition = { dt = '${date}' }", (true, true)),
        ("table = 't'; where = 'a = 1 -- ${date}'", (false, true)),
        ("table = 't'; where = 'a = 1--${date:d}'", (true, false)),
        ("table = 't_${day}'", (true, false)),
    ] {
        let text =
            format!("[vars]\nday = '${{date:yyyyMMdd}}'\n{SHOP}{}", import("i", &format!("into = 'd.t'; {keys}")));
        let task = &desk.plan(&text).tasks[0];
        assert_eq!((task.is_dated, task.is_snapshot), expected, "{keys}");
    }
}

#[test]
fn a_dry_run_shows_the_order_and_the_statements() {
    let desk = Desk::new();
    let import = import("i", "table = 't'; into = 'ods'; partition = { dt = '${date}' }");
    let text =
        format!("{SHOP}[[sql]]\nquery = \"insert into dw.s select 1\\nfrom ods.t where dt = '${{date}}'\"\n{import}");
    let pipeline = desk.load(&text, &[]).unwrap();
    let plan = pipeline.plan(DAY, &desk.warehouse).unwrap();
    let expected = "p on 2024-03-01

1. i
   writes: ods.t (dt=2024-03-01)
   connection: shop
   tables: t
   into: ods
   partition: dt=2024-03-01

2. sql dw.s
   after: 1. i
   reads: ods.t
   writes: dw.s
     insert into dw.s select 1
     from ods.t where dt = '2024-03-01';
";
    assert_eq!(pipeline.describe(&plan), expected);
    assert_eq!(pipeline.describe_json(&plan)["steps"][1]["after"][0], "i");
}

#[test]
fn a_long_chain_is_ordered_from_any_order_in_the_file() {
    let desk = Desk::new();
    let link = |n: usize| {
        let query =
            format!("insert into t{} partition (dt = '${{date}}') select a from t{n} where dt = '${{date}}'", n + 1);
        scripts(&[(&n.to_string(), &query)])
    };
    let pipeline = desk.load(&(0..200).map(|n| link(n * 77 % 200)).join(""), &[]).unwrap();
    let plan = pipeline.plan(DAY, &desk.warehouse).unwrap();
    assert!(plan.tasks.iter().enumerate().all(|(place, task)| task.name == place.to_string()));
}
