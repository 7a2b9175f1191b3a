//! Exports that meet the locks of another client of the database.

use std::process::Child;

use mysql::prelude::Queryable;
use skep_testkit::MariaDb;

use super::shop::{read, start, states, wait_until};
use crate::home::{Home, assert_mentions};

const RUN: &str = "run p.toml --date 2024-03-01";

/// It appends the ids 1, 2 and 3, in that order.
fn export(connection: &str, table: &str) -> String {
    format!(
        "[[export]]\nname = '{table}'\nconnection = '{connection}'\ntable = '{table}'\nappend = true\n\
         query = 'select id from (select 1 id union all select 2 union all select 3) t order by id'\n"
    )
}

#[track_caller]
fn finish(home: &Home, mut child: Child) -> String {
    assert!(child.wait().unwrap().success(), "{}", read(home, "log"));
    read(home, "log")
}

#[test]
fn a_connection_takes_no_more_steps_than_its_limit_and_holds_up_no_other() {
    let tables = ["a", "b", "c", "d"];
    for (setting, limit) in [(", max_steps = 1", 1), ("", 2), (", max_steps = 3", 3)] {
        let (home, database) = (Home::new(), MariaDb::shared().database());
        database.run(&tables.map(|table| format!("CREATE TABLE {table} (id int)")).join(";"));
        let (busy, idle) = (database.url(), home.path("idle.db"));
        let connections = format!("busy = {{ url = '{busy}'{setting} }}\nidle = 'sqlite://{}'", idle.display());
        let steps = tables.map(|table| export("busy", table)).concat() + &export("idle", "other");
        home.write("p.toml", format!("jobs = 9\n[connections]\n{connections}\n{steps}"));

        let mut rival = database.connect();
        rival.query_drop("LOCK TABLES a READ, b READ, c READ, d READ").unwrap();
        let child = start(&home, RUN, "log");
        let blocked = "SELECT count(*) FROM information_schema.processlist \
                       WHERE db = database() AND state LIKE 'Waiting for table%'";
        wait_until(|| database.value(blocked).parse::<usize>().unwrap() >= limit);
        // The last step of the file has had its turn, so the ones before it have had theirs.
        wait_until(|| states(&home, "other") == ["done"]);
        let expected = [vec!["running"; limit], vec!["waiting"; tables.len() - limit]].concat();
        assert_eq!(tables.map(|table| states(&home, table)).concat(), expected);
        assert_eq!(database.value(blocked), limit.to_string());

        drop(rival);
        finish(&home, child);
        assert_eq!(tables.map(|table| database.value(&format!("SELECT count(*) FROM {table}"))), ["3"; 4]);
    }
}

#[test]
fn an_append_that_loses_a_deadlock_or_times_out_is_tried_again_and_doubles_nothing() {
    let server = MariaDb::start(&[]);
    for (is_deadlock, patience, cause) in [(true, 600, "Deadlock found"), (false, 1, "Lock wait timeout exceeded")] {
        let (home, database) = (Home::new(), server.database());
        // No key covers the id 1, so nothing but skep keeps it from being doubled.
        database.run(&format!(
            "SET GLOBAL innodb_lock_wait_timeout = {patience};
             CREATE TABLE report (id int, slot int AS (nullif(id, 1)) STORED UNIQUE)"
        ));
        let step = export("shop", "report");
        home.write("p.toml", format!("retries = 9\nconnections = {{ shop = '{}' }}\n{step}", database.url()));

        // The export writes 1 and 2, and waits for 3. Of two in a deadlock, the server ends the one that wrote less.
        let mut rival = database.connect();
        let many: Vec<_> = (3..100).map(|id| format!("({id})")).collect();
        rival.query_drop("BEGIN").unwrap();
        rival.query_drop(format!("INSERT INTO report (id) VALUES {}", many.join(", "))).unwrap();
        let child = start(&home, RUN, "log");
        if is_deadlock {
            wait_until(|| database.rows("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")[0][1] == "1");
            rival.query_drop("INSERT INTO report (id) VALUES (2)").unwrap();
        }
        wait_until(|| read(&home, "log").contains(cause));
        rival.query_drop("ROLLBACK").unwrap();

        assert_mentions(&finish(&home, child), &["report: trying again in 1 s"]);
        assert_eq!(database.lines("SELECT id FROM report ORDER BY id"), ["1", "2", "3"], "{cause}");
    }
}
