//! How to connect, and which of Hive's settings say so.

use std::time::Duration;

use skep_config::{Config, KerberosSettings, Secret};
use skep_error::{Error, Result};

const PASSWORD_VARIABLE: &str = "SKEP_METASTORE_PASSWORD";

#[derive(Debug, Clone)]
pub struct Options {
    /// For the connection, and for each step of the login.
    pub connect_timeout: Duration,
    /// How long the server may be silent during a call.
    pub timeout: Duration,
    /// Whether each message comes after its length. With SASL it always does.
    pub is_framed: bool,
    pub security: Security,
}

#[derive(Debug, Clone)]
pub enum Security {
    None,
    Plain {
        user: String,
        password: Secret,
    },
    Kerberos {
        /// The server's principal, in which `_HOST` stands for its host.
        service: String,
        client: KerberosSettings,
        /// The first of these that the server offers is used.
        protections: Vec<Protection>,
    },
}

/// SASL's `auth`, `auth-int` and `auth-conf`, as the bits that stand for them in a Kerberos login.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    Authentication = 1,
    Integrity = 2,
    Privacy = 4,
}

impl Protection {
    pub(super) const ALL: [Self; 3] = [Self::Authentication, Self::Integrity, Self::Privacy];

    /// As in `hadoop.rpc.protection`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Authentication => "authentication",
            Self::Integrity => "integrity",
            Self::Privacy => "privacy",
        }
    }

    /// Those that are listed, then any that is stronger than one of them. With no list, all, the strongest first.
    fn accepted(list: &str) -> Result<Vec<Self>> {
        let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        let listed = names.map(|name| {
            Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
                Error::invalid(format!("hadoop.rpc.protection cannot be `{name}`"))
                    .hint("use authentication, integrity or privacy")
            })
        });
        let mut accepted = listed.collect::<Result<Vec<_>>>()?;
        let weakest = accepted.iter().min().copied();
        let others = Self::ALL.into_iter().rev().filter(|other| Some(*other) > weakest && !accepted.contains(other));
        accepted.extend(others.collect::<Vec<_>>());
        Ok(accepted)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(10),
            timeout: Duration::from_secs(600),
            is_framed: false,
            security: Security::None,
        }
    }
}

impl Options {
    /// What `hive-site.xml`, `core-site.xml` and `[kerberos]` say of the metastore.
    pub fn for_metastore(config: &Config) -> Result<Self> {
        // Hive 3 gave each setting a second name, which wins.
        let setting = |name: &str| {
            let values = ["metastore", "hive.metastore"].map(|prefix| config.hadoop.get(&format!("{prefix}.{name}")));
            values.into_iter().flatten().map(str::trim).find(|value| !value.is_empty())
        };
        let is = |name: &str, value: &str| setting(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
        let needed = |name: &str, by: &str| {
            setting(name).map(str::to_owned).ok_or_else(|| {
                Error::invalid(format!("hive.metastore.{by} asks for a login, and hive.metastore.{name} is not set"))
                    .hint("add it to hive-site.xml")
            })
        };
        for (name, value) in
            [("use.SSL", "true"), ("thrift.compact.protocol.enabled", "true"), ("client.transport.mode", "http")]
        {
            if is(name, value) {
                return Err(Error::unsupported(format!(
                    "hive.metastore.{name} is {value}, which skep does not support"
                ))
                .hint("use a metastore that speaks Thrift's binary protocol over TCP; Kerberos can encrypt it"));
            }
        }
        let security = if is("client.auth.mode", "PLAIN") {
            let user = needed("client.plain.username", "client.auth.mode")?;
            let password = std::env::var(PASSWORD_VARIABLE).map(Secret::new).map_err(|_| {
                Error::invalid(format!("the metastore needs the password of {user}"))
                    .hint(format!("set {PASSWORD_VARIABLE}"))
            })?;
            Security::Plain { user, password }
        } else if is("sasl.enabled", "true") {
            Security::Kerberos {
                service: needed("kerberos.principal", "sasl.enabled")?,
                client: config.kerberos.clone(),
                protections: Protection::accepted(config.hadoop.get("hadoop.rpc.protection").unwrap_or_default())?,
            }
        } else {
            Security::None
        };
        let defaults = Self::default();
        let timeout =
            setting("client.socket.timeout").map(parse_timeout).transpose()?.flatten().unwrap_or(defaults.timeout);
        Ok(Self {
            connect_timeout: defaults.connect_timeout.min(timeout),
            timeout,
            is_framed: is("thrift.framed.transport.enabled", "true"),
            security,
        })
    }
}

/// Seconds, or a number with one of Hive's units. Zero is `None`: skep never waits without end.
fn parse_timeout(text: &str) -> Result<Option<Duration>> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let milliseconds = match unit.trim().to_lowercase().as_str() {
        "ms" | "msec" | "msecs" => Some(1),
        "" | "s" | "sec" | "secs" | "second" | "seconds" => Some(1000),
        "m" | "min" | "mins" | "minute" | "minutes" => Some(60_000),
        "h" | "hour" | "hours" => Some(3_600_000),
        "d" | "day" | "days" => Some(86_400_000),
        _ => None,
    };
    let (number, unit) = number.parse::<u32>().ok().zip(milliseconds).ok_or_else(|| {
        Error::invalid(format!("hive.metastore.client.socket.timeout cannot be `{text}`"))
            .hint("write it like 600s or 10m")
    })?;
    Ok((number > 0).then(|| Duration::from_millis(unit) * number))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(settings: &[(&str, &str)]) -> Result<Options> {
        let mut config = Config::default();
        settings.iter().for_each(|(key, value)| config.hadoop.set(key, value));
        Options::for_metastore(&config)
    }

    #[test]
    fn hives_settings_are_read_under_both_names() {
        let options = options(&[
            ("hive.metastore.sasl.enabled", " TRUE\n"),
            ("hive.metastore.kerberos.principal", "old/_HOST@R"),
            ("metastore.kerberos.principal", "hive/_HOST@R"),
            ("hadoop.rpc.protection", " Integrity,"),
            ("hive.metastore.client.socket.timeout", "5m"),
        ])
        .unwrap();
        assert_eq!(options.timeout, Duration::from_secs(300));
        assert!(matches!(
            options.security,
            Security::Kerberos { service, protections, .. }
                if service == "hive/_HOST@R" && protections == [Protection::Integrity, Protection::Privacy]
        ));
    }

    #[test]
    fn a_setting_that_cannot_be_followed_is_named() {
        for (key, value) in [
            ("hive.metastore.sasl.enabled", "true"),
            ("hive.metastore.use.SSL", "true"),
            ("hive.metastore.client.auth.mode", "plain"),
            ("hive.metastore.client.socket.timeout", "soon"),
        ] {
            assert!(options(&[(key, value)]).unwrap_err().to_string().contains(key));
        }
    }
}
