//! The prompt, typed into through a pseudo-terminal.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use crate::home::Home;

const PATIENCE: Duration = Duration::from_secs(30);
/// The editor switches bracketed paste on when it starts to read.
const READING: &str = "\x1b[?2004h";
const WHERE_IS_THE_CURSOR: &str = "\x1b[6n";
const UP: &str = "\x1b[A";
const LEFT: &str = "\x1b[D";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";

struct Terminal {
    child: Child,
    output: Receiver<u8>,
}

impl Terminal {
    fn open(home: &Home, program: &str) -> Self {
        home.ok("shims bin");
        let line = format!("stty rows 50 cols 200; exec env {program}");
        let mut command = Command::new("python3");
        command.args(["-c", "import os, pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)", "sh", "-c", &line]);
        home.enter(&mut command).current_dir(home.path("")).env("TERM", "xterm");
        command.env("SKEP", env!("CARGO_BIN_EXE_skep")).env("NO_COLOR", "1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (screen, (sender, output)) = (std::io::BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || screen.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte)));
        let mut terminal = Self { child, output };
        terminal.wait_for_prompt();
        terminal
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Gives all that was shown up to there.
    #[track_caller]
    fn wait_for(&mut self, text: &str) -> String {
        let (mut shown, deadline) = (Vec::new(), Instant::now() + PATIENCE);
        while !shown.ends_with(text.as_bytes()) {
            let byte = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            assert!(byte.is_ok(), "no {text:?} in {:?}", String::from_utf8_lossy(&shown));
            shown.extend(byte);
            if shown.ends_with(WHERE_IS_THE_CURSOR.as_bytes()) {
                self.press("\x1b[1;1R");
            }
        }
        String::from_utf8_lossy(&shown).into_owned()
    }

    #[track_caller]
    fn wait_for_prompt(&mut self) -> String {
        self.wait_for(READING) + &self.wait_for("> ")
    }

    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.press(keys).press("\r").wait_for_prompt()
    }

    fn close(mut self) {
        assert!(self.press(CTRL_D).child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

#[track_caller]
fn assert_shows(screen: &str, text: &str) {
    assert!(screen.contains(text), "no {text:?} in {screen:?}");
}

#[test]
fn a_statement_spans_lines_is_timed_and_comes_back_in_the_next_prompt() {
    let home = Home::new();
    let mut terminal = Terminal::open(&home, "\"$SKEP\" sql");
    assert_shows(&terminal.enter("create database ods;"), "Done in ");
    terminal.press("select concat('蜂;',\r").wait_for("::: ");
    let screen = terminal.enter("'蜜');");
    assert_shows(&screen, "| 蜂;蜜 |");
    assert_shows(&screen, "1 row in ");
    terminal.close();

    let mut terminal = Terminal::open(&home, "bin/hive");
    let screen = terminal.enter(UP);
    assert_shows(&screen, "蜂;蜜\r\n");
    assert_shows(&screen, "Time taken: ");
    terminal.close();
}

#[test]
fn the_history_is_private_and_has_no_password() {
    let home = Home::new();
    home.write("home/history", "select 0;\n");
    let mut terminal = Terminal::open(&home, "bin/beeline");
    for entry in [
        "!connect jdbc:hive2:// ann hunter2",
        "hunter2;",
        "set hivevar:db_password=hunter2;",
        "select 1; SET fs.s3a.access.key=hunter2;",
        "set hivevar:url=mysql://ann:hunter2@127.0.0.1/shop;",
        "create temporary view v using jdbc options (pass 'hunter2');",
        "!sh true -phunter2",
        "set hive.exec.parallel=true;",
        "select concat('pass', 'word') w, 'secret' s;",
    ] {
        terminal.enter(entry);
    }
    assert_shows(&terminal.enter(UP), "password");
    terminal.close();
    assert_eq!(fs::read_to_string(home.path("home/history")).unwrap(), "select 0;\nset hive.exec.parallel=true;\n");
    assert_eq!(fs::metadata(home.path("home/history")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_history_that_cannot_be_read_does_not_stop_the_prompt() {
    let home = Home::new();
    home.write("home/history", b"\xff\n");
    let mut terminal = Terminal::open(&home, "\"$SKEP\" sql");
    assert_shows(&terminal.enter("select 6 * 7;"), "42 |");
    terminal.close();
}

#[test]
fn tab_completes_what_the_session_knows_now() {
    let home = Home::new();
    home.sql("create database sales; create table sales.orders (`金额` int); insert into sales.orders values (4242)");
    let mut terminal = Terminal::open(&home, "\"$SKEP\" sql");
    terminal.press("sele\t").wait_for("select ");
    terminal.press("o.金 from sal\t").wait_for("from sales");
    terminal.press(".\t").wait_for("sales.orders");
    terminal.press(" o;").press(&LEFT.repeat(" from sales.orders o;".len())).press("\t").wait_for("o.金额");
    assert_shows(&terminal.enter(""), "4242 |");

    terminal.enter("create temporary view fresh as select 1 as first_one;");
    terminal.press("select 1 from fre\t").wait_for("from fresh");
    terminal.press(" where first_o\t").wait_for("first_one");
    terminal.press(" = get_json\t").wait_for("get_json_object");
    terminal.press(CTRL_C).wait_for_prompt();

    terminal.enter("create temporary macro twice(x int) 2 * x; create temporary table scratch (weight int);");
    terminal.press("select 1 from scr\t").wait_for("from scratch");
    terminal.press(" where twi\t").wait_for("twice");
    terminal.press("(wei\t").wait_for("weight");
    terminal.press(CTRL_C).wait_for_prompt();
    terminal.close();
}

#[test]
fn tokens_are_coloured_unless_no_color_is_set() {
    let home = Home::new();
    let mut terminal = Terminal::open(&home, "NO_COLOR= \"$SKEP\" sql");
    let screen = terminal.enter("select upper('a');");
    for coloured in ["\x1b[1;34mselect", "\x1b[36mupper", "\x1b[32m'a'"] {
        assert_shows(&screen, coloured);
    }
    terminal.close();
    let mut terminal = Terminal::open(&home, "\"$SKEP\" sql");
    assert_shows(&terminal.enter("select upper('a');"), "select upper('a');");
    terminal.close();
}

#[test]
fn ctrl_c_stops_a_statement_and_keeps_the_session() {
    let home = Home::new();
    home.sql(
        "create table n as select pos from (select posexplode(split(space(20000), ' ')) as (pos, x)) t;
         create table kept as select 7 as x",
    );
    let mut terminal = Terminal::open(&home, "\"$SKEP\" sql");
    terminal.enter("set hivevar:x=6;");
    for endless in [
        "select max(a.pos + b.pos + c.pos) from n a, n b, n c; drop table kept;",
        "select count(*) from n a join n b on md5(concat(a.pos, b.pos)) = 'x';",
        "select count(*) from n a join n b on a.pos div 30000 = b.pos div 30000 and md5(concat(a.pos, b.pos)) = 'x';",
        "insert overwrite table kept select a.pos + b.pos + c.pos from n a, n b, n c;",
    ] {
        terminal.press(endless).press("\r").wait_for("Running");
        let pressed = Instant::now();
        assert_shows(&terminal.press(CTRL_C).wait_for_prompt(), "interrupted");
        assert!(pressed.elapsed() < Duration::from_secs(10), "{endless}");
        assert_shows(&terminal.enter("select ${x} * x from kept;"), "42 |");
    }
    terminal.close();
}
