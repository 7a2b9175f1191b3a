//! The client's side of Thrift's SASL login.

use std::io::BufReader;

use skep_config::Secret;
use skep_error::{Error, Result};

use super::frames::{Status, read_step, write_step};
use super::socket::Socket;

/// No mechanism of ours takes more than three.
const MAX_STEPS: usize = 8;

pub(super) trait Mechanism {
    const NAME: &str;

    /// The answer to a challenge, which is empty the first time, and whether it is the last answer.
    fn respond(&mut self, challenge: &[u8]) -> Result<(Vec<u8>, bool)>;

    /// Adds the ways out to the server's refusal.
    fn explain(&self, refusal: Error) -> Error;
}

pub(super) fn log_in<M: Mechanism>(socket: &mut BufReader<Socket>, mechanism: &mut M) -> Result<()> {
    write_step(socket.get_mut(), Status::Start, M::NAME.as_bytes())?;
    let mut challenge = Vec::new();
    for step in 0..MAX_STEPS {
        let (response, is_last) = mechanism.respond(&challenge)?;
        // A server that refuses the mechanism may have hung up already, and what it said first explains more.
        let sent = write_step(socket.get_mut(), if is_last { Status::Complete } else { Status::Ok }, &response);
        let (status, payload) = read_step(socket).map_err(|error| if step == 0 { no_sasl(error) } else { error })?;
        match status {
            Status::Bad | Status::Error => {
                let reason: String =
                    String::from_utf8_lossy(&payload).chars().filter(|c| !c.is_control()).take(500).collect();
                let refusal = Error::invalid(format!("the server refused the {} login: {reason}", M::NAME));
                return Err(mechanism.explain(refusal));
            }
            Status::Complete if is_last => return sent,
            Status::Ok if !is_last => challenge = sent.map(|()| payload)?,
            // To accept an early end would let a server skip proving who it is.
            _ => break,
        }
    }
    Err(Error::external(format!("the server does not follow the steps of a {} login", M::NAME)))
}

/// A server without SASL takes the first step for the start of a long call, and waits for the rest.
fn no_sasl(error: Error) -> Error {
    error.context("the server does not take up a SASL login").hint(
        "if it is not a secured one, set hive.metastore.sasl.enabled to false in hive-site.xml, and leave \
         hive.metastore.client.auth.mode out",
    )
}

/// Whether these bytes begin what a SASL server says to a client that has not logged in.
pub(super) fn is_refusal(answer: &[u8]) -> bool {
    matches!(answer, [status, 0, 0, ..] if *status == Status::Error as u8 || *status == Status::Bad as u8)
}

pub(super) struct Plain<'a> {
    pub(super) user: &'a str,
    pub(super) password: &'a Secret,
}

impl Mechanism for Plain<'_> {
    const NAME: &'static str = "PLAIN";

    fn respond(&mut self, _: &[u8]) -> Result<(Vec<u8>, bool)> {
        let fields = ["", self.user, self.password.expose()];
        if fields.iter().any(|field| field.contains('\0')) {
            return Err(Error::invalid("a user name or a password cannot hold the character NUL"));
        }
        Ok((fields.join("\0").into_bytes(), true))
    }

    fn explain(&self, refusal: Error) -> Error {
        refusal.hint(format!(
            "check the password of {}, and that the server takes passwords rather than Kerberos",
            self.user
        ))
    }
}
