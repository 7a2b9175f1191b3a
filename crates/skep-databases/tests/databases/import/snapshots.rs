//! All readers and tables see one instant.

use std::sync::atomic::{AtomicBool, Ordering};

use mysql::prelude::Queryable;
use skep_databases::SnapshotMethod;
use skep_testkit::{Database, Flavor, MariaDb};

use super::*;

/// Two tables that are split and a view that is not. Their balances add up to zero at every instant.
fn bank(server: &MariaDb) -> (Database<'_>, [Selection; 3]) {
    let database = server.database();
    database.run(
        "CREATE TABLE a (id int PRIMARY KEY, balance int) SELECT seq AS id, 0 AS balance FROM seq_1_to_2000;
         CREATE TABLE b LIKE a; INSERT INTO b SELECT * FROM a; CREATE TABLE c SELECT * FROM a LIMIT 1;
         CREATE VIEW v AS SELECT * FROM c; ANALYZE TABLE a, b",
    );
    (database, ["a", "b", "v"].map(|name| only(table(name), &["balance"])))
}

fn total(snapshot: &Snapshot, selections: &[Selection]) -> i64 {
    let read = |selection| lines(&snapshot.read(selection, None).unwrap()).unwrap();
    selections.iter().flat_map(read).map(|line| line.parse::<i64>().unwrap()).sum()
}

/// Takes snapshots beside a writer, who must meet no error, until several have used `method`.
fn check_beside_a_writer(database: &Database, url: &str, selections: &[Selection], method: &SnapshotMethod) {
    let done = AtomicBool::new(false);
    let totals: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            let mut writer = database.connect();
            for id in (1..=2000).cycle().step_by(331).take_while(|_| !done.load(Ordering::Relaxed)) {
                writer.query_drop("BEGIN").unwrap();
                for (name, change, id) in [("b", 2, id), ("c", -1, 1), ("a", -1, 2001 - id)] {
                    writer
                        .query_drop(format!("UPDATE {name} SET balance = balance + {change} WHERE id = {id}"))
                        .unwrap();
                }
                writer.query_drop("COMMIT").unwrap();
                thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        let totals = scope.spawn(|| {
            let source = connect(url);
            let snapshots = (0..60).map(|_| source.snapshot(selections, Some(4)).unwrap());
            let wanted = snapshots.filter(|snapshot| snapshot.method() == method);
            wanted.take(8).map(|snapshot| (snapshot.connections(), total(&snapshot, selections))).collect()
        });
        let totals = totals.join();
        done.store(true, Ordering::Relaxed);
        totals.unwrap()
    });
    assert_eq!(totals, [(4, 0); 8]);
}

#[test]
fn by_a_brief_lock() {
    let (database, selections) = bank(MariaDb::shared());
    check_beside_a_writer(
        &database,
        &database.url_with("SELECT, LOCK TABLES"),
        &selections,
        &SnapshotMethod::BriefLock,
    );
}

#[test]
fn by_log_position() {
    let server = MariaDb::start(Flavor::pick(
        &["--log-bin=log", "--server-id=1"],
        &["--gtid-mode=ON", "--enforce-gtid-consistency"],
    ));
    let (database, selections) = bank(&server);
    check_beside_a_writer(&database, &database.url_with("SELECT"), &selections, &SnapshotMethod::LogPosition);
}

#[test]
fn on_a_quiet_server_and_else_on_one_connection() {
    let server = MariaDb::start(&["--transaction-isolation=READ-COMMITTED"]);
    let (database, selections) = bank(&server);
    let source = connect(&database.url_with("SELECT"));
    let quiet = parallel_snapshot(&source, &selections, 3);
    assert_eq!((quiet.method(), quiet.connections()), (&SnapshotMethod::QuietServer, 3));
    database.run("UPDATE a SET balance = 1");
    assert_eq!(total(&quiet, &selections), 0);

    let busy = thread::scope(|scope| {
        let snapshot = scope.spawn(|| source.snapshot(&selections, Some(3)).unwrap());
        let mut writer = database.connect();
        while !snapshot.is_finished() {
            writer.query_drop("UPDATE c SET id = id + 1").unwrap();
        }
        snapshot.join().unwrap()
    });
    assert_eq!(
        busy.method().to_string(),
        "one connection, because this login lacks the LOCK TABLES privilege, the server keeps no usable log, \
         and the server is being written to"
    );
    database.run("UPDATE b SET balance = 1");
    assert_eq!((busy.connections(), total(&busy, &selections)), (1, 2000));
}

#[test]
fn an_open_write_is_not_waited_for_and_no_lock_is_left() {
    let (database, selections) = bank(MariaDb::shared());
    let mut writer = database.connect();
    writer.query_drop("BEGIN").unwrap();
    writer.query_drop("UPDATE a SET balance = 1").unwrap();
    let snapshot = connect(&database.url()).snapshot(&selections, Some(2)).unwrap();
    assert_ne!(snapshot.method(), &SnapshotMethod::BriefLock);
    writer.query_drop("UPDATE b SET balance = 1").unwrap();
    writer.query_drop("COMMIT").unwrap();
    assert_eq!(total(&snapshot, &selections), 0);
}

#[test]
fn a_small_job_or_a_limited_login_uses_one_connection() {
    let (database, selections) = bank(MariaDb::shared());
    let small = connect(&database.url()).snapshot(&selections, None).unwrap();
    assert_eq!((small.method(), small.connections()), (&SnapshotMethod::OneConnection, 1));

    let url = database.url_with("SELECT");
    let user = url.trim_start_matches("mysql://").split(':').next().unwrap();
    database.run(&format!("ALTER USER {user}@'127.0.0.1' WITH MAX_USER_CONNECTIONS 1"));
    let limited = connect(&url).snapshot(&selections, Some(4)).unwrap();
    assert_holds(&limited.method().to_string(), "a second connection");
    assert_eq!(total(&limited, &selections), 0);
}
