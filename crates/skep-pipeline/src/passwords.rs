//! The passwords that a step may be given beside those of its connections.

use std::env;

use itertools::Itertools;
use skep_config::names_a_secret;
use skep_jobs::secrets::passwords_in;

/// A shorter value of a variable, such as `1`, is a switch, and hiding it would garble the message.
pub(crate) const SHORTEST: usize = 4;

/// Those in skep's own environment, which a command inherits.
pub(crate) fn inherited() -> impl Iterator<Item = String> {
    let variables = env::vars_os().filter(|(name, _)| {
        name.to_str().is_some_and(|name| names_a_secret(name) && !["PWD", "OLDPWD"].contains(&name))
    });
    variables.filter_map(|(_, value)| value.into_string().ok()).filter(|value| value.len() >= SHORTEST)
}

/// Whether a command puts a shell variable where a password goes.
pub(crate) fn is_used_as_one(command: &str, variable: &str) -> bool {
    // A value that was written in single quotes is left between two empty pairs of them.
    let command = command.replace("''", "");
    passwords_in(&command).map(|place| &command[place]).join(" ").contains(&format!("${{{variable}}}"))
}
