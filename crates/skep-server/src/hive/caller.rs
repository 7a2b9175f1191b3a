//! Whoever is at the other end: whether they have given the password, and the sessions that they open.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_engine::Session;
use skep_error::{Error, Result};
use uuid::Uuid;

use super::messages::{OpenSession, Opened, SessionHandle};
use super::statements::FETCH_ROWS;
use crate::sessions::{HangUp, Sessions, use_database};
use crate::site::Site;

/// What a message may take before its sender has logged in.
pub(super) const LOGIN_BYTES: usize = 64 << 10;
/// The protocol's V6, the first with results in columns, and V11.
const OLDEST_PROTOCOL: i32 = 5;
const NEWEST_PROTOCOL: i32 = 10;
const FETCH_SIZE: &str = "hive.server2.thrift.resultset.default.fetch.size";
/// What Hive's driver asks for when its user has not chosen.
const DRIVER_FETCH_SIZE: &str = "1000";

pub(super) struct Caller<'a> {
    site: &'a Site,
    is_logged_in: bool,
    /// Set for a connection whose sessions end with it.
    hang_up: Option<HangUp>,
    opened: Vec<Uuid>,
}

impl<'a> Caller<'a> {
    pub(super) fn of_connection(site: &'a Site, hang_up: HangUp) -> Self {
        Self { site, is_logged_in: false, hang_up: Some(hang_up), opened: Vec::new() }
    }

    /// Over HTTP, a session outlives its connections.
    pub(super) fn of_checked_request(site: &'a Site) -> Self {
        Self { site, is_logged_in: true, hang_up: None, opened: Vec::new() }
    }

    pub(super) fn sessions(&self) -> &'a Sessions {
        &self.site.sessions
    }

    pub(super) fn is_logged_in(&self) -> bool {
        self.is_logged_in
    }

    pub(super) fn log_in(&mut self, password: &[u8]) -> Result<()> {
        self.site.gate.check(password).inspect(|()| self.is_logged_in = true)
    }

    pub(super) fn message_limit(&self) -> usize {
        if self.is_logged_in { self.sessions().limits().message_bytes } else { LOGIN_BYTES }
    }

    pub(super) fn open_session(&mut self, request: &OpenSession) -> Result<Opened> {
        if !self.is_logged_in {
            let hint = "without SASL, the driver must send it in OpenSession; if yours cannot, connect with SASL PLAIN";
            self.log_in(&request.password).map_err(|error| error.hint(hint))?;
        }
        if request.protocol < OLDEST_PROTOCOL {
            return Err(Error::unsupported("the driver speaks a protocol older than V6")
                .hint("use a driver for Hive 0.13 or later"));
        }
        let client = self.sessions().open()?;
        let configured = client.with_session(|session| configure(session, &request.settings));
        if let Err(error) = configured.unwrap_or_else(|| Err(Error::internal("a new session is in use"))) {
            self.sessions().close(client.id());
            return Err(error);
        }
        if let Some(hang_up) = &self.hang_up {
            client.end_with(Arc::clone(hang_up));
            self.opened.push(client.id());
        }
        Ok(Opened {
            protocol: request.protocol.min(NEWEST_PROTOCOL),
            session: Some(SessionHandle::new(&client)),
            settings: Some([(FETCH_SIZE.to_owned(), fetch_size(&request.settings).to_string())].into()),
            ..Opened::default()
        })
    }

    pub(super) fn refused_session() -> Opened {
        Opened { protocol: OLDEST_PROTOCOL, ..Opened::default() }
    }

    pub(super) fn close_session(&mut self, handle: &SessionHandle) -> Result<()> {
        let id = handle.client_id()?;
        self.opened.retain(|other| *other != id);
        self.sessions().close(id);
        Ok(())
    }
}

impl Drop for Caller<'_> {
    fn drop(&mut self) {
        self.opened.iter().for_each(|id| self.site.sessions.close(*id));
    }
}

fn configure(session: &mut Session, settings: &BTreeMap<String, String>) -> Result<()> {
    for (key, value) in settings {
        match key.strip_prefix("set:").unwrap_or(key) {
            "use:database" if value.is_empty() => {}
            "use:database" => use_database(session, value)?,
            key if key.trim_start_matches("hiveconf:").starts_with("hive.server2.") => {}
            key => session.set_setting(key, value)?,
        }
    }
    Ok(())
}

/// Hive's driver takes the answer even over the `fetchSize` in its URL, so a user's choice is given back.
fn fetch_size(settings: &BTreeMap<String, String>) -> i32 {
    let chosen = settings.get(&format!("set:hiveconf:{FETCH_SIZE}")).filter(|rows| *rows != DRIVER_FETCH_SIZE);
    chosen.and_then(|rows| rows.parse().ok()).filter(|rows| *rows > 0).unwrap_or(FETCH_ROWS.into())
}
