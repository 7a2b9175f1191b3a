//! Text that must not be printed.

use std::fmt;

use serde::Deserialize;

/// A password. It has no `Display` and no `Serialize`, so it cannot reach output or stored state by accident.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// What a password file holds, however an editor saved it.
    pub fn first_line(text: &str) -> Self {
        Self::new(text.trim_start_matches('\u{feff}').split(['\r', '\n']).next().unwrap_or_default())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// Whether a setting of this name holds something that must not be shown.
pub fn names_a_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    let cloud = ["access.key", "accesskey", "account.key", "encryption.key", "session.token", "securitytoken"];
    ["password", "passwd", "pwd", "secret"].iter().chain(&cloud).any(|word| key.contains(word))
}
