//! Turning a connection away in words that its client will show.

use std::time::Duration;

use skep_error::{Error, Result};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, copy, sink};

const LINGER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) enum Speech {
    Tls,
    Http,
    /// Thrift's messages with no login step before them.
    NoSasl,
    Sasl,
}

impl Speech {
    pub(super) fn starting_with(byte: u8) -> Self {
        match byte {
            0x16 => Self::Tls,
            b'A'..=b'Z' => Self::Http,
            0x80 => Self::NoSasl,
            _ => Self::Sasl,
        }
    }
}

pub(super) fn explain(error: &Error) -> String {
    error.hints().iter().fold(error.to_string(), |text, hint| format!("{text}\nHint: {hint}"))
}

/// `status` is for a client that speaks HTTP.
pub(super) async fn refuse(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    speech: Speech,
    status: &str,
    error: &Error,
) -> Result<()> {
    let text = explain(error);
    let counted = [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let reply = match speech {
        // No TLS alert can say this, but TLS libraries recognise plain text and report it as such.
        Speech::Http | Speech::Tls => {
            let headers = "content-type: text/plain; charset=utf-8\r\nconnection: close";
            format!("HTTP/1.1 {status}\r\n{headers}\r\ncontent-length: {}\r\n\r\n{text}", text.len()).into_bytes()
        }
        // The status BAD.
        Speech::Sasl => [&[3][..], &counted].concat(),
        // An exception with no name and the number 0, whose field 1 is the text.
        Speech::NoSasl => [&[0x80, 1, 0, 3][..], &[0; 8], &[11, 0, 1], &counted, &[0]].concat(),
    };
    stream.write_all(&reply).await?;
    linger(stream).await
}

/// Closing a socket with bytes unread resets it, and the client may then lose the last answer.
pub(super) async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
    let drain = async {
        stream.shutdown().await?;
        copy(&mut stream, &mut sink()).await.map(drop)
    };
    Ok(tokio::time::timeout(LINGER, drain).await.unwrap_or(Ok(()))?)
}
