//! PostgreSQL as a source and a target. The databases crate tests each type's edges.

use skep_testkit::{MariaDb, Postgres};

use crate::home::{Home, Run, assert_mentions};

const EVERY_TYPE: &str = r#"
    CREATE TYPE mood AS ENUM ('sad', '好'); CREATE DOMAIN price AS numeric(7,2); CREATE SCHEMA shop;
    CREATE TABLE shop.t (
        id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, flag boolean, small smallint, big bigint, single real,
        wide float8, exact numeric(38,30), free numeric, cost price, day date, at timestamp, instant timestamptz,
        clock time, span interval, cash money, address inet, "desc" text, padded char(3), bytes bytea, tag uuid,
        doc json, parsed jsonb, mood mood, numbers int[], words text[], moods mood[], instants timestamptz[], blobs bytea[]
    );
    INSERT INTO shop.t DEFAULT VALUES;
    INSERT INTO shop.t VALUES (
        DEFAULT, true, -32768, 9223372036854775807, 'NaN', 4.9e-324, -99999999.000000000000000000000000000001,
        1234567890123456789012345678901234567890.50, 0.1, '0001-01-01', '9999-12-31 23:59:59.999999',
        '2024-03-10 02:30:00-05', '24:00', '1 mon -2 days 00:00:00.5', 1234.5, '10.0.0.1/8', E'👑 \\ "\t', 'a', '\x00ff0a01',
        gen_random_uuid(), '{"a":1,  "a":2}', '{"a": [0.10000000000000000001]}', '好', '{1,NULL}', '{"a,b",NULL,"NULL",""}',
        '{sad}', '{"2024-03-01 08:00:00+08"}', '{"\\x00ff"}'
    );
    INSERT INTO shop.t ("desc", bytes, numbers, words) VALUES ('', '', '{}', '{}')"#;

#[test]
fn every_type_makes_the_round_trip_through_each_format() {
    let (db, home) = (Postgres::shared().database(), Home::new());
    db.run(EVERY_TYPE);
    let ok = |line: String| Run::of(home.command(&line).env("TZ", "America/New_York")).expect(0);
    for format in ["parquet", "text"] {
        ok(format!("import {} shop.t --into ods.t_{format} --stored-as {format}", db.url()));
        assert_eq!(
            home.sql(&format!("select instant, numbers[0] from ods.t_{format} where id = 2")),
            ["2024-03-10 07:30:00|1"]
        );
        db.run(&format!("CREATE TABLE from_{format} (LIKE shop.t INCLUDING ALL)"));
        for mode in ["", "--upsert", "--replace --where 'id > 0'"] {
            ok(format!(
                "export jdbc:{} from_{format} --from ods.t_{format} {mode}",
                db.url().replace("postgres:", "postgresql:")
            ));
            assert_eq!(
                db.rows(&format!("TABLE from_{format} ORDER BY id")),
                db.rows("TABLE shop.t ORDER BY id"),
                "{format}"
            );
        }
    }
    ok(format!("export {} created --from ods.t_parquet", db.url()));
    ok(format!("import {} created --into ods", db.url()));
    ok("verify ods.created --against ods.t_parquet".to_owned());
    ok(format!("verify {} shop.t --against ods.created", db.url()));
}

#[test]
fn ties_nulls_and_late_commits_arrive_once() {
    for declared in ["timestamptz", "timestamp"] {
        let (db, home) = (Postgres::shared().database(), Home::new());
        db.run(&format!(
            "CREATE TABLE t (id int, tags text[], at {declared});
             INSERT INTO t VALUES (1, '{{a}}', '2024-01-01'), (2, '{{}}', '2024-03-01 12:00'), (3, NULL, NULL)"
        ));
        let load = || home.ok(&format!("import {} t --into ods.t --incremental at --json", db.url())).rows();
        assert_eq!([load(), load()], [3, 0]);
        db.run(
            "INSERT INTO t (id, at) VALUES (4, '2024-03-01 12:00'), (5, '2024-03-01 11:59:59'), (6, NULL), (7, now())",
        );
        assert_eq!([load(), load()], [4, 0]);
        assert_eq!(home.sql("select count(*), count(distinct id) from ods.t"), ["7|7"]);
    }
}

#[test]
fn a_large_import_shares_a_snapshot_and_a_refusal_publishes_nothing() {
    let (db, home) = (Postgres::shared().database(), Home::new());
    db.run("CREATE TABLE t AS SELECT n AS id, date '2024-01-01' + n AS day FROM generate_series(1, 20000) n");
    let import = format!("import {} t --into ods.t --jobs 3 --overwrite", db.url());
    assert_mentions(&home.ok(&import).stderr, &["exported snapshot"]);
    db.run("UPDATE t SET day = 'infinity' WHERE id = 19999");
    let message = home.fails(&import);
    assert_mentions(&message, &["day = infinity", "id = 19999"]);
    assert!(!message.contains(MariaDb::PASSWORD));
    assert_eq!(home.sql("select count(distinct day) from ods.t"), ["20000"]);
}
