//! `${env:NAME}` in the values of `config.toml`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use skep_error::{Error, Result};

/// Gives a variable's value. Tests put their own in place of [`from_process`].
pub(crate) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(crate) fn from_process(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

pub(crate) fn expand_text(template: &str, variable: Environment) -> Result<String> {
    expand(template, variable, |_, _| false)
}

/// In the login and the parameters, a value is text, whatever it holds.
pub(crate) fn expand_url(template: &str, variable: Environment) -> Result<String> {
    expand(template, variable, |before, after| after.contains('@') || before.contains('?'))
}

/// `is_escaped` is given the text on either side of a variable.
fn expand(template: &str, variable: Environment, is_escaped: fn(&str, &str) -> bool) -> Result<String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once("${env:") {
        let (name, after) = after.split_once('}').ok_or_else(|| Error::invalid("a `${env:` has no closing `}`"))?;
        let value =
            variable(name).ok_or_else(|| Error::not_found(format!("the environment variable {name} is not set")))?;
        text.push_str(before);
        if is_escaped(&text, after) {
            text.extend(utf8_percent_encode(&value, NON_ALPHANUMERIC));
        } else {
            text.push_str(&value);
        }
        rest = after;
    }
    Ok(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Connection, Secret};

    #[test]
    fn a_password_from_the_environment_stays_text() {
        let variable = |name: &str| Some(if name == "HOST" { "db:3307" } else { "p%41@/?a=#" }.to_owned());
        let url = expand_url("mysql://etl:${env:PASSWORD}@${env:HOST}/shop", &variable).unwrap();
        let Connection::Server(server) = Connection::parse(&url).unwrap() else { panic!("not a server") };
        assert_eq!((server.password, server.port), (Some(Secret::new("p%41@/?a=#")), 3307));
    }
}
