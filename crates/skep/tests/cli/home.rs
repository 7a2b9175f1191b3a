//! A warehouse of a test's own, and the program run inside it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub(crate) struct Home(TempDir);

pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Home {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A path in the working folder. The warehouse's own folder is `home`.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), contents).unwrap();
    }

    /// `line` is split as a shell would split it.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skep"));
        command.args(shlex::split(line).expect("unbalanced quotes")).current_dir(self.0.path()).stdin(Stdio::null());
        self.enter(&mut command);
        command
    }

    /// Points a command at this warehouse, and away from any cluster that the machine belongs to.
    pub(crate) fn enter<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let inherited = skep_config::CLUSTER_VARIABLES.into_iter().chain(["HADOOP_USER_NAME", "SKEP_PASSWORD"]);
        inherited.fold(command.env("SKEP_HOME", self.path("home")), Command::env_remove)
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> Run {
        Run::of(&mut self.command(line)).expect(0)
    }

    /// Runs a command that must fail and leave the warehouse's files as they were. Returns its message.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str) -> String {
        let before = self.files();
        let run = Run::of(&mut self.command(line)).expect(1);
        assert_eq!(self.files(), before, "{}", run.stderr);
        run.stderr
    }

    /// Runs statements, and gives their rows with `|` between the values.
    #[track_caller]
    pub(crate) fn sql(&self, script: &str) -> Vec<String> {
        let run = Run::of(self.command("sql --format tsv --no-header -e").arg(script)).expect(0);
        run.stdout.lines().map(|line| line.replace('\t', "|")).collect()
    }

    /// Every file and folder under the warehouse's root, hidden ones too, but not the trash.
    pub(crate) fn files(&self) -> Vec<String> {
        let root = self.path("home/fs/user/hive/warehouse");
        let (mut found, mut folders) = (Vec::new(), vec![root.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten() {
                let path = entry.unwrap().path();
                found.push(path.strip_prefix(&root).unwrap().display().to_string());
                folders.push(path);
            }
        }
        found.sort();
        found
    }
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The `rows` of a `--json` summary.
    pub(crate) fn rows(&self) -> u64 {
        self.json()["rows"].as_u64().unwrap()
    }
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// The first ALTER statement that a message suggests.
#[track_caller]
pub(crate) fn suggested_alter(message: &str) -> &str {
    message[message.find("ALTER TABLE").expect(message)..].lines().next().unwrap()
}
