//! The password, and what slows down the guessing of it.

use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use skep_config::Secret;
use skep_error::{Error, Result};
use subtle::ConstantTimeEq;

/// How long a wrong password waits for its answer.
const PENALTY: Duration = Duration::from_millis(500);
/// Penalties add up to a debt, which time pays off. One client that keeps trying an old password runs up none.
const TOLERATED_DEBT: Duration = Duration::from_secs(10);
const GREATEST_DEBT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Gate {
    /// Digests are all of one length, so comparing them does not give the password's away.
    digest: [u8; 32],
    paid_off: Mutex<Instant>,
}

impl Gate {
    pub(crate) fn new(password: &Secret) -> Result<Self> {
        if password.expose().is_empty() {
            return Err(Error::usage("the server's password is empty")
                .hint("put one in SKEP_SERVE_PASSWORD, or unset that to get a random one"));
        }
        Ok(Self { digest: Sha256::digest(password.expose()).into(), paid_off: Mutex::new(Instant::now()) })
    }

    /// Blocks for a while if the password is wrong, and never if it is right.
    pub(crate) fn check(&self, password: &[u8]) -> Result<()> {
        if Sha256::digest(password)[..].ct_eq(&self.digest).into() {
            return Ok(());
        }
        self.charge(Instant::now());
        thread::sleep(PENALTY);
        Err(Error::refused("the password is wrong")
            .hint("give the one in the server's SKEP_SERVE_PASSWORD, or the one that it printed when it started"))
    }

    /// How long a connection that has not logged in must wait before it is heard. A guesser can dodge the penalty by
    /// hanging up, or by guessing on many connections, but not a wait that right passwords share.
    pub(crate) fn pause(&self, now: Instant) -> Option<Duration> {
        (*self.paid_off.lock() > now + TOLERATED_DEBT).then_some(PAUSE)
    }

    fn charge(&self, now: Instant) {
        let mut paid_off = self.paid_off.lock();
        *paid_off = (now.max(*paid_off) + PENALTY).min(now + GREATEST_DEBT);
    }
}

/// 128 bits, in characters that no URL or shell needs quoted.
pub fn random_password() -> Result<Secret> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::external(error).context("cannot make a password"))?;
    Ok(Secret::new(hex::encode(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_password_passes() {
        let gate = Gate::new(&Secret::new("口令 1")).unwrap();
        assert!(gate.check("口令".as_bytes()).is_err() && gate.check(b"").is_err());
        assert!(gate.check("口令 1".as_bytes()).is_ok());
    }

    #[test]
    fn a_flood_of_guesses_makes_newcomers_pause_and_steady_retries_do_not() {
        let (gate, mut now) = (Gate::new(&Secret::new("right")).unwrap(), Instant::now());
        for _ in 0..1000 {
            gate.charge(now);
            now += PENALTY;
        }
        assert_eq!(gate.pause(now), None);
        (0..1000).for_each(|_| gate.charge(now));
        assert_eq!((gate.pause(now), gate.pause(now + GREATEST_DEBT)), (Some(PAUSE), None));
        assert!(gate.check(b"right").is_ok());
    }
}
