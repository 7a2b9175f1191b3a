use std::time::Duration;

use skep_config::Config;
use skep_engine::statements;
use tempfile::TempDir;

use super::*;

const LONG: Duration = Duration::from_secs(120);
/// About 30 MB, in batches that come one after another.
const MANY: &str = "select n, repeat('好', 100) from t lateral view posexplode(split(space(999), ' ')) v as n, s";
const ENDLESS: &str = "select max(a.n + b.n + c.n) from m a, m b, m c";

fn sessions(limits: Limits) -> (TempDir, Sessions, Arc<Client>) {
    let home = tempfile::tempdir().unwrap();
    let warehouse = Warehouse::open(&Config::load_from(home.path()).unwrap()).unwrap();
    let sessions = Sessions::new(Arc::new(warehouse), true, limits).unwrap();
    let client = sessions.open().unwrap();
    finish(&client, "create table t as select posexplode(split(space(99), ' ')) as (id, text)");
    (home, sessions, client)
}

fn start(client: &Arc<Client>, sql: &str, timeout: Option<Duration>) -> Result<Arc<Operation>> {
    let statement = statements(sql, None).remove(0);
    client.start(timeout, move |session| session.execute(&statement))
}

fn finish(client: &Arc<Client>, sql: &str) -> Arc<Operation> {
    let operation = start(client, sql, None).unwrap();
    let state = operation.wait(LONG);
    assert!(matches!(state, State::Finished(_)), "{state:?}");
    operation
}

fn page(operation: &Operation, rows: usize) -> Result<usize> {
    Ok(operation.fetch(rows)?.iter().map(|batch| batch.num_rows()).sum())
}

#[test]
fn pages_are_whole_and_a_small_result_can_be_read_again() {
    let (_home, _sessions, client) = sessions(Limits::default());
    let query = finish(&client, "select id from t union all select id from t");
    assert_eq!([70, 70, 70, 70].map(|rows| page(&query, rows).unwrap()), [70, 70, 60, 0]);
    assert!(query.is_exhausted());
    query.rewind().unwrap();
    assert_eq!(page(&query, 999).unwrap(), 200);
}

#[test]
fn a_result_that_is_left_open_holds_up_no_write_and_keeps_its_rows() {
    let (_home, sessions, client) = sessions(Limits::default());
    let query = finish(&client, MANY);
    finish(&sessions.open().unwrap(), "truncate table t");
    let pages = std::iter::repeat_with(|| page(&query, 7000).unwrap());
    assert_eq!(pages.take_while(|rows| *rows > 0).sum::<usize>(), 100_000);
    assert!(query.rewind().is_err());
}

#[test]
fn long_rows_come_in_bounded_pages_from_memory_and_from_disk() {
    for result_memory_bytes in [0, 1 << 30] {
        let (_home, _sessions, client) = sessions(Limits { result_memory_bytes, ..Limits::default() });
        let query = finish(&client, "select rpad(id, 400000, 'x') from t");
        let pages = std::iter::repeat_with(|| page(&query, 999).unwrap());
        let pages: Vec<_> = pages.take_while(|rows| *rows > 0).collect();
        assert!(pages.iter().sum::<usize>() == 100 && pages.iter().all(|rows| *rows < 45), "{pages:?}");
    }
}

#[test]
fn a_session_is_in_use_while_it_is_fetched_from_and_starts_nothing_once_closed() {
    let (_home, sessions, client) = sessions(Limits::default());
    let query = finish(&client, "select * from t");
    assert!(!query.sweep());
    page(&query, 1).unwrap();
    assert!(query.sweep() && !query.sweep());
    sessions.close(client.id());
    assert!(start(&client, "select 1", None).is_err());
}

#[test]
fn a_result_whose_end_was_not_seen_is_the_last_to_make_way() {
    let (_home, _sessions, client) = sessions(Limits { statements: 3, ..Limits::default() });
    let [outer, inner] = [(); 2].map(|()| finish(&client, "select 1"));
    outer.release(Need::EmptyPage);
    inner.release(Need::Nothing);
    finish(&client, "select 1");
    assert!(client.operation(outer.id()).is_ok() && client.operation(inner.id()).is_err());
}

#[test]
fn rows_past_the_room_end_in_an_error_and_closing_frees_the_room() {
    let limits = Limits { result_memory_bytes: 0, result_disk_bytes: 1 << 20, ..Limits::default() };
    let (_home, _sessions, client) = sessions(limits);
    let query = finish(&client, MANY);
    assert!(page(&query, 100_000).unwrap_err().to_string().contains("fill their 1 MB"));
    client.close_operation(query.id());
    assert_eq!(page(&finish(&client, "select * from t"), 999).unwrap(), 100);
}

#[test]
fn a_cancel_or_a_timeout_ends_only_its_own_statement() {
    let (_home, sessions, client) = sessions(Limits::default());
    finish(&client, "create table m as select posexplode(split(space(9999), ' ')) as (n, text)");
    let open = finish(&client, "select * from t");
    let endless = [None, Some(Duration::ZERO)].map(|timeout| start(&client, ENDLESS, timeout).unwrap());
    sessions.sweep();
    assert!(matches!(endless[1].wait(LONG), State::TimedOut));
    endless[0].cancel();
    assert!(matches!(endless[0].wait(LONG), State::Cancelled));
    assert_eq!(page(&open, 999).unwrap(), 100);
}

#[test]
fn sessions_statements_and_idle_time_have_limits() {
    let limits = Limits { sessions: 1, statements: 1, idle_time: Duration::ZERO, ..Limits::default() };
    let (_home, sessions, client) = sessions(limits);
    assert!(sessions.open().is_err() && start(&client, "select 1", None).is_err());
    sessions.sweep();
    assert!(sessions.find(client.id()).is_err() && sessions.open().is_ok());
}
