//! How much the clients may ask of a server.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Those of Hive's clients and of the console together.
    pub sessions: usize,
    /// The statements that one session has started and not closed.
    pub statements: usize,
    /// A session that is neither used nor running anything for this long is closed.
    pub idle_time: Duration,
    /// Those that have logged in. The others have room of their own, so that they cannot lock anyone out.
    pub connections: usize,
    /// How long a connection has to log in, or to send its next HTTP request while it has not.
    pub login_time: Duration,
    /// How long the body of an HTTP request may take to arrive.
    pub body_time: Duration,
    pub message_bytes: usize,
    /// What all the rows that wait for their clients may take in memory, and then in scratch files.
    pub result_memory_bytes: usize,
    pub result_disk_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            sessions: 200,
            statements: 64,
            idle_time: Duration::from_secs(3600),
            connections: 1000,
            login_time: Duration::from_secs(10),
            body_time: Duration::from_secs(60),
            message_bytes: 16 << 20,
            result_memory_bytes: 256 << 20,
            result_disk_bytes: 8 << 30,
        }
    }
}

impl Limits {
    /// A silent connection outlives its session a little, so that no request is cut off while the session is good.
    pub(crate) fn silent_time(&self) -> Duration {
        self.idle_time + self.body_time
    }
}
