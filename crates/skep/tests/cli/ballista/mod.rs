//! Commands on a scheduler and executors, each a process of its own.

mod commands;
mod imports;
mod losses;
mod stores;

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use crate::home::Home;

/// It is killed when it is dropped.
struct Process {
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Process {
    fn start(home: &Home, line: &str) -> Self {
        Self::of(&mut home.command(line))
    }

    fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()), child }
    }

    fn scheduler(home: &Home, listen: &str) -> (Self, String) {
        let mut scheduler = Self::start(home, &format!("cluster scheduler --listen {listen}"));
        let address = scheduler.line("is ready").split_whitespace().last().unwrap().to_owned();
        (scheduler, address)
    }

    fn executor(home: &Home, scheduler: &str, options: &str) -> Self {
        let line = format!("cluster executor --scheduler {scheduler} {options}");
        let mut executor = Self::of(home.command(&line).env("TZ", "UTC"));
        executor.line("is ready");
        executor
    }

    fn line(&mut self, part: &str) -> String {
        self.stderr.by_ref().lines().map(Result::unwrap).find(|line| line.contains(part)).expect(part)
    }

    /// Gives the exit code, and what it has printed since the last line that was read.
    fn finish(mut self) -> (Option<i32>, String) {
        let printed = io::read_to_string(&mut self.stderr).unwrap();
        (self.child.wait().unwrap().code(), printed)
    }

    fn stop(self, signal: Signal) -> (Option<i32>, String) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.finish()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// Its processes have a home of their own. Each executor has one slot, and the work folder `work/PLACE` in that home.
struct Cluster {
    executors: Vec<Process>,
    scheduler: Process,
    address: String,
    home: Home,
}

impl Cluster {
    fn start(executors: usize) -> Self {
        let home = Home::new();
        let (scheduler, address) = Process::scheduler(&home, "127.0.0.1:0");
        let mut cluster = Self { executors: Vec::new(), scheduler, address, home };
        (0..executors).for_each(|_| cluster.add_executor());
        cluster
    }

    fn add_executor(&mut self) {
        let options = format!("--slots 1 --work-dir work/{}", self.executors.len());
        self.executors.push(Process::executor(&self.home, &self.address, &options));
    }

    fn submitter(&self) -> Home {
        submitter_to(&self.address)
    }
}

fn submitter_to(address: &str) -> Home {
    let home = Home::new();
    home.write("home/config.toml", format!("[cluster]\nscheduler = \"{address}\"\n"));
    home
}

fn inside(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    inside(folder.to_owned()).flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let pause = |_: &_| thread::sleep(Duration::from_millis(10));
    assert!((0..12_000).inspect(pause).any(|_| is_so()), "it never happened");
}
