//! Calls over a connection of their own: in frames after a SASL login, or bare.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;

use skep_error::Result;
use skep_thrift::transport::accept_plain;
use skep_thrift::transport::frames::{Status, build_frame, open_frame};

use super::caller::{Caller, LOGIN_BYTES};
use super::service::Exchange;
use crate::sessions::HangUp;
use crate::site::Site;

/// Serves one connection until it ends, and then closes the sessions that it opened.
pub(crate) fn serve_binary(site: &Arc<Site>, stream: impl Read + Write, hang_up: HangUp, logged_in: impl FnOnce()) {
    let (mut stream, caller) = (BufReader::new(stream), Caller::of_connection(site, hang_up));
    // The client has been told whatever it could still be told.
    _ = match stream.fill_buf() {
        Ok([first, ..]) if *first == Status::Start as u8 => serve_framed(caller, &mut stream, logged_in),
        _ => serve_bare(caller, &mut stream, logged_in),
    };
}

fn serve_framed(mut caller: Caller, stream: &mut BufReader<impl Read + Write>, logged_in: impl FnOnce()) -> Result<()> {
    accept_plain(stream, LOGIN_BYTES, |password| caller.log_in(password))?;
    logged_in();
    loop {
        let mut frame = open_frame(&mut *stream)?;
        let reply = build_frame(|out| Ok(Exchange::run(&mut caller, &mut frame, out)?.0))?;
        // A call that was refused for its size is passed over, so that its session goes on.
        io::copy(&mut frame, &mut io::sink())?;
        send(stream.get_mut(), &reply)?;
    }
}

fn serve_bare(mut caller: Caller, stream: &mut BufReader<impl Read + Write>, logged_in: impl FnOnce()) -> Result<()> {
    let mut logged_in = Some(logged_in);
    loop {
        let (reply, is_in_step) = Exchange::run(&mut caller, stream, Vec::new())?;
        if let Some(logged_in) = logged_in.take_if(|_| caller.is_logged_in()) {
            logged_in();
        }
        send(stream.get_mut(), &reply)?;
        if !is_in_step || !caller.is_logged_in() {
            return Ok(());
        }
    }
}

fn send(stream: &mut impl Write, reply: &[u8]) -> io::Result<()> {
    stream.write_all(reply)?;
    stream.flush()
}
