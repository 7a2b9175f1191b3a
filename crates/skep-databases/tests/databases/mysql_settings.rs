//! A MySQL server's own settings do not cut a result short.

use std::thread;
use std::time::Duration;

use skep_config::Connection;
use skep_databases::{Relation, Source};
use skep_testkit::MariaDb;

#[test]
fn a_consumer_may_stall_for_longer_than_the_server_would_wait() {
    let server = MariaDb::start(&["--net-write-timeout=1"]);
    let database = server.database();
    // Far more than the sockets and the reader can hold between them.
    database.run(
        "CREATE TABLE t SELECT seq FROM seq_1_to_1000; CREATE VIEW v AS SELECT REPEAT('x', 100000) AS x FROM t;
         SET GLOBAL sql_select_limit = 10",
    );
    let source = Source::connect(&Connection::parse(&database.url()).unwrap()).unwrap();
    let reading = source.snapshot(&[], None).unwrap().read(&Relation::Table("v".into()).into(), None).unwrap();
    let mut batches = reading.readers().remove(0).map(|batch| batch.unwrap().num_rows());
    let first = batches.next().unwrap();
    thread::sleep(Duration::from_secs(3));
    assert_eq!(first + batches.sum::<usize>(), 1000);
}
