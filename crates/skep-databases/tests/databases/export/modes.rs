//! Which rows and columns an export touches.

use skep_databases::{Exported, Method, Mode};
use skep_testkit::{Database, Flavor};
use skep_types::HiveType;

use super::{Job, on_each_path};

/// With and without the right to a temporary table, which an upsert uses if it can.
fn upsert_logins(database: &Database<'_>) -> [String; 2] {
    [database.url(), database.url_with("SELECT, INSERT, UPDATE")]
}

#[test]
fn a_missing_table_is_created_with_exact_types() {
    on_each_path(|db, _| {
        let types = [
            (HiveType::Boolean, "true", "tinyint(1)"),
            (HiveType::BigInt, "-1", Flavor::pick("bigint(20)", "bigint")),
            (HiveType::Float, "0.1", "float"),
            (HiveType::Decimal(38, 10), "1.5", "decimal(38,10)"),
            (HiveType::String, "👑", "longtext"),
            (HiveType::Varchar(9), "a", "varchar(9)"),
            (HiveType::Varchar(65_535), "a", "longtext"),
            (HiveType::Char(2), "a", "char(2)"),
            (HiveType::Binary, "a", "longblob"),
            (HiveType::Date, "0001-01-01", "date"),
            (HiveType::Timestamp, "9999-12-31 23:59:59.999999", "datetime(6)"),
            (HiveType::Void, "NULL", "longtext"),
        ];
        let names: Vec<_> = (0..types.len()).map(|index| format!("c{index}")).collect();
        let columns: Vec<_> = names.iter().zip(&types).map(|(name, case)| (name.as_str(), case.0.clone())).collect();
        let job = Job::new(&columns).rows(&[types.each_ref().map(|case| case.1).join("|")]).with(|export| {
            export.table = format!("{}.t", db.name());
            export.columns[0].comment = Some(r"是否 it's \".into());
        });
        job.clone().then_fail().fails(&db.url(), &["the query failed"]);
        job.clone().mode(Mode::Upsert).fails(&db.url(), &["does not exist", "key"]);
        assert!(db.rows("SHOW TABLES").is_empty());
        assert!(job.run(&db.url()).unwrap().created_table);
        let described = db.rows("SHOW FULL COLUMNS FROM t");
        assert_eq!(described.iter().map(|column| &column[1]).collect::<Vec<_>>(), types.map(|case| case.2));
        assert_eq!(described[0][8], r"是否 it's \");
        assert_eq!(db.lines("SELECT c0, c2, c4, c10 FROM t"), ["1|0.1|👑|9999-12-31 23:59:59.999999"]);
    });
}

#[test]
fn upsert_keeps_other_columns_and_children() {
    on_each_path(|db, method| {
        db.run(
            "CREATE TABLE t (n int AUTO_INCREMENT KEY, id int UNIQUE, name text, note varchar(9) DEFAULT 'new');
                CREATE TABLE child (n int, FOREIGN KEY (n) REFERENCES t (n) ON DELETE CASCADE)",
        );
        for (url, method) in upsert_logins(db).into_iter().zip([method, Method::Inserts]) {
            db.run("DELETE FROM t; INSERT INTO t VALUES (1, 1, 'a', 'old'), (2, 2, 'b', 'old'); INSERT INTO child VALUES (1)");
            let exported = Job::names().rows(&["1|x", "2|b", "3|c"]).many_names().mode(Mode::Upsert).run(&url).unwrap();
            assert_eq!((exported.rows, exported.method), (30_003, method));
            assert_eq!(db.lines("SELECT id, name, note FROM t WHERE id < 9"), ["1|x|old", "2|b|old", "3|c|new"]);
            assert_eq!(db.lines("SELECT count(*) FROM t; SELECT * FROM child"), ["30003", "1"]);
        }
    });
}

#[test]
fn a_login_that_may_only_insert_can_append() {
    on_each_path(|db, method| {
        db.run("CREATE TABLE t (id int, name text)");
        let exported = Job::names().rows(&["1|a"]).mode(Mode::Append).run(&db.url_with("INSERT")).unwrap();
        assert_eq!(
            exported,
            Exported {
                rows: 1,
                skipped: 0,
                rejected: 0,
                deleted: 0,
                created_table: false,
                columns_left_out: vec![],
                method
            }
        );
    });
}

#[test]
fn upsert_refuses_collisions_with_or_without_a_temporary_table() {
    on_each_path(|db, _| {
        db.run("CREATE TABLE t (`i``d` int UNIQUE, name varchar(9), UNIQUE second (name)); INSERT INTO t VALUES (1, 'a'), (2, 'b')");
        let job = Job::new(&[("i`d", HiveType::Int), ("name", HiveType::String)]).mode(Mode::Upsert);
        for url in upsert_logins(db) {
            job.clone().rows(&["7|z", "3|a"]).fails(&url, &["second unique key", "`i``d`"]);
            job.clone().rows(&["2|a"]).fails(&url, &["second unique key"]);
            job.clone().rows(&["5|x"]).rows(&["5|y"]).fails(&url, &["same key twice", "5"]);
        }
        let by_name = Job::new(&[("name", HiveType::String)]).mode(Mode::Upsert);
        by_name.rows(&["x", "X"]).fails(&db.url(), &["same key twice"]);
        assert_eq!(db.lines("SELECT * FROM t ORDER BY 1"), ["1|a", "2|b"]);
    });
}
