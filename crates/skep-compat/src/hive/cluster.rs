//! The cluster that a command line, and the top of its script, ask for.

use std::env;
use std::path::Path;

use skep_config::Config;
use skep_engine::Rehearsal;
use skep_error::{Error, Result};
use skep_terminal::script::{read_script, split_script};

use super::command::first_word;
use super::{Invocation, Script};

/// The ports of a HiveServer2, each with its default.
const SERVER_PORTS: [(&str, &str); 2] =
    [("hive.server2.thrift.port", "10000"), ("hive.server2.thrift.http.port", "10001")];

/// `config`, with these settings and those that the script makes before it does anything else.
pub(super) fn configured(config: &Config, invocation: &Invocation, settings: &[(String, String)]) -> Result<Config> {
    let mut config = config.clone();
    if let Some(folder) = &invocation.config_folder {
        if !folder.is_dir() {
            return Err(Error::not_found(format!("--config {} is not a folder", folder.display()))
                .hint("name the folder that holds hive-site.xml, or leave the option out"));
        }
        let file = Some(folder.join("hive-site.xml")).filter(|file| file.exists());
        file.iter().try_for_each(|file| config.add_file(file, "--config"))?;
    }
    let mut rehearsal = Rehearsal::new(invocation.program.dialect()).with_config(config);
    settings.iter().try_for_each(|(key, value)| rehearsal.set(key, value))?;
    // A pipe can be read only once.
    let file = |path: &String| Some(Path::new(path)).filter(|path| path.is_file()).and_then(|it| read_script(it).ok());
    let scripts = invocation.scripts.iter().map(|script| match script {
        Script::Text(text) => Some(text.clone()),
        Script::File(path) => file(path),
    });
    for script in invocation.init_files.iter().map(file).chain(scripts) {
        if script.is_none_or(|script| !only_prepares(&mut rehearsal, invocation, &script)) {
            break;
        }
    }
    let config = rehearsal.into_config();
    if invocation.has_proxy_user && (config.storage.default.is_some() || config.catalog.uri.is_some()) {
        return Err(Error::unsupported("--proxy-user is not supported on a cluster")
            .hint("run as that user, with HADOOP_USER_NAME or with their Kerberos ticket"));
    }
    Ok(config)
}

/// Rehearses the top of a script, and says whether that was all of it. The run reports whatever is wrong.
fn only_prepares(rehearsal: &mut Rehearsal, invocation: &Invocation, script: &str) -> bool {
    split_script(invocation.program.splitter(), script, None).iter().all(|statement| {
        let text = rehearsal.substitute(&statement.text, |name| env::var(name.strip_prefix("env:")?).ok());
        Rehearsal::prepares(first_word(&statement.text).0) && text.is_ok_and(|text| rehearsal.statement(&text).is_ok())
    })
}

/// Whether `jdbc:hive2://hosts` is a HiveServer2 of the cluster whose metastore is in use, or its ZooKeeper.
pub(crate) fn is_cluster_server(config: &Config, address: &str) -> bool {
    let (Some(metastores), Some((_, servers))) = (&config.catalog.uri, address.split_once("://")) else { return false };
    let setting = |key, default| config.hadoop.get(key).unwrap_or(default);
    let metastores = metastores.split(',').map(|uri| host_and_port(uri.trim_start_matches("thrift://")).0);
    let hosts = metastores.chain([setting("hive.server2.thrift.bind.host", "localhost"), "localhost", "127.0.0.1"]);
    let ports = SERVER_PORTS.map(|(key, default)| setting(key, default));
    let quorum = setting("hive.zookeeper.quorum", "").split(',').map(host_and_port);
    let quorum = quorum.map(|(host, port)| (host, port.unwrap_or(setting("hive.zookeeper.client.port", "2181"))));
    let known: Vec<_> = hosts.flat_map(|host| ports.map(|port| (host, port))).chain(quorum).collect();
    servers.split(',').map(host_and_port).all(|(host, port)| {
        known.iter().any(|known| known.0.eq_ignore_ascii_case(host) && port.is_none_or(|port| port == known.1))
    })
}

fn host_and_port(server: &str) -> (&str, Option<&str>) {
    let server = server.trim();
    server.rsplit_once(':').filter(|_| !server.ends_with(']')).map_or((server, None), |(host, port)| (host, Some(port)))
}

/// skep does a HiveServer2's work itself, so it must be sure that the server's warehouse is its own.
pub(super) fn require_own_server(config: &Config, address: &str) -> Result<()> {
    if config.storage.is_local(address) || is_cluster_server(config, address) {
        return Ok(());
    }
    let aliases = [&config.storage.local_aliases[..], &[address.to_owned()]].concat();
    Err(Error::unsupported(format!("{address} is not known to serve this warehouse, and skep does not connect to it"))
        .hint(format!("to have skep do its work, put under [storage] in config.toml: local_aliases = {aliases:?}")))
}
