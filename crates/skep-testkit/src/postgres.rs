//! A private PostgreSQL.

use std::error::Error;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use postgres::{Client, Config, NoTls, SimpleQueryMessage};

use crate::sandbox::{Sandbox, find_program, free_port, poll};
use crate::{Database, MariaDb, Server};

/// The user and group of `nobody`, since the server will not run as root.
const NOBODY: u32 = 65_534;
const ADMINISTRATOR: &str = "postgres";

/// No waiting for the disk, and nothing outside the folder. The zone is not UTC, so that a test which depends on it fails.
const SETTINGS: [&str; 7] = [
    "listen_addresses=127.0.0.1",
    "fsync=off",
    "full_page_writes=off",
    "shared_buffers=32MB",
    "dynamic_shared_memory_type=mmap",
    "max_connections=200",
    "timezone=Asia/Shanghai",
];

/// A server on a free loopback port, with MariaDB's login under SCRAM. It ends as [`MariaDb`] does.
pub struct Postgres {
    sandbox: Sandbox,
    port: u16,
    names: AtomicUsize,
}

impl Postgres {
    /// The server that the tests of this binary share. Leave its global settings alone.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Postgres> = OnceLock::new();
        SHARED.get_or_init(|| Self::start(&[], &[]))
    }

    /// A server of its own, with settings such as `ssl=on`, and with files of these names and contents among its data.
    pub fn start(settings: &[&str], files: &[(&str, &str)]) -> Self {
        // A server that is killed outright leaves its shared memory behind.
        let mut server = Self { sandbox: Sandbox::new("QUIT"), port: 0, names: AtomicUsize::new(0) };
        server.install(files);
        let admin = (0..5).find_map(|_| server.launch(settings));
        let mut admin = admin.unwrap_or_else(|| panic!("PostgreSQL did not start:\n{}", server.sandbox.log()));
        let login = format!("CREATE USER {} SUPERUSER PASSWORD '{}'", MariaDb::USER, MariaDb::PASSWORD);
        admin.batch_execute(&login).expect("cannot set up the login");
        server
    }

    /// A new, empty database.
    pub fn database(&self) -> Database<'_, Self> {
        let name = self.new_name();
        self.rows("postgres", &format!("CREATE DATABASE {name} TEMPLATE template0")).expect("cannot create a database");
        Database::new(self, name)
    }

    fn new_name(&self) -> String {
        format!("test{}", self.names.fetch_add(1, Ordering::Relaxed))
    }

    /// Goes through the socket in our own folder, where no other server can be listening.
    fn connect(&self, database: &str) -> Result<Client, postgres::Error> {
        let mut config = Config::new();
        config.host_path(self.sandbox.folder()).port(self.port).user(ADMINISTRATOR).dbname(database);
        config.options("-c timezone=UTC").connect(NoTls)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(programs().join(program));
        command.current_dir(self.sandbox.folder()).env("LC_ALL", "C").args(["-D", "data"]);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn install(&mut self, files: &[(&str, &str)]) {
        hand_over(self.sandbox.folder(), 0o700);
        let mut command = self.command("initdb");
        command.args(["--no-sync", "--encoding=UTF8", "--auth-local=trust", "--auth-host=scram-sha-256"]);
        self.sandbox.start(command.args(["--username", ADMINISTRATOR]));
        let status = poll(|| self.sandbox.ended());
        assert!(status.is_some_and(|status| status.success()), "initdb failed:\n{}", self.sandbox.log());
        for (name, contents) in files {
            let file = self.sandbox.folder().join("data").join(name);
            fs::write(&file, contents).expect("cannot write the server's file");
            hand_over(&file, 0o600);
        }
    }

    /// `None` if the server gave up, as it does if its port has been taken.
    fn launch(&mut self, settings: &[&str]) -> Option<Client> {
        self.port = free_port();
        let mut command = self.command("postgres");
        command.args(["-p", &self.port.to_string(), "-k"]).arg(self.sandbox.folder());
        self.sandbox.start(command.args(SETTINGS.iter().chain(settings).flat_map(|setting| ["-c", setting])));
        let outcome = poll(|| match self.sandbox.ended() {
            Some(_) => Some(None),
            None => self.connect("postgres").ok().map(Some),
        });
        outcome.unwrap_or_else(|| panic!("no server came:\n{}", self.sandbox.log()))
    }
}

impl Server for Postgres {
    fn address(&self) -> (&'static str, u16) {
        ("postgres", self.port)
    }

    fn rows(&self, database: &str, sql: &str) -> Result<Vec<Vec<String>>, Box<dyn Error>> {
        let messages = self.connect(database).and_then(|mut client| client.simple_query(sql));
        let messages = messages.map_err(|error| error.as_db_error().map_or(error.to_string(), ToString::to_string))?;
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| row.get(at).unwrap_or("NULL").into()).collect())
            }
            _ => None,
        });
        Ok(rows.collect())
    }
}

impl Database<'_, Postgres> {
    /// The URL of a new login that has only `privileges`, such as `SELECT (id) ON t`.
    pub fn url_with(&self, privileges: &str) -> String {
        let user = self.server.new_name();
        self.run(&format!("CREATE USER {user} PASSWORD '{}'; GRANT {privileges} TO {user}", MariaDb::PASSWORD));
        self.url_of(&user)
    }

    /// A connection to keep, for a test that holds a transaction or a lock.
    pub fn connect(&self) -> Client {
        self.server.connect(self.name()).expect("cannot connect to PostgreSQL")
    }
}

/// The folder of the server's programs, which Debian keeps off `PATH`.
fn programs() -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders: Vec<_> = versions.map(|version| version.path().join("bin")).collect();
    folders.sort();
    let initdb = find_program("initdb", folders.into_iter().rev()).canonicalize().expect("cannot follow initdb");
    initdb.with_file_name("")
}

/// Makes a file or a folder the server's alone.
fn hand_over(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).expect("cannot set permissions");
    if rustix::process::geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).expect("cannot give a file to nobody");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_has_its_own_database_and_a_working_url() {
        let (first, second) = (Postgres::shared().database(), Postgres::shared().database());
        first.run("CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, '👑'), (2, NULL)");
        assert_eq!(first.lines("SELECT * FROM t"), ["1|👑", "2|NULL"]);
        assert_eq!(second.value("SELECT to_regclass('t')"), "NULL");
        let mut reader = Client::connect(&first.url_with("SELECT ON t"), NoTls).unwrap();
        assert_eq!(reader.execute("SELECT FROM t", &[]).unwrap(), 2);
        assert!(reader.execute("DELETE FROM t", &[]).is_err());
    }
}
