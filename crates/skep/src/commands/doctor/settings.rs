//! The configuration in force. Only values that are known to hold no secret are shown.

use std::env;
use std::fmt::Display;

use serde::Serialize;
use skep_config::{CLUSTER_VARIABLES, Config, Origin, without_passwords};
use skep_warehouse::StoreKind;

const USER: &str = "HADOOP_USER_NAME";
const PROPERTIES: [&str; 7] = [
    "dfs.nameservices",
    "dfs.replication",
    "hadoop.security.authentication",
    "hadoop.rpc.protection",
    "dfs.namenode.kerberos.principal",
    "hive.metastore.sasl.enabled",
    "hive.metastore.kerberos.principal",
];

#[derive(Serialize)]
pub(super) struct Setting {
    pub(super) name: String,
    pub(super) value: String,
    pub(super) origin: String,
}

fn setting(name: impl Display, value: impl Display, origin: impl Display) -> Setting {
    Setting { name: name.to_string(), value: value.to_string(), origin: origin.to_string() }
}

/// What can be told with no configuration: where it is looked for.
pub(super) fn sources() -> Vec<Setting> {
    let variable = |name: &str| Some(setting(name, env::var(name).ok()?, "environment"));
    home().into_iter().chain(CLUSTER_VARIABLES.into_iter().filter_map(variable)).collect()
}

fn home() -> Option<Setting> {
    let is_set = env::var_os("SKEP_HOME").is_some_and(|home| !home.is_empty());
    let origin = if is_set { Origin::Environment("SKEP_HOME") } else { Origin::Default };
    Some(setting("home", Config::find_home().ok()?.display(), origin))
}

pub(super) fn in_force(config: &Config) -> Vec<Setting> {
    let Config { storage, catalog, kerberos, hadoop, origins, .. } = config;
    let mut all = Vec::from_iter(home());
    let own_file = Some(config.home.join("config.toml")).filter(|file| file.exists());
    all.extend(own_file.map(|file| setting("file", file.display(), "home")));
    all.extend(origins.files.iter().map(|(file, origin)| setting("file", file.display(), origin)));
    let usual_folder = if catalog.uri.is_some() { "the metastore's" } else { storage.folder() };
    all.extend([
        setting("store", storage.default.as_deref().unwrap_or("embedded"), &origins.store),
        setting("warehouse", storage.warehouse.as_deref().unwrap_or(usual_folder), &origins.warehouse),
        setting("catalog", catalog.uri.as_deref().unwrap_or("embedded"), &origins.catalog),
    ]);
    all.extend(config.scheduler().map(|address| setting("scheduler", without_passwords(address), &origins.scheduler)));
    // Without this variable, servers are told the name of the account or the principal.
    all.extend(env::var(USER).ok().map(|name| setting("user", name, Origin::Environment(USER))));
    let alias = |address: &String| setting("alias", without_passwords(address), Origin::ConfigToml);
    all.extend(storage.local_aliases.iter().map(alias));
    all.extend(kerberos.principal.iter().map(|name| setting("principal", name, Origin::ConfigToml)));
    all.extend(kerberos.keytab.iter().map(|file| setting("keytab", file.display(), &origins.keytab)));
    all.extend(kerberos.cache.iter().map(|name| setting("ticket cache", name, &origins.cache)));
    all.extend(PROPERTIES.iter().filter_map(|key| Some(setting(key, hadoop.get(key)?, hadoop.origin(key)?))));
    for address in buckets(config) {
        // A bucket whose settings are wrong fails its trial.
        let parts = config.bucket(&address).into_iter().flat_map(|bucket| bucket.origins);
        all.extend(parts.map(|(name, value, origin)| setting(format_args!("{address} {name}"), value, origin)));
    }
    for name in config.connection_names() {
        let label = format!("connection {name}");
        all.extend(config.connection(name).map(|connection| setting(label, connection, Origin::ConfigToml)));
    }
    all
}

/// The addresses of the buckets that the configuration names.
pub(super) fn buckets(config: &Config) -> Vec<String> {
    let places = [&config.storage.default, &config.storage.warehouse].into_iter().flatten();
    let used = places.filter_map(|place| place.split_once("://"));
    let used = used.filter(|(scheme, _)| StoreKind::of_scheme(scheme) == StoreKind::S3);
    let mut buckets: Vec<(&str, &str)> = Vec::new();
    for (scheme, rest) in used.chain(config.s3.bucket_names().map(|name| ("s3", name))) {
        let name = rest.split('/').next().unwrap_or(rest);
        if !buckets.iter().any(|(_, known)| *known == name) {
            buckets.push((scheme, name));
        }
    }
    buckets.iter().map(|(scheme, name)| format!("{scheme}://{name}")).collect()
}
