//! A write is stopped at each of its steps in turn. Readers must see the old state or the new, and a rerun the new.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{env, thread};

use skep_error::Result;
use skep_warehouse::{Access, Location, Warehouse};

use crate::faults::{Fault, inject};
use crate::fixture::{drop_table, load, state};
use crate::sites::{Kind, Site, names_under, open, table_in};

/// Set when the test runs as the process that is to be killed: the step, a colon, and the home.
const VICTIM: &str = "SKEP_TEST_VICTIM";

type Write = fn(&Arc<Warehouse>) -> Result<()>;

const OVERWRITE: Write = |warehouse| load(warehouse, &table_in(warehouse, "t"), &["1", "3"], "new");
const FIRST_LOAD: Write = |warehouse| load(warehouse, &table_in(warehouse, "u"), &["1"], "new");
const DROP: Write = |warehouse| drop_table(warehouse, &table_in(warehouse, "t"));
const RENAME: Write = |warehouse| {
    let (old, new) = (table_in(warehouse, "t"), table_in(warehouse, "u"));
    warehouse
        .write([old.name.clone(), new.name.clone()], Access::Exclusive)?
        .publish(|change| change.rename_table(&old, new))
};

macro_rules! suite {
    ($module:ident, $kind:ident, $stride:expr $(, #[$ignore:meta])?) => {
        mod $module {
            use super::*;

            #[test]
            $(#[$ignore])?
            fn an_overwrite_survives_a_stop_at_every_step() {
                stop_at_every_step(Kind::$kind, $stride, OVERWRITE);
            }

            #[test]
            $(#[$ignore])?
            fn the_first_load_of_a_table_survives_a_stop_at_every_step() {
                stop_at_every_step(Kind::$kind, $stride, FIRST_LOAD);
            }

            #[test]
            $(#[$ignore])?
            fn a_drop_survives_a_stop_at_every_step() {
                stop_at_every_step(Kind::$kind, $stride, DROP);
            }

            #[test]
            $(#[$ignore])?
            fn a_rename_survives_a_stop_at_every_step() {
                stop_at_every_step(Kind::$kind, $stride, RENAME);
            }
        }
    };
}

suite!(alone, Alone, 1);
suite!(shared, Folder, 1);
// Each step takes seconds there, so only some are tried. The stride is odd, to stop both before and after a call.
suite!(cluster_hdfs, Hdfs, 7, #[ignore = "run by scripts/interop cluster"]);
suite!(cluster_s3, S3, 5, #[ignore = "run by scripts/interop cluster"]);

fn stop_at_every_step(kind: Kind, stride: usize, write: Write) {
    if let Ok(victim) = env::var(VICTIM) {
        let (step, home) = victim.split_once(':').unwrap();
        return write(&inject(open(Path::new(home)), Fault::Kill, step.parse().unwrap())).unwrap();
    }
    let seen = |warehouse: &Warehouse| state(warehouse, &["t", "u"]);
    let (_site, warehouse) = filled(kind);
    let old = seen(&warehouse);
    write(&warehouse).unwrap();
    let new = seen(&warehouse);

    for fault in [Fault::Kill, Fault::FullDisk] {
        let mut outcomes = Vec::new();
        for step in (0..).step_by(stride) {
            let (site, bystander) = filled(kind);
            let was_stopped = match fault {
                Fault::Kill => is_killed(&site.home("a"), step),
                _ => write(&inject(site.open("a"), fault, step)).is_err(),
            };
            // A process that was already running must cope as well as a new one.
            let now = if step % 2 == 0 { seen(&bystander) } else { seen(&site.open("a")) };
            assert!(now == old || now == new, "after step {step}: {now:#?}");
            outcomes.push(now == new);

            let warehouse = site.join("a");
            // The embedded ledger is swept when it is opened, and the shared one by any write.
            drop(warehouse.write([table_in(&warehouse, "other").name], Access::Shared).unwrap());
            let left = names_under(
                &warehouse,
                &if kind == Kind::Alone { Location::root() } else { warehouse.folder().unwrap() },
            );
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

fn filled(kind: Kind) -> (Site, Arc<Warehouse>) {
    let site = Site::new(kind);
    let warehouse = site.join("a");
    load(&warehouse, &table_in(&warehouse, "t"), &["1", "2"], "old").unwrap();
    (site, warehouse)
}

fn is_killed(home: &Path, step: usize) -> bool {
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--include-ignored", "--exact", thread::current().name().unwrap()]);
    let status = victim.env(VICTIM, format!("{step}:{}", home.display())).output().unwrap().status;
    assert!(status.success() || status.signal() == Some(9), "{status}");
    !status.success()
}
