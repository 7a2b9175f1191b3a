//! Which jobs wait for which.

use std::sync::{Arc, mpsc};
use std::thread;

use skep_warehouse::{Access, Subject, TableName};
use tempfile::TempDir;

use crate::fixture::open;

#[test]
fn a_change_to_a_database_waits_for_a_table_that_is_being_made_in_it() {
    let home = TempDir::new().unwrap();
    let warehouse = Arc::new(open(home.path()));
    let [first, second] = ["a", "b"].map(|name| warehouse.write([TableName::new("shop", name)], Access::Exclusive));

    let (notify, waits) = mpsc::channel();
    let other = Arc::new(open(home.path()).on_wait(move |name| notify.send(name.to_owned()).unwrap()));
    let job = thread::spawn(move || other.write([Subject::Database("shop".to_owned())], Access::Exclusive).map(drop));
    assert_eq!(waits.recv().unwrap(), "shop");
    drop((first.unwrap(), second.unwrap()));
    job.join().unwrap().unwrap();
}
