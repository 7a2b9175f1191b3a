//! A MySQL server may answer any statement by asking for one of the client's files. It never gets one.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use skep_testkit::MariaDb;

use crate::home::{Home, Run};

const PRIVATE: &str = "the contents of a private file";
/// The commands that run a statement, as text or prepared.
const STATEMENTS: [u8; 2] = [0x03, 0x17];
const FILE_REQUEST: u8 = 0xFB;

/// With its header of four bytes: the length, then a sequence number.
fn read_packet(stream: &mut TcpStream) -> Option<Vec<u8>> {
    let mut packet = vec![0; 4];
    stream.read_exact(&mut packet).ok()?;
    packet.resize(4 + u32::from_le_bytes([packet[0], packet[1], packet[2], 0]) as usize, 0);
    stream.read_exact(&mut packet[4..]).ok().map(|()| packet)
}

/// A relay that passes `skipped` statements of its first connection to the server, and answers the next by asking for
/// `path`. Gives its port, and what it gets.
fn ask_for(path: String, server: u16, skipped: usize) -> (u16, Receiver<Vec<u8>>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, (sender, receiver)) = (listener.local_addr().unwrap().port(), mpsc::channel());
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        drop(listener);
        let mut upstream = TcpStream::connect((Ipv4Addr::LOCALHOST, server)).unwrap();
        let (mut from, mut to) = (upstream.try_clone().unwrap(), client.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
        let mut statements = 0;
        while let Some(packet) = read_packet(&mut client) {
            statements += usize::from(packet[3] == 0 && STATEMENTS.contains(&packet[4]));
            if statements > skipped {
                let length = u32::try_from(path.len() + 1).unwrap().to_le_bytes();
                client.write_all(&[&length[..3], &[1, FILE_REQUEST], path.as_bytes()].concat()).unwrap();
                let file = std::iter::from_fn(|| read_packet(&mut client).filter(|packet| packet.len() > 4));
                sender.send(file.flatten().collect()).unwrap();
                break;
            }
            upstream.write_all(&packet).unwrap();
        }
        let _ = (client.shutdown(Shutdown::Both), upstream.shutdown(Shutdown::Both));
    });
    (port, receiver)
}

#[test]
fn a_request_in_answer_to_any_statement_gets_nothing_but_the_exported_rows() {
    let server = MariaDb::start(&["--local-infile=1"]);
    let (db, home) = (server.database(), Home::new());
    db.run("CREATE TABLE t (name text); INSERT INTO t VALUES ('a row')");
    home.write("private", PRIVATE);
    // The name that an export gives its stream.
    home.write("skep", PRIVATE);
    for (line, sends_rows) in
        [("import URL t --into a.t --overwrite", false), ("export URL t --from a.t --replace", true)]
    {
        let answer = |skipped| {
            let (port, sent) = ask_for(home.path("private").display().to_string(), server.port(), skipped);
            let url = db.url().replace(&format!(":{}/", server.port()), &format!(":{port}/"));
            Run::of(&mut home.command(&line.replace("URL", &format!("{url}?ssl-mode=DISABLED"))));
            sent.recv().ok().map(|sent| String::from_utf8_lossy(&sent).into_owned())
        };
        let answers: Vec<_> = (0..).map_while(answer).collect();
        assert!(answers.len() > 8, "{answers:?}");
        let filled: Vec<_> = answers.iter().filter(|answer| !answer.is_empty()).map(|answer| &answer[4..]).collect();
        assert_eq!(filled, Vec::from_iter(sends_rows.then_some("a row\n")));
        assert_eq!(db.lines("SELECT * FROM t"), ["a row"]);
    }
}
