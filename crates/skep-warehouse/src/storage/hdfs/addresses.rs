//! What an address means: a name service, one NameNode, or a ViewFS mount table.

use std::collections::{BTreeSet, HashMap};
use std::net::ToSocketAddrs;

use parking_lot::Mutex;
use skep_config::{Config, Hadoop, StorageSettings};
use skep_error::{Error, Result};

use crate::{Location, StoreKind};

const DEFAULT_PORT: u16 = 8020;
const NAME_NODES: &str = "dfs.ha.namenodes.";
const MOUNT_TABLE: &str = "fs.viewfs.mounttable.";

/// The NameNodes that serve one tree of files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct NameService {
    /// The logical name, or else `host:port`.
    pub(super) name: String,
    /// The id and the `host:port` of each. A NameNode that stands alone has no id.
    pub(super) nodes: Vec<(Option<String>, String)>,
}

impl NameService {
    fn alone(host: &str) -> Self {
        Self { name: with_port(host), nodes: vec![(None, with_port(host))] }
    }

    pub(super) fn root(&self) -> Result<Location> {
        Location::parse(&format!("hdfs://{}", self.name), &StorageSettings::default())
    }
}

pub(super) struct Addresses {
    /// Those that the configuration names.
    known: Vec<NameService>,
    /// The table, the path in it, and the address behind it. The fallback is mounted at `/`.
    mounts: Vec<(String, String, String)>,
    looked_up: Mutex<HashMap<String, NameService>>,
}

impl Addresses {
    pub(super) fn new(config: &Config) -> Self {
        let hadoop = &config.hadoop;
        let names = hadoop.iter().filter_map(|(key, ids)| Some((key.strip_prefix(NAME_NODES)?, ids)));
        let mut known: Vec<_> = names.map(|(name, ids)| highly_available(hadoop, name, ids)).collect();
        for default in [hadoop.get("fs.defaultFS"), config.storage.default.as_deref()].into_iter().flatten() {
            let host = default.trim().strip_prefix("hdfs://").and_then(|rest| rest.split('/').next());
            let is_new = |alone: &NameService| !known.iter().flat_map(|it| &it.nodes).any(|(_, at)| *at == alone.name);
            let alone = host.map(NameService::alone).filter(is_new);
            known.extend(alone);
        }
        let mount = |(key, target): (&str, &str)| {
            let (table, link) = key.strip_prefix(MOUNT_TABLE)?.split_once(".link")?;
            let path = if matches!(link, "Fallback" | "MergeSlash") { "/" } else { link.strip_prefix('.')? };
            Some((table.to_owned(), path.to_owned(), target.trim().to_owned()))
        };
        Self { known, mounts: hadoop.iter().filter_map(mount).collect(), looked_up: Mutex::default() }
    }

    /// The service that holds a place, and the path there. `None` for a place of ViewFS that is in no mount.
    pub(super) fn resolve(&self, location: &Location) -> Result<Option<(NameService, String)>> {
        let Some(real) = self.unmounted(location)? else { return Ok(None) };
        Ok(Some((self.service(real.address().trim_start_matches("hdfs://"))?, real.path().to_owned())))
    }

    /// The names in a folder of ViewFS that are, or lead to, mount points.
    pub(super) fn mounted_in(&self, folder: &Location) -> BTreeSet<String> {
        let below = |(point, _): (Location, &str)| Some(folder.path_to(&point)?.split('/').next()?.to_owned());
        self.mounts_around(folder).filter_map(below).filter(|name| !name.is_empty()).collect()
    }

    /// Whether a place of ViewFS is a mount point, or holds one.
    pub(super) fn is_fixed(&self, location: &Location) -> bool {
        self.mounts_around(location).any(|(point, _)| location.contains(&point))
    }

    fn mounts_around<'a>(&'a self, location: &'a Location) -> impl Iterator<Item = (Location, &'a str)> {
        let table = location.address().strip_prefix("viewfs://");
        let mounts = self.mounts.iter().filter(move |(name, ..)| table.is_some_and(|t| t.eq_ignore_ascii_case(name)));
        mounts.filter_map(|(_, path, target)| Some((location.store_root().descend(path).ok()?, target.as_str())))
    }

    fn unmounted(&self, location: &Location) -> Result<Option<Location>> {
        let Some(table) = location.address().strip_prefix("viewfs://") else { return Ok(Some(location.clone())) };
        if self.mounts_around(location).next().is_none() {
            return Err(Error::invalid(format!("the ViewFS mount table {table} has no links"))
                .hint(format!("set HADOOP_CONF_DIR to the folder whose core-site.xml has {MOUNT_TABLE}{table}.link")));
        }
        let around =
            self.mounts_around(location).filter_map(|(point, target)| Some((point.path_to(location)?, target)));
        let Some((rest, target)) = around.min_by_key(|(rest, _)| rest.len()) else { return Ok(None) };
        let real = Location::parse(target, &StorageSettings::default())?.descend(rest)?;
        if real.store() != StoreKind::Hdfs || real.address().starts_with("viewfs") {
            return Err(Error::unsupported(format!("its ViewFS link leads to {real}, which is not in HDFS"))
                .hint("write that address in its place"));
        }
        Ok(Some(real))
    }

    /// The address of one NameNode stands for its whole service, so that a script that names it outlives a failover.
    pub(super) fn service(&self, host: &str) -> Result<NameService> {
        if let Some(service) = self.known.iter().find(|service| service.name.eq_ignore_ascii_case(host)) {
            if service.nodes.is_empty() {
                let name = &service.name;
                return Err(Error::invalid(format!("the name service {name} has no NameNode with an address"))
                    .hint(format!("set dfs.namenode.rpc-address.{name}.ID for each id in {NAME_NODES}{name}")));
            }
            return Ok(service.clone());
        }
        let address = with_port(host);
        let find = |is_same: fn(&str, &str) -> bool| {
            self.known.iter().find(|service| service.nodes.iter().any(|(_, node)| is_same(node, &address))).cloned()
        };
        let look_up = || find(|a, b| a == b).or_else(|| find(is_same_socket)).unwrap_or(NameService::alone(host));
        Ok(self.looked_up.lock().entry(address.clone()).or_insert_with(look_up).clone())
    }
}

fn highly_available(hadoop: &Hadoop, name: &str, ids: &str) -> NameService {
    let node = |id: &str| {
        let address = hadoop.get(&format!("dfs.namenode.rpc-address.{name}.{id}"))?;
        Some((Some(id.to_owned()), with_port(address.trim().trim_start_matches("hdfs://"))))
    };
    NameService { name: name.to_owned(), nodes: ids.split(',').map(str::trim).filter_map(node).collect() }
}

fn with_port(host: &str) -> String {
    let host = host.to_ascii_lowercase();
    if host.contains(':') && !host.ends_with(']') { host } else { format!("{host}:{DEFAULT_PORT}") }
}

/// Asks for the hosts' numbers only if the ports agree.
fn is_same_socket(a: &str, b: &str) -> bool {
    let sockets = |address: &str| address.to_socket_addrs().into_iter().flatten().collect::<BTreeSet<_>>();
    a.rsplit(':').next() == b.rsplit(':').next() && !sockets(a).is_disjoint(&sockets(b))
}
