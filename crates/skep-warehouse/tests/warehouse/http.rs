//! A small HTTP server on loopback, to stand for a store or to stand in front of one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

#[derive(Clone)]
pub(crate) struct Call {
    head: String,
    pub(crate) body: Vec<u8>,
}

impl Call {
    pub(crate) fn method(&self) -> &str {
        self.head.split(' ').next().unwrap()
    }

    pub(crate) fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The whole answer of the server at an endpoint.
    pub(crate) fn forward(&self, endpoint: &str) -> Vec<u8> {
        let mut server = TcpStream::connect(endpoint.trim_start_matches("http://")).unwrap();
        server.write_all(&[self.head.as_bytes(), b"connection: close\r\n\r\n", &self.body].concat()).unwrap();
        let mut answer = Vec::new();
        server.read_to_end(&mut answer).unwrap();
        answer
    }

    fn read(client: &TcpStream) -> Option<Self> {
        let (mut reader, mut head) = (BufReader::new(client), String::new());
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|&bytes| bytes > 0)?;
        }
        head.truncate(head.len() - 2);
        let mut call = Self { head, body: Vec::new() };
        call.body.resize(call.header("content-length").map_or(0, |length| length.parse().unwrap()), 0);
        reader.read_exact(&mut call.body).ok().map(|()| call)
    }
}

/// Returns the endpoint. Each connection carries one call.
pub(crate) fn serve(answer: impl Fn(&Call) -> Vec<u8> + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            thread::spawn(move || Call::read(&client).map(|call| client.write_all(&answer(&call))));
        }
    });
    endpoint
}

/// Each of `headers` ends its line.
pub(crate) fn reply(status: u16, headers: &str, body: &str) -> Vec<u8> {
    format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}", body.len()).into()
}

pub(crate) fn refuse(status: u16, code: &str) -> Vec<u8> {
    reply(status, "", &format!("<Error><Code>{code}</Code><Message>about hunter2</Message></Error>"))
}
