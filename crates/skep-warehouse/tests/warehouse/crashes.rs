//! A write is stopped at each of its steps in turn. Readers must see the old state or the new, and a rerun the new.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{env, thread};

use skep_error::Result;
use skep_warehouse::{Access, Warehouse};
use tempfile::TempDir;

use crate::faults::{Fault, inject};
use crate::fixture::{drop_table, files, load, open, state, table};

/// Set when the test runs as the process that is to be killed: the step, a colon, and the home.
const VICTIM: &str = "SKEP_TEST_VICTIM";

type Write = fn(&Arc<Warehouse>) -> Result<()>;

#[test]
fn an_overwrite_survives_a_stop_at_every_step() {
    stop_at_every_step(|warehouse| load(warehouse, &table("t"), &["1", "3"], "new"));
}

#[test]
fn the_first_load_of_a_table_survives_a_stop_at_every_step() {
    stop_at_every_step(|warehouse| load(warehouse, &table("u"), &["1"], "new"));
}

#[test]
fn a_drop_survives_a_stop_at_every_step() {
    stop_at_every_step(|warehouse| drop_table(warehouse, &table("t")));
}

#[test]
fn a_rename_survives_a_stop_at_every_step() {
    stop_at_every_step(|warehouse| {
        let (old, new) = (table("t"), table("u"));
        warehouse
            .write([old.name.clone(), new.name.clone()], Access::Exclusive)?
            .publish(|change| change.rename_table(&old, new))
    });
}

fn stop_at_every_step(write: Write) {
    if let Ok(victim) = env::var(VICTIM) {
        let (step, home) = victim.split_once(':').unwrap();
        return write(&inject(open(Path::new(home)), Fault::Kill, step.parse().unwrap())).unwrap();
    }
    let seen = |warehouse: &Warehouse| state(warehouse, &["t", "u"]);
    let (_home, warehouse) = filled();
    let old = seen(&warehouse);
    write(&warehouse).unwrap();
    let new = seen(&warehouse);

    for fault in [Fault::Kill, Fault::FullDisk] {
        let mut outcomes = Vec::new();
        for step in 0.. {
            let (home, bystander) = filled();
            let was_stopped = match fault {
                Fault::Kill => is_killed(home.path(), step),
                Fault::FullDisk => write(&inject(open(home.path()), fault, step)).is_err(),
            };
            // A process that was already running must cope as well as a new one, which recovers as it opens.
            let now = if step % 2 == 0 { seen(&bystander) } else { seen(&open(home.path())) };
            assert!(now == old || now == new, "after step {step}: {now:#?}");
            outcomes.push(now == new);

            let warehouse = Arc::new(open(home.path()));
            let left = files(&home.path().join("fs"));
            assert!(left.iter().all(|name| name.starts_with("part-")), "after step {step}: {left:?}");
            if now == old {
                write(&warehouse).unwrap();
            }
            assert_eq!(seen(&warehouse), new, "after step {step}");
            if !was_stopped {
                break;
            }
        }
        // There is one moment of commit, with steps on both sides of it.
        assert!(outcomes.is_sorted() && !outcomes[0] && outcomes[outcomes.len() - 2], "{outcomes:?}");
    }
}

fn filled() -> (TempDir, Arc<Warehouse>) {
    let home = TempDir::new().unwrap();
    let warehouse = Arc::new(open(home.path()));
    load(&warehouse, &table("t"), &["1", "2"], "old").unwrap();
    (home, warehouse)
}

fn is_killed(home: &Path, step: usize) -> bool {
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--exact", thread::current().name().unwrap()]).env(VICTIM, format!("{step}:{}", home.display()));
    let status = victim.output().unwrap().status;
    assert!(status.success() || status.signal() == Some(9), "{status}");
    !status.success()
}
