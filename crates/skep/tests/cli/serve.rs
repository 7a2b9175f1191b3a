//! `skep serve` as a process: what it prints, what it refuses, and how it ends.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::home::{Home, Run, assert_mentions};

const SERVE: &str = "serve --hive-port 0 --web-port 0";
const VARIABLE: &str = "SKEP_SERVE_PASSWORD";

struct Serving {
    child: Child,
    greeting: String,
}

impl Serving {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stderr, mut greeting) = (BufReader::new(child.stderr.as_mut().unwrap()), String::new());
        while !greeting.contains("Console:") && stderr.read_line(&mut greeting).unwrap() > 0 {}
        Self { child, greeting }
    }

    fn shown(&self, label: &str) -> &str {
        self.greeting.split_once(label).expect(&self.greeting).1.split_whitespace().next().unwrap()
    }

    fn address(&self) -> &str {
        self.shown("http://").trim_end_matches('/')
    }

    fn takes(&self, password: &str) -> bool {
        let (mut stream, mut reply) = (TcpStream::connect(self.address()).unwrap(), String::new());
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let body = serde_json::json!({ "password": password }).to_string();
        let head = "POST /login HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json";
        stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply.starts_with("HTTP/1.1 204")
    }

    /// Gives all that it has printed.
    fn stop(mut self, signal: Signal) -> String {
        let mut printed = self.greeting.clone();
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child
            .stderr
            .take()
            .unwrap()
            .chain(self.child.stdout.take().unwrap())
            .read_to_string(&mut printed)
            .unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{printed}");
        printed
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn a_random_password_is_printed_once_and_ctrl_c_ends_it_well() {
    let home = Home::new();
    let server = Serving::start(home.command(SERVE).arg("--json").env_remove(VARIABLE));
    let password = server.shown("Password:").to_owned();
    assert!(password.len() == 32 && server.takes(&password) && !server.takes(""));
    let _open = TcpStream::connect(server.address()).unwrap();
    let printed = server.stop(Signal::INT);
    assert_mentions(&printed, &["read-only", "jdbc:hive2://127.0.0.1:", r#"{"status":"serving","jdbc":"#]);
    assert_eq!(printed.matches(&password).count(), 1);
}

#[test]
fn a_given_password_is_never_printed_and_sigterm_ends_it_well() {
    let home = Home::new();
    let server = Serving::start(home.command(SERVE).args(["--idle-timeout", "8h"]).env(VARIABLE, "芝麻 开门"));
    assert!(server.takes("芝麻 开门"));
    let printed = server.stop(Signal::TERM);
    assert!(!printed.contains("芝麻") && !printed.contains("Password"), "{printed}");
}

#[test]
fn running_out_of_file_descriptors_passes() {
    let (home, mut shell) = (Home::new(), Command::new("sh"));
    shell.args(["-c", &format!("ulimit -n 64 && exec \"$0\" {SERVE}"), env!("CARGO_BIN_EXE_skep")]);
    let server = Serving::start(home.enter(&mut shell).env(VARIABLE, "right"));
    let _idle: Vec<_> = (0..80).map(|_| TcpStream::connect(server.address()).unwrap()).collect();
    assert!(server.takes("right"));
    server.stop(Signal::TERM);
}

#[test]
fn unsafe_or_senseless_options_are_wrong_usage() {
    let home = Home::new();
    for (flags, password, expected) in [
        ("", "", "password is empty"),
        ("--listen 0.0.0.0", "right", "--allow-plaintext"),
        ("--tls-cert chain.pem", "right", "--tls-key"),
        ("--idle-timeout soon", "right", "90s, 30m"),
        ("--max-sessions 0", "right", "--max-sessions"),
    ] {
        let run = Run::of(home.command(&format!("{SERVE} {flags}")).env(VARIABLE, password)).expect(2);
        assert_mentions(&run.stderr, &[expected]);
    }
}
