//! Database URLs.

use std::path::{self, Path, PathBuf};
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use crate::variables::{expand_url, from_process};
use crate::{Secret, names_a_secret, split_address};

/// JDBC's ways of spreading connections over several servers.
const MANY_HOSTS: [&str; 5] = ["loadbalance:", "replication:", "failover:", "sequential:", "aurora:"];

/// Where a database is, and how to log in. It displays without its password.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Connection {
    Server(Server),
    Sqlite(PathBuf),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Vendor {
    /// MySQL or MariaDB.
    MySql,
    Postgres,
}

impl Vendor {
    fn from_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "mysql" | "mariadb" => Some(Self::MySql),
            "postgres" | "postgresql" => Some(Self::Postgres),
            _ => None,
        }
    }

    fn scheme(self) -> &'static str {
        match self {
            Self::MySql => "mysql",
            Self::Postgres => "postgres",
        }
    }

    fn default_port(self) -> u16 {
        match self {
            Self::MySql => 3306,
            Self::Postgres => 5432,
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Server {
    pub vendor: Vendor,
    /// A name or an address; IPv6 without its brackets.
    pub host: String,
    pub port: u16,
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub database: Option<String>,
    /// The URL's parameters other than `user` and `password`. Some hold secrets, so they are never displayed.
    parameters: Vec<(String, String)>,
    /// Statements that each connection runs first.
    pub session: Vec<String>,
}

impl Server {
    /// A URL parameter. Case, `-` and `_` are ignored, so `sslMode` finds `ssl-mode`.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let plain = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
        self.parameters.iter().rfind(|(key, _)| plain(key) == plain(name)).map(|(_, value)| value.as_str())
    }

    /// Whether a URL parameter is switched on.
    pub fn is_set(&self, name: &str) -> bool {
        self.parameter(name).is_some_and(|value| ["true", "yes", "1"].iter().any(|on| value.eq_ignore_ascii_case(on)))
    }

    /// Adds a parameter as if it ended the URL, so that it wins over an earlier one.
    pub fn set_parameter(&mut self, name: &str, value: String) {
        match name.to_ascii_lowercase().as_str() {
            "user" => self.user = Some(value),
            "password" => self.password = Some(Secret::new(value)),
            // In double quotes, the shell keeps the backslash of `\&`.
            _ => self.parameters.push((name.to_owned(), value.trim_end_matches('\\').trim().to_owned())),
        }
    }

    /// Makes the paths of certificates and keys absolute, for a process with another working folder.
    pub fn anchor_files(&mut self) {
        for name in ["ssl-ca", "serverSslCert", "ssl-cert", "ssl-key", "sslrootcert"] {
            let file = self.parameter(name).map(Path::new).filter(|file| file.is_file());
            if let Some(file) = file.and_then(|file| path::absolute(file).ok()) {
                self.parameters.push((name.to_owned(), file.to_string_lossy().into_owned()));
            }
        }
    }

    /// What follows `scheme://`. No message quotes the text, since any part of a mistyped URL may be the password.
    fn parse(vendor: Vendor, text: &str) -> Result<Self> {
        // Scripts break long JDBC URLs across lines, and copy them out of XML.
        let text = text.replace("\\\r\n", "").replace("\\\n", "");
        let (login, rest) = split_login(&text);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (address, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, port) = match address.trim() {
            "" if login.is_empty() && !database.is_empty() => ("localhost", None),
            address => split_address(address).map_err(|cause| malformed(&cause.to_string()))?,
        };
        let (user, password) = login.split_once(':').map_or((login, None), |(user, password)| (user, Some(password)));
        let mut server = Self {
            vendor,
            host: host.to_owned(),
            port: port.unwrap_or(vendor.default_port()),
            user: Some(decode(user)).filter(|user| !user.is_empty()),
            password: password.map(|password| Secret::new(decode(password))),
            database: Some(decode(database.trim().trim_end_matches('/'))).filter(|name| !name.is_empty()),
            parameters: Vec::new(),
            session: Vec::new(),
        };
        if server.database.as_ref().is_some_and(|name| name.contains(['=', ';'])) {
            return Err(malformed("the database name holds `=` or `;`"));
        }
        for (key, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            server.set_parameter(key.trim_start_matches("amp;").trim(), decode(value.trim()));
        }
        Ok(server)
    }
}

/// For `#[serde(with)]`. It writes the password out, so what it makes must be sealed before it leaves the process.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Connection")]
pub enum ExposedConnection {
    Server(#[serde(with = "ExposedServer")] Server),
    Sqlite(PathBuf),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Server")]
struct ExposedServer {
    vendor: Vendor,
    host: String,
    port: u16,
    user: Option<String>,
    #[serde(serialize_with = "expose")]
    password: Option<Secret>,
    database: Option<String>,
    parameters: Vec<(String, String)>,
    session: Vec<String>,
}

fn expose<S: serde::Serializer>(password: &Option<Secret>, serializer: S) -> Result<S::Ok, S::Error> {
    password.as_ref().map(Secret::expose).serialize(serializer)
}

/// A URL of any kind that is fit to be stored: its login has no password, and no parameter is a secret.
pub fn without_passwords(url: &str) -> String {
    let url = url.replace("\\\r\n", "").replace("\\\n", "");
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| !scheme.ends_with("sqlite")) else {
        return url;
    };
    let (login, rest) = split_login(rest);
    let user = login.split(':').next().filter(|user| !user.is_empty()).map(|user| format!("{user}@"));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let is_secret = |key: &str| names_a_secret(key) || key.to_ascii_lowercase().contains("passw");
    let is_plain = |pair: &&str| pair.split_once('=').is_some_and(|(key, _)| !is_secret(key));
    let query = query.split('&').filter(is_plain).collect::<Vec<_>>().join("&");
    format!("{scheme}://{}{place}{}{query}", user.unwrap_or_default(), if query.is_empty() { "" } else { "?" })
}

/// Splits at the `@` that ends the login. People rarely escape the `@`, `/`, `?` or `#` in a password.
fn split_login(text: &str) -> (&str, &str) {
    let parameters = text.match_indices('?').map(|(at, _)| at).find(|&at| {
        let address = text[..at].rsplit('@').next().and_then(|rest| rest.split('/').next());
        let key = text[at + 1..].split_once('=').map(|(key, _)| key.trim().trim_start_matches('&'));
        address.map(str::trim).is_some_and(|address| split_address(address).is_ok() || text.starts_with('/'))
            && key.is_some_and(|key| key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)))
    });
    text[..parameters.unwrap_or(text.len())].rfind('@').map_or(("", text), |at| (&text[..at], &text[at + 1..]))
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), Into::into)
}

fn malformed(cause: &str) -> Error {
    Error::usage(format!("the database URL is not valid: {cause}")).hint(
        "write it as mysql://user:password@host:3306/database?name=value, likewise with postgres://, or sqlite://file",
    )
}

/// Drivers whose URLs have no `//` after the name. Any other word there may be a user's name, and is not repeated.
const WITHOUT_SLASHES: [&str; 6] = ["oracle", "jtds", "sybase", "h2", "hsqldb", "derby"];

impl Connection {
    /// Reads `mysql://`, `postgres://` and `sqlite://` URLs, and their `jdbc:` forms.
    pub fn parse(url: &str) -> Result<Self> {
        let url = url.trim();
        let url = url.get(..5).filter(|start| start.eq_ignore_ascii_case("jdbc:")).map_or(url, |_| &url[5..]);
        let (scheme, rest) = url.split_once(':').ok_or_else(|| malformed("it has no scheme"))?;
        let scheme = scheme.to_ascii_lowercase();
        match (Vendor::from_scheme(&scheme), rest.strip_prefix("//")) {
            (Some(vendor), Some(rest)) => Server::parse(vendor, rest).map(Self::Server),
            (None, path) if scheme == "sqlite" => match path.unwrap_or(rest) {
                "" => Err(malformed("it names no file")),
                path => Ok(Self::Sqlite(path.into())),
            },
            (None, path) if path.is_some() || WITHOUT_SLASHES.contains(&scheme.as_str()) => {
                Err(Error::unsupported(format!("{scheme} databases are not supported"))
                    .hint("use a mysql://, postgres:// or sqlite:// URL"))
            }
            (Some(_), None) if MANY_HOSTS.iter().any(|kind| rest.starts_with(kind)) => {
                let kind = rest.split(':').next().unwrap_or_default();
                Err(Error::unsupported(format!("{scheme}:{kind} URLs are not supported")).hint("name one server"))
            }
            _ => Err(malformed("it does not start with scheme://")),
        }
    }

    /// Reads a URL that may hold `${env:NAME}`.
    pub fn from_setting(url: &str) -> Result<Self> {
        Self::parse(&expand_url(url, &from_process)?)
    }

    /// Takes `$SKEP_PASSWORD` if it has no password.
    #[must_use]
    pub fn or_usual_password(mut self) -> Self {
        if let Self::Server(server) = &mut self {
            server.password = server.password.take().or_else(|| env::var("SKEP_PASSWORD").ok().map(Secret::new));
        }
        self
    }

    /// Has each connection to a server run `statements` first.
    #[must_use]
    pub fn with_session(mut self, statements: impl IntoIterator<Item = String>) -> Self {
        if let Self::Server(server) = &mut self {
            server.session.extend(statements);
        }
        self
    }

    /// Where the database is, whoever logs in and whatever the working folder.
    pub fn address(&self) -> String {
        match self {
            Self::Server(server) => Server { user: None, ..server.clone() }.to_string(),
            Self::Sqlite(path) => Self::Sqlite(path.canonicalize().unwrap_or_else(|_| path.clone())).to_string(),
        }
    }

    /// The database's own name. A SQLite file's is its name without the extension.
    pub fn database_name(&self) -> String {
        match self {
            Self::Server(server) => server.database.clone().unwrap_or_default(),
            Self::Sqlite(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://", self.vendor.scheme())?;
        if let Some(user) = &self.user {
            write!(f, "{user}@")?;
        }
        if self.host.contains(':') { write!(f, "[{}]", self.host) } else { f.write_str(&self.host) }?;
        write!(f, ":{}/{}", self.port, self.database.as_deref().unwrap_or_default())
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(server) => server.fmt(f),
            Self::Sqlite(path) => write!(f, "sqlite://{}", path.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(url: &str) -> Server {
        match Connection::parse(url).unwrap() {
            Connection::Server(server) => server,
            Connection::Sqlite(path) => panic!("{} is not a server", path.display()),
        }
    }

    #[test]
    fn passwords_need_no_escaping() {
        for password in ["p@ssw0rd", "a/b", "a?b", "a#b", "a:b", "12/3?x", "100%", "密码"] {
            let server = server(&format!("mysql://root:{password}@db:3307/shop?useSSL=false"));
            assert_eq!(server.password, Some(Secret::new(password)));
            assert_eq!(server.to_string(), "mysql://root@db:3307/shop");
        }
        assert_eq!(server("mysql://root:p%40ss@db/shop").password, Some(Secret::new("p@ss")));
    }

    #[test]
    fn jdbc_urls_carry_the_login_as_parameters() {
        let server = server("JDBC:MySQL://[::1]/shop?\n  useUnicode=true&user=etl&\n  password=a@b&ssl-mode=REQUIRED");
        assert_eq!((&server.password, server.parameter("sslMode")), (&Some(Secret::new("a@b")), Some("REQUIRED")));
        assert_eq!(format!("{server:?}"), "mysql://etl@[::1]:3306/shop");
    }

    #[test]
    fn jdbc_urls_are_read_as_scripts_write_them() {
        for url in [
            "jdbc:mariadb://localhost:3306/shop?a=1&amp;tinyInt1isBit=false&amp;user=etl",
            "jdbc:mysql://localhost:3306\n  /shop ?\\\n a = 1 & TINYINT1ISBIT = false \r\n&user=etl&",
            r"jdbc:mysql:///shop?&tinyInt1isBit=false\&user=etl",
        ] {
            let server = server(url);
            assert_eq!(server.to_string(), "mysql://etl@localhost:3306/shop");
            assert_eq!(server.parameter("tinyInt1isBit"), Some("false"));
        }
        assert_eq!(server("jdbc:mysql://db:3306?useSSL=false").database, None);
        assert!(Connection::parse("jdbc:mysql:loadbalance://a,b/c").unwrap_err().to_string().contains("loadbalance"));
    }

    #[test]
    fn postgres_has_three_spellings_and_one_address() {
        for scheme in ["postgres", "postgresql", "jdbc:postgresql"] {
            assert_eq!(server(&format!("{scheme}://db/shop?user=etl")).to_string(), "postgres://etl@db:5432/shop");
        }
    }

    #[test]
    fn a_url_that_is_to_be_stored_keeps_no_secret() {
        let url = "jdbc:mysql://etl:hunter2@db/shop?Password=hunter2&pwd=hunter2&useSSL=false&secretKey=hunter2";
        assert_eq!(without_passwords(url), "jdbc:mysql://etl@db/shop?useSSL=false");
    }

    #[test]
    fn sqlite_urls_are_paths() {
        for (url, path) in [("sqlite://a.db", "a.db"), ("sqlite:///a.db", "/a.db"), ("jdbc:sqlite:/a.db", "/a.db")] {
            assert_eq!(Connection::parse(url).unwrap(), Connection::Sqlite(path.into()));
        }
    }

    #[test]
    fn a_mistyped_url_does_not_show_its_password() {
        for url in ["mysql://root:hunter2", "root:hunter2@db/shop", "mysql:/root:hunter2@db", "mysql://db/a;pw=hunter2"]
        {
            let error = Connection::parse(url).unwrap_err();
            assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
        }
    }
}
