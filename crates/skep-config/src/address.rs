//! Checks the addresses of servers, stores and metastores. No message quotes one, since a mistyped one may hold keys.

use skep_error::{Error, Result};

const STORES: [&str; 6] = ["hdfs", "viewfs", "s3", "s3a", "s3n", "oss"];
const METASTORE_PORT: u16 = 9083;

/// The host, without IPv6's brackets, and the port.
pub fn split_address(address: &str) -> Result<(&str, Option<u16>)> {
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => {
            (host, Some(port.parse().map_err(|_| Error::invalid("the port is not a number from 0 to 65535"))?))
        }
        _ => (address, None),
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) if address.parse::<std::net::Ipv6Addr>().is_ok() => Ok((address, port)),
        None if !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) => Ok((host, port)),
        _ => Err(Error::invalid("it does not name one host")),
    }
}

/// A store's address with its scheme in lower case, and the path that followed it.
pub(crate) fn store(text: &str) -> Result<(String, &str)> {
    let way_out = "write it as hdfs://namenode:8020, hdfs://nameservice or s3://bucket";
    let (scheme, host, path) = split(text).map_err(|error| error.hint(way_out))?;
    if !STORES.contains(&scheme.as_str()) {
        return Err(Error::unsupported(format!("{scheme}:// stores are not supported")).hint(way_out));
    }
    split_address(host).map_err(|_| not_one_host().hint(way_out))?;
    Ok((format!("{scheme}://{host}"), path))
}

/// The addresses in a list, each with its port, with commas between.
pub(crate) fn metastores(list: &str) -> Result<String> {
    let one = |text| {
        let (scheme, host, path) = split(text)?;
        if scheme != "thrift" || !path.is_empty() {
            return Err(Error::invalid("it is not the address of a metastore service"));
        }
        Ok(match split_address(host).map_err(|_| not_one_host())? {
            (_, Some(_)) => format!("thrift://{host}"),
            (_, None) => format!("thrift://{host}:{METASTORE_PORT}"),
        })
    };
    let addresses = match items(list).map(one).collect::<Result<Vec<_>>>() {
        Ok(addresses) if addresses.is_empty() => Err(Error::invalid("it is empty")),
        addresses => addresses,
    };
    Ok(addresses.map_err(|error| error.hint("write it as thrift://host:9083, with commas between several"))?.join(","))
}

pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// An absolute path, with or without an address.
pub(crate) fn folder(text: &str) -> Result<String> {
    require_expanded(text)?;
    let text = text.trim();
    if !["/", "file:/", "hdfs:///"].iter().any(|start| text.starts_with(start)) {
        store(text).map_err(|error| error.hint("a folder on the default store starts with /"))?;
    }
    Ok(text.to_owned())
}

fn split(text: &str) -> Result<(String, &str, &str)> {
    require_expanded(text)?;
    let parts = text.trim().split_once("://").filter(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric()));
    let (scheme, rest) = parts.ok_or_else(|| Error::invalid("it does not start with scheme://"))?;
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    if host.contains('@') || (host.contains(':') && path.contains('@')) {
        return Err(Error::invalid("an address cannot hold a login or keys"));
    }
    Ok((scheme.to_ascii_lowercase(), host, path.trim_matches('/')))
}

fn require_expanded(text: &str) -> Result<()> {
    match text.split_once("${").and_then(|(_, rest)| rest.split_once('}')) {
        Some((name, _)) => Err(Error::invalid(format!("${{{name}}} has no value, or is defined by itself"))),
        None => Ok(()),
    }
}

fn not_one_host() -> Error {
    Error::invalid("it does not name one host, with or without a port from 0 to 65535")
}
