//! The server's side of a SASL PLAIN login.

use std::io::{BufReader, Read, Write};

use skep_error::{Error, Result};

use super::frames::{Status, read_step_within, write_step};

/// Takes a login whose steps have at most `limit` bytes, and tells the client what `check` says of its password.
pub fn accept_plain(
    stream: &mut BufReader<impl Read + Write>,
    limit: usize,
    check: impl FnOnce(&[u8]) -> Result<()>,
) -> Result<()> {
    let outcome = read_password(stream, limit).and_then(|password| check(&password));
    match &outcome {
        Ok(()) => write_step(stream.get_mut(), Status::Complete, &[])?,
        Err(error) => {
            let reason = [&[error.to_string()], error.hints()].concat().join("; ");
            write_step(stream.get_mut(), Status::Bad, reason.as_bytes())?;
        }
    }
    outcome
}

fn read_password(stream: &mut impl Read, limit: usize) -> Result<Vec<u8>> {
    // Clients send both steps before they listen, so a refusal of the first alone could be lost.
    let (mechanism, response) = (read_step_within(stream, limit)?, read_step_within(stream, limit)?);
    if mechanism != (Status::Start, b"PLAIN".to_vec()) {
        return Err(Error::unsupported("the server takes only SASL PLAIN")
            .hint("connect with a user name and a password, and without Kerberos or a token"));
    }
    match (response.0, response.1.splitn(3, |byte| *byte == 0).nth(2)) {
        (Status::Ok | Status::Complete, Some(password)) => Ok(password.to_vec()),
        _ => Err(Error::invalid("the login holds no user name and password")),
    }
}
