//! A private MariaDB, or a MySQL in its place.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder};

use crate::sandbox::{Sandbox, find_program, free_port, poll};
use crate::{Database, Flavor};

/// Packages put the server where an ordinary user's `PATH` does not look.
const FOLDERS: [&str; 3] = ["/usr/sbin", "/usr/libexec", "/usr/local/sbin"];
/// The same for both flavors, whose own modes differ over zero dates.
const SESSION: &str = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'STRICT_TRANS_TABLES'";

/// Small files and no waiting for the disk, since the data is thrown away.
const QUICK: [&str; 4] = [
    "--innodb-buffer-pool-size=64M",
    "--innodb-doublewrite=0",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-use-native-aio=0",
];

/// A server on a free loopback port. It stops, and its files go, when it is dropped or the process ends in any way.
///
/// It is a MySQL if [`Flavor::current`] says so.
pub struct MariaDb {
    sandbox: Mutex<Sandbox>,
    folder: PathBuf,
    options: Vec<String>,
    port: u16,
    databases: AtomicUsize,
}

impl MariaDb {
    /// The login in [`Database::url`], which may do everything.
    pub const USER: &str = "tester";
    pub const PASSWORD: &str = "hunter2-secret";

    /// The server that the tests of this binary share. Leave its global settings alone.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<MariaDb> = OnceLock::new();
        SHARED.get_or_init(|| Self::start(&[]))
    }

    /// A server of its own, with extra options such as `--local-infile=0`.
    pub fn start(options: &[&str]) -> Self {
        let sandbox = Sandbox::new("KILL");
        let mut server = Self {
            folder: sandbox.folder().to_owned(),
            sandbox: Mutex::new(sandbox),
            options: options.iter().map(|&option| option.to_owned()).collect(),
            port: 0,
            databases: AtomicUsize::new(0),
        };
        server.install();
        // Another process may take the port between our finding it free and the server binding it.
        let admin = (0..5).find_map(|_| {
            server.port = free_port();
            server.launch()
        });
        let mut admin = admin.unwrap_or_else(|| panic!("MariaDB did not start:\n{}", server.sandbox().log()));
        let (user, password) = (Self::USER, Self::PASSWORD);
        for statement in [
            "DROP USER IF EXISTS root@'127.0.0.1'".to_owned(),
            format!("CREATE USER {user}@'127.0.0.1' IDENTIFIED BY '{password}'"),
            format!("GRANT ALL ON *.* TO {user}@'127.0.0.1' WITH GRANT OPTION"),
        ] {
            admin.query_drop(statement).expect("cannot set up the login");
        }
        server
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Kills the server, and starts it again with the same port and files.
    /// Start it with `--innodb-flush-log-at-trx-commit=2`, or it may forget its last commits.
    pub fn crash_and_restart(&self) {
        self.sandbox().kill();
        // A client elsewhere may have been given the port meanwhile.
        let admin = (0..5).find_map(|_| self.launch());
        assert!(admin.is_some(), "the server did not start again:\n{}", self.sandbox().log());
    }

    /// A new, empty database.
    pub fn database(&self) -> Database<'_> {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let mut admin = self.connect(None).expect("cannot connect to MariaDB");
        admin.query_drop(format!("CREATE DATABASE {name}")).expect("cannot create a database");
        Database::new(self, name)
    }

    /// Goes through the socket in our own folder, where no other server can be listening.
    pub(crate) fn connect(&self, database: Option<&str>) -> mysql::Result<Conn> {
        let socket = self.folder.join("socket");
        let options = OptsBuilder::new().socket(Some(socket.to_string_lossy())).user(Some("root")).db_name(database);
        Conn::new(options.init(vec![SESSION]))
    }

    fn sandbox(&self) -> MutexGuard<'_, Sandbox> {
        self.sandbox.lock().expect("the server has already failed")
    }

    fn command(&self, (program, options): (String, &[&str])) -> Command {
        let folder = self.folder.display();
        let mut command = Command::new(find_program(&program, FOLDERS.map(PathBuf::from)));
        command.args(["--no-defaults", &format!("--datadir={folder}/data"), &format!("--tmpdir={folder}")]);
        command.args(QUICK).args(Flavor::current().quick_options()).args(options);
        if rustix::process::geteuid().is_root() {
            command.arg("--user=root");
        }
        command
    }

    fn install(&self) {
        self.sandbox().start(&mut self.command(Flavor::current().installer()));
        let status = self.wait_for(|| self.sandbox().ended());
        assert!(status.success(), "cannot make the server's files:\n{}", self.sandbox().log());
    }

    /// `None` if the server gave up. It opens its socket only after it has bound its port.
    fn launch(&self) -> Option<Conn> {
        let mut command = self.command(Flavor::current().server());
        command
            .args([format!("--socket={}/socket", self.folder.display()), format!("--port={}", self.port)])
            .args(["--bind-address=127.0.0.1", "--skip-name-resolve", "--character-set-server=utf8mb4"])
            .args(["--max-allowed-packet=64M", "--max-connections=500"])
            .args(&self.options);
        self.sandbox().start(&mut command);
        self.wait_for(|| match self.sandbox().ended() {
            Some(_) => Some(None),
            None => self.connect(None).ok().map(Some),
        })
    }

    fn wait_for<T>(&self, outcome: impl Fn() -> Option<T>) -> T {
        poll(outcome).unwrap_or_else(|| panic!("no server came:\n{}", self.sandbox().log()))
    }
}
