//! How long a server may take to let us in.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use skep_error::{Error, Result};

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A driver's own timeout ends once TCP is up, and another kind of server may then never say a word.
pub(crate) fn in_time<T: Send + 'static>(vendor: &str, log_in: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(log_in())))?;
    receiver.recv_timeout(CONNECT_TIMEOUT).map_err(|_| no_answer(vendor))
}

pub(crate) fn no_answer(vendor: &str) -> Error {
    Error::passing(format!("no {vendor} server answered")).hint("check the host and the port")
}
