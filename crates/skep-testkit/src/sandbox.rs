//! A temporary folder and the program that runs in it, both of which go when the test process does.

use std::fs::{self, File};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

const PATIENCE: Duration = Duration::from_secs(180);
const POLL: Duration = Duration::from_millis(20);

/// Statics are never dropped and a killed process runs no code, but its pipes always close. So a shell listens on one
/// for the process group of the moment, and cleans up at the end of its input.
const WATCHDOG: &str = r#"
while read -r line; do group=$line; done
[ -z "$group" ] || kill -s "$2" -- "-$group"
rm -rf "$1" || { sleep 1; rm -rf "$1"; }
"#;

pub(crate) struct Sandbox {
    folder: PathBuf,
    watchdog: Child,
    program: Option<Child>,
}

impl Sandbox {
    /// `signal` names what ends the program at the last.
    pub(crate) fn new(signal: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("skep-").tempdir().expect("cannot make a temporary folder").keep();
        let watchdog = Command::new("sh")
            .args(["-c", WATCHDOG, "watchdog"])
            .arg(&folder)
            .arg(signal)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of the Ctrl-C that ends the tests.
            .process_group(0)
            .spawn()
            .expect("cannot start sh");
        Self { folder, watchdog, program: None }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Starts a program once the one before it has ended.
    pub(crate) fn start(&mut self, command: &mut Command) {
        let log = File::create(self.folder.join("log")).expect("cannot create the log");
        command.stdin(Stdio::null()).stdout(log.try_clone().expect("cannot share the log")).stderr(log);
        let program =
            command.process_group(0).spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        self.watch(&program.id().to_string());
        self.program = Some(program);
    }

    /// How the program ended, the first time that it is found to have.
    pub(crate) fn ended(&mut self) -> Option<ExitStatus> {
        let status = self.program.as_mut()?.try_wait().expect("cannot check on the program")?;
        self.program = None;
        // Its number may now go to a stranger.
        self.watch("");
        Some(status)
    }

    /// Ends the program with no warning.
    pub(crate) fn kill(&mut self) {
        let mut program = self.program.take().expect("no program is running");
        program.kill().expect("cannot kill the program");
        self.watch("");
        program.wait().expect("cannot wait for the program");
    }

    /// What the last program has printed.
    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join("log")).unwrap_or_default()).into_owned()
    }

    fn watch(&mut self, group: &str) {
        let pipe = self.watchdog.stdin.as_mut().expect("the watchdog has a pipe");
        pipe.write_all(format!("{group}\n").as_bytes()).expect("the watchdog has gone");
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.watchdog.wait();
        let _ = self.program.as_mut().map(Child::wait);
    }
}

/// Another process may take it before a server binds it.
pub(crate) fn free_port() -> u16 {
    let probe = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
    probe.expect("no free port").port()
}

/// The first outcome, unless there is none for minutes.
pub(crate) fn poll<T>(mut outcome: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(outcome) = outcome() {
            return Some(outcome);
        }
        thread::sleep(POLL);
    }
    None
}

/// On `PATH`, or else in one of `folders`.
pub(crate) fn find_program(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let program = env::split_paths(&path).chain(folders).map(|folder| folder.join(name)).find(|file| file.is_file());
    program.unwrap_or_else(|| panic!("these tests need {name}, which was not found; scripts/test installs it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_the_pipe_ends_the_program_and_removes_the_folder() {
        let mut sandbox = Sandbox::new("KILL");
        sandbox.start(Command::new("sleep").arg("600"));
        assert!(sandbox.folder().is_dir() && sandbox.ended().is_none());
        sandbox.watchdog.wait().unwrap();
        assert!(!sandbox.program.take().unwrap().wait().unwrap().success());
        assert!(!sandbox.folder().exists());
    }
}
