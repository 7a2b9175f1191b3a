//! Finds out what a new connection speaks, and hands it over.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustls::{ServerConnection, StreamOwned};
use skep_engine::STACK_BYTES;
use skep_error::{Error, Result};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::Front;
use super::listen::Port;
use super::places::{Place, Stage};
use super::refusal::{Speech, refuse};
use crate::hive;

/// Shorter than the time after which firewalls forget a quiet connection.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// An error here means that the client has gone, so there is nobody to tell.
pub(super) async fn serve(front: Arc<Front>, port: Port, stream: TcpStream, place: Place) -> Result<()> {
    tune(&stream)?;
    let mut first = [0];
    if stream.peek(&mut first).await? == 0 {
        return Ok(());
    }
    match (&front.tls, Speech::starting_with(first[0])) {
        (Some(tls), Speech::Tls) => {
            let mut stream = tls.accept(stream).await?;
            let Some(&first) = stream.fill_buf().await?.first() else { return Ok(()) };
            let split = |stream: tokio_rustls::server::TlsStream<_>| {
                let (socket, session) = stream.into_inner();
                (socket, Some(session))
            };
            route(&front, port, Speech::starting_with(first), stream, place, split).await
        }
        (Some(_), speech) => {
            let error = Error::refused("this server needs TLS").hint("use https://, or add ;ssl=true to the JDBC URL");
            refuse(stream, speech, "400 Bad Request", &error).await
        }
        (None, speech) => route(&front, port, speech, stream, place, |stream| (stream, None)).await,
    }
}

fn tune(stream: &TcpStream) -> io::Result<()> {
    let socket = SockRef::from(stream);
    // Ends a connection whose client has stopped taking its answer.
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(10 * KEEPALIVE))?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
    stream.set_nodelay(true)
}

async fn route<S: AsyncRead + AsyncWrite + Unpin>(
    front: &Arc<Front>,
    port: Port,
    speech: Speech,
    stream: S,
    place: Place,
    split: impl FnOnce(S) -> (TcpStream, Option<ServerConnection>),
) -> Result<()> {
    if let Err(error) = front.places.require_room() {
        return refuse(stream, speech, "503 Service Unavailable", &error).await;
    }
    let error = match (speech, port) {
        (Speech::Http, _) => return front.http.serve(&front.site, stream, &place).await,
        (Speech::Tls, _) => Error::refused("this server has no TLS").hint("use http://, or take ;ssl=true out"),
        (_, Port::Web) => Error::refused("this is the web console's port").hint("use the server's --hive-port"),
        (_, Port::Hive) => {
            place.wait_at(&front.site.gate).await?;
            let (socket, session) = split(stream);
            return serve_on_thread(front, socket, session, place);
        }
    };
    refuse(stream, speech, "400 Bad Request", &error).await
}

/// The thread takes the socket itself, so that a call costs no hop between threads.
fn serve_on_thread(front: &Front, socket: TcpStream, session: Option<ServerConnection>, place: Place) -> Result<()> {
    let (site, socket) = (Arc::clone(&front.site), socket.into_std()?);
    let silent_time = Some(site.sessions.limits().silent_time());
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(silent_time)?;
    socket.set_write_timeout(silent_time)?;
    let mut stream: Box<dyn Stream> = match session {
        Some(session) => Box::new(StreamOwned::new(session, socket)),
        None => Box::new(socket),
    };
    let serve = move || hive::serve_binary(&site, &mut stream, place.hang_up(), || place.enter(Stage::Known));
    thread::Builder::new().stack_size(STACK_BYTES).spawn(serve)?;
    Ok(())
}

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}
