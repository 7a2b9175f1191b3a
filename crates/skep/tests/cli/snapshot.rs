//! A copy is of one instant, and whole or absent, whatever the server and its other users do meanwhile.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use mysql::prelude::Queryable;
use skep_testkit::{Database, Flavor, MariaDb};

use crate::home::{Home, assert_mentions};

const ROWS: u32 = 20_000;

/// The balances of `a` and `b` add up to zero at every instant.
fn bank(server: &MariaDb) -> Database<'_> {
    let db = server.database();
    db.run(&format!(
        "CREATE TABLE a (id int PRIMARY KEY, balance int); CREATE TABLE b LIKE a;
         INSERT INTO a SELECT seq, 0 FROM seq_1_to_{ROWS}; INSERT INTO b SELECT * FROM a; ANALYZE TABLE a, b"
    ));
    db
}

/// Imports beside a writer, who must meet no error, until three summaries have held `method`. Every import must balance.
fn import_beside_a_writer(db: &Database<'_>, privileges: &str, method: &str) {
    let (home, done) = (Home::new(), AtomicBool::new(false));
    let import = format!("import {} a b --into bank --overwrite --jobs 4", db.url_with(privileges));
    let balances = || {
        let summary = home.ok(&import).stderr;
        let totals = "select count(*), sum(balance), max(balance) > 0 from (select * from bank.a union all select * from bank.b) t";
        assert_eq!(home.sql(totals), [format!("{}|0|true", 2 * ROWS)], "{summary}");
        summary.contains(method)
    };
    let mut writer = db.connect();
    let mut transfer = |id: u32| {
        writer.query_drop("BEGIN").unwrap();
        for (table, change, id) in [("a", -3, id), ("a", 1, ROWS + 1 - id), ("b", 2, id)] {
            writer.query_drop(format!("UPDATE {table} SET balance = balance + {change} WHERE id = {id}")).unwrap();
        }
        writer.query_drop("COMMIT").unwrap();
        thread::sleep(Duration::from_millis(1));
    };
    transfer(1);
    let matching = thread::scope(|scope| {
        scope
            .spawn(|| (1..=ROWS).cycle().step_by(331).take_while(|_| !done.load(Ordering::Relaxed)).for_each(transfer));
        let matching = scope.spawn(|| (0..30).filter(|_| balances()).take(3).count()).join();
        done.store(true, Ordering::Relaxed);
        matching.unwrap()
    });
    assert_eq!(matching, 3, "{method}");
}

#[test]
fn every_import_balances_for_a_login_that_may_lock() {
    import_beside_a_writer(&bank(MariaDb::shared()), "SELECT, LOCK TABLES", "snapshot by a brief lock");
}

#[test]
fn every_import_balances_for_a_login_that_may_only_select() {
    let why = "one connection, because this login lacks the LOCK TABLES privilege";
    import_beside_a_writer(&bank(MariaDb::shared()), "SELECT", why);
}

#[test]
fn every_import_balances_by_the_servers_log() {
    let server = MariaDb::start(Flavor::pick(
        &["--log-bin=log", "--server-id=1"],
        &["--gtid-mode=ON", "--enforce-gtid-consistency"],
    ));
    import_beside_a_writer(&bank(&server), "SELECT", "snapshot by log position");
}

/// Runs a command until it waits in the function `gate`, and calls `lose` with the id of its connection.
/// The command must fail. Returns its message.
fn interrupt(db: &Database<'_>, home: &Home, line: &str, lose: &dyn Fn(&str)) -> String {
    let mut holder = db.connect();
    holder.query_drop("DO GET_LOCK(DATABASE(), 60)").unwrap();
    let mut child = home.command(line).stderr(Stdio::piped()).spawn().unwrap();
    lose(&first_value(db, "SELECT ID FROM information_schema.PROCESSLIST WHERE STATE = 'User lock'", &mut child));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

/// Waits until a query has a row.
fn first_value(db: &Database<'_>, sql: &str, child: &mut Child) -> String {
    loop {
        if let Some(value) = db.lines(sql).pop() {
            return value;
        }
        assert!(child.try_wait().unwrap().is_none(), "the command ended too soon");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Calls `test` with each way of losing a connection, on a server of its own.
fn with_each_loss(test: impl Fn(&Database<'_>, &dyn Fn(&str))) {
    let server = MariaDb::start(&["--innodb-flush-log-at-trx-commit=2", "--local-infile=1"]);
    let db = bank(&server);
    db.run(
        "CREATE FUNCTION gate(id int) RETURNS int NO SQL
         RETURN IF(id = 19000, GET_LOCK(DATABASE(), 600) + RELEASE_LOCK(DATABASE()), 1)",
    );
    test(&db, &|id| db.run(&format!("KILL CONNECTION {id}")));
    test(&db, &|_| server.crash_and_restart());
}

#[test]
fn an_import_that_loses_its_connection_publishes_nothing_and_a_rerun_is_right() {
    with_each_loss(|db, lose| {
        let home = Home::new();
        home.ok(&format!("import {} a --into default.t --where 'id <= 3'", db.url()));
        let (before, import) =
            (home.files(), format!("import {} a --into default.t --overwrite --where 'gate(id)'", db.url()));
        assert_mentions(&interrupt(db, &home, &import, lose), &["cannot read"]);
        assert_eq!((home.files(), home.sql("select count(*) from t")), (before, vec!["3".into()]));
        home.ok(&import);
        assert_eq!(home.sql("select count(*), count(distinct id) from t"), [format!("{ROWS}|{ROWS}")]);
    });
}

#[test]
fn an_export_that_loses_its_connection_changes_nothing_and_a_rerun_is_right() {
    with_each_loss(|db, lose| {
        let home = Home::new();
        home.ok(&format!("import {} a --into default", db.url()));
        db.run(
            "DROP TABLE IF EXISTS t; CREATE TABLE t (id int, balance int); INSERT INTO t VALUES (0, 7);
             CREATE TRIGGER slow BEFORE INSERT ON t FOR EACH ROW SET @passed = gate(NEW.id)",
        );
        let export = format!("export {} t --from a --replace", db.url());
        assert_mentions(&interrupt(db, &home, &export, lose), &["cannot export"]);
        assert_eq!(db.lines("SELECT * FROM t"), ["0|7"]);
        home.ok(&export);
        assert_eq!(db.lines("SELECT count(*), count(DISTINCT id), min(id) FROM t"), [format!("{ROWS}|{ROWS}|1")]);
    });
}

#[test]
fn a_killed_export_does_not_leave_the_table_that_it_was_creating() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    let export = |factors| {
        let numbers = "(select posexplode(split(space(999), ' ')) as (n, s))";
        let tables: Vec<_> = (0..factors).map(|index| format!("{numbers} t{index}")).collect();
        format!("export {} report --query \"select t0.n from {}\"", db.url(), tables.join(" cross join "))
    };
    let mut child = home.command(&export(3)).stderr(Stdio::null()).spawn().unwrap();
    first_value(&db, "SHOW TABLES", &mut child);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(db.lines("SHOW TABLES LIKE 'report'").is_empty());
    db.run("CREATE TABLE other (id int)");
    home.ok(&format!("import {} --into copy", db.url()));
    assert_eq!(home.sql("show tables in copy"), ["other"]);
    assert_mentions(&home.ok(&export(1)).stderr, &["created the table"]);
    assert_eq!(db.lines("SHOW TABLES; SELECT count(*) FROM report"), ["other", "report", "1000"]);
}
