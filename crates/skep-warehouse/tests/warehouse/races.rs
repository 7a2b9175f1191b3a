//! Machines that count together in one table, while some are paused, killed or cut off, and others read.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use skep_error::{Reason, Result};
use skep_warehouse::{Access, Cursor, Fill, NewFile, Warehouse};

use crate::faults::{Fault, inject};
use crate::fixture::load;
use crate::sites::{Kind, Site, names_under, open, table_in, text};

/// Set when the test runs as the process that is stopped: the signal, the step and the home, with colons between.
const VICTIM: &str = "SKEP_TEST_RACER";

macro_rules! suite {
    ($module:ident, $kind:ident, $stride:expr $(, #[$ignore:meta])?) => {
        mod $module {
            use super::*;

            #[test]
            $(#[$ignore])?
            fn machines_count_in_turn_and_readers_see_whole_counts() {
                count_together(Kind::$kind);
            }

            #[test]
            $(#[$ignore])?
            fn a_machine_that_is_paused_at_any_step_counts_once_or_not_at_all() {
                stop_one_machine(Kind::$kind, $stride, Fault::Pause);
            }

            #[test]
            $(#[$ignore])?
            fn another_machine_goes_on_after_a_death_at_any_step() {
                stop_one_machine(Kind::$kind, $stride, Fault::Kill);
            }

            #[test]
            $(#[$ignore])?
            fn one_lost_answer_at_any_step_is_settled() {
                lose_one_answer(Kind::$kind, $stride);
            }
        }
    };
}

suite!(shared, Folder, 1);
suite!(cluster_hdfs, Hdfs, 9, #[ignore = "run by scripts/interop cluster"]);
suite!(cluster_s3, S3, 5, #[ignore = "run by scripts/interop cluster"]);

/// Makes the table in each machine's own catalog.
fn begin(site: &Site, machines: &[&str]) {
    for warehouse in machines.iter().map(|machine| site.join(machine)) {
        load(&warehouse, &table_in(&warehouse, "t"), &["all", "last"], "0").unwrap();
    }
}

/// Reads the cursor, and writes the next number to it, as a new file of `all`, and as both files of `last`.
fn count(warehouse: &Arc<Warehouse>) -> Result<()> {
    let table = table_in(warehouse, "t");
    let mut writer = warehouse.write([table.name.clone()], Access::Exclusive)?;
    let cursor = warehouse.cursors(&table.name)?.remove(0);
    assert_eq!(cursor.seen, cursor.position.as_bytes());
    let next = (cursor.position.parse::<u32>().unwrap() + 1).to_string();
    let staging = writer.stage(&table.location)?;
    let file = || -> Result<_> {
        let (location, mut sink) = staging.create()?;
        sink.write_all(next.as_bytes())?;
        drop(sink);
        staging.seal(std::slice::from_ref(&location)).map(|()| NewFile::numbered(location, ""))
    };
    let (all, last) = (vec![file()?], vec![file()?, file()?]);
    writer.publish(|change| {
        change.fill(&table, &["all".to_owned()], all, Fill::Append)?;
        change.fill(&table, &["last".to_owned()], last, Fill::Overwrite)?;
        change.set_cursor(&table.name, Cursor { position: next.clone(), seen: next.clone().into(), ..cursor });
        Ok(())
    })
}

/// The count, after checking that all of the table agrees on it.
fn counted(warehouse: &Warehouse) -> Result<u32> {
    let table = table_in(warehouse, "t");
    let numbers = |partition: &str| -> Result<Vec<u32>> {
        let files = warehouse.data_files(&table.location.join(partition))?;
        files.iter().map(|file| Ok(text(warehouse, &file.location)?.parse().unwrap())).collect()
    };
    let (all, last, cursors) = warehouse.reading(std::slice::from_ref(&table.name), || {
        Ok((numbers("day=all")?, numbers("day=last")?, warehouse.cursors(&table.name)?))
    })?;
    let count = cursors[0].position.parse().unwrap();
    assert_eq!((all, last), ([0].into_iter().chain(0..=count).collect(), vec![count; 2]));
    Ok(count)
}

fn count_together(kind: Kind) {
    let each = if kind == Kind::Folder { 6 } else { 2 };
    let (site, is_over) = (Site::new(kind), AtomicBool::new(false));
    begin(&site, &["a", "b", "reader"]);
    thread::scope(|scope| {
        scope.spawn(|| {
            let (warehouse, mut highest) = (site.open("reader"), 0);
            while !is_over.load(Ordering::Relaxed) {
                match counted(&warehouse) {
                    Ok(count) => assert!(std::mem::replace(&mut highest, count) <= count),
                    Err(error) => assert_eq!(error.reason(), Some(Reason::Overlapped), "{error}"),
                }
            }
        });
        let counters = ["a", "a", "b"].map(|machine| {
            let warehouse = site.join(machine);
            scope.spawn(move || (0..each).try_for_each(|_| count(&warehouse)))
        });
        let other = site.join("b");
        let loaded = (0..each).try_for_each(|_| load(&other, &table_in(&other, "other"), &["1"], "any"));
        let counted = counters.map(|counter| counter.join());
        is_over.store(true, Ordering::Relaxed);
        loaded.unwrap();
        counted.into_iter().for_each(|counted| counted.unwrap().unwrap());
    });
    assert_eq!(counted(&site.open("b")).unwrap(), 3 * each);
}

fn stop_one_machine(kind: Kind, stride: usize, fault: Fault) {
    /// Enough for the record that the victim was about to follow to be compacted away.
    const MEANWHILE: u32 = 8;
    // Real servers are slower, and a lease must outlast several calls to them.
    let (at_once, lease) = if kind == Kind::Folder { (8, 2) } else { (4, 8) };
    if let Ok(victim) = env::var(VICTIM) {
        let (step, home) = victim.split_once(':').unwrap();
        let outcome = count(&inject(open(Path::new(home)), fault, step.parse().unwrap()));
        std::process::exit(outcome.is_err().into());
    }
    let test = thread::current().name().unwrap().to_owned();
    let stop_at = |step: usize| {
        let site = Site::with_lease(kind, lease);
        begin(&site, &["a", "b"]);
        let mut victim = Command::new(env::current_exe().unwrap());
        victim.args(["--include-ignored", "--exact", &test]).stdout(Stdio::null());
        let victim = Victim(victim.env(VICTIM, format!("{step}:{}", site.home("a").display())).spawn().unwrap());
        let stop = victim.wait(WaitOptions::UNTRACED);
        if let Some(code) = stop.exit_status() {
            assert_eq!(code, 0);
            return false;
        }
        let other = site.join("b");
        let meanwhile = if step.is_multiple_of(2) { 1 } else { MEANWHILE };
        (0..meanwhile).for_each(|_| count(&other).unwrap());
        let before = counted(&other).unwrap();
        assert!([meanwhile, meanwhile + 1].contains(&before), "step {step}: {before}");
        if stop.stopped() {
            kill_process(Pid::from_child(&victim.0), Signal::CONT).unwrap();
            let succeeded = victim.wait(WaitOptions::empty()).exit_status().unwrap() == 0;
            // One that was stopped before it had its lock counts afterwards.
            assert_eq!(counted(&other).unwrap(), meanwhile + u32::from(succeeded), "step {step}");
        }
        let warehouse = site.join("a");
        count(&warehouse).unwrap();
        counted(&warehouse).unwrap();
        let left = names_under(&warehouse, &warehouse.folder().unwrap());
        assert!(left.iter().all(|name| name.starts_with("part-")), "step {step}: {left:?}");
        true
    };
    for first in (0..).step_by(at_once * stride) {
        let were_stopped = thread::scope(|scope| {
            let steps = (0..at_once).map(|index| first + index * stride);
            let runs: Vec<_> = steps.map(|step| scope.spawn(move || stop_at(step))).collect();
            runs.into_iter().map(|run| run.join().unwrap()).collect::<Vec<_>>()
        });
        if were_stopped.contains(&false) {
            return assert!(first > 0);
        }
    }
}

fn lose_one_answer(kind: Kind, stride: usize) {
    let site = Site::new(kind);
    begin(&site, &["a"]);
    let (bystander, mut expected) = (site.open("a"), 0);
    for step in (0..70).step_by(stride) {
        // Only a step after the commit may fail a write that counts, and it must say so.
        let counts = count(&inject(site.open("a"), Fault::Once, step))
            .map_or_else(|error| error.to_string().starts_with("the write is committed"), |()| true);
        expected += u32::from(counts);
        assert_eq!(counted(&bystander).unwrap(), expected, "step {step}");
    }
}

struct Victim(Child);

impl Victim {
    fn wait(&self, options: WaitOptions) -> rustix::process::WaitStatus {
        waitpid(Some(Pid::from_child(&self.0)), options).unwrap().unwrap().1
    }
}

impl Drop for Victim {
    fn drop(&mut self) {
        // A test that fails must not leave a stopped process behind.
        if self.0.try_wait().is_ok_and(|status| status.is_none()) {
            self.0.kill().unwrap();
        }
    }
}
