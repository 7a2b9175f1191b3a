//! Keeps other sites' pages out. Such a page can make its own name lead here, and can send requests under ours.

use std::net::{Ipv4Addr, Ipv6Addr};

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use skep_error::{Error, Result};

/// The names that the server answers to. No page can rebind an address, so any address will do too.
pub(super) struct Hosts(Vec<String>);

impl Hosts {
    pub(super) fn new(names: &[String]) -> Result<Self> {
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        };
        if let Some(wrong) = names.iter().find(|name| !is_name(name)) {
            return Err(Error::usage(format!("--host {wrong} is not a host's name"))
                .hint("give the name alone, in ASCII, with no scheme, port or wildcard"));
        }
        Ok(Self(names.iter().map(String::as_str).chain(["localhost"]).map(canonical).collect()))
    }

    pub(super) fn check(&self, headers: &HeaderMap, is_tls: bool) -> Result<()> {
        let texts = |name| headers.get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default());
        let host = texts(HOST).next().unwrap_or_default();
        if !self.knows(host) || texts(HOST).any(|other| !self.knows(other)) {
            return Err(Error::refused("the server does not answer to the name in the request's Host")
                .hint("use its IP address, or start it with --host and that name"));
        }
        // A proxy in front of a plain server may be what speaks TLS.
        let is_ours = |origin: &str| {
            let rest = origin.strip_prefix("https://").or(origin.strip_prefix("http://").filter(|_| !is_tls));
            rest.is_some_and(|rest| rest.eq_ignore_ascii_case(host))
        };
        if !texts(ORIGIN).all(is_ours) {
            return Err(Error::refused("the request came from another site's page")
                .hint("open the console itself; a proxy in front of it must pass Host on unchanged"));
        }
        Ok(())
    }

    /// Any port will do, since a tunnel changes it.
    fn knows(&self, host: &str) -> bool {
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |it| it.0);
        match name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => name.parse::<Ipv4Addr>().is_ok() || self.0.contains(&canonical(name)),
        }
    }
}

fn canonical(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}
