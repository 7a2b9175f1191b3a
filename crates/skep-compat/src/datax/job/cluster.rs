//! How hdfsreader and hdfswriter reach their file system.

use itertools::Itertools;
use skep_config::{Config, Secret};
use skep_error::{Error, Result};

use super::keys::{Field, Object};

const NAMESERVICES: &str = "dfs.nameservices";

pub(crate) struct Cluster {
    /// `defaultFS`.
    pub(super) address: String,
    properties: Vec<(String, Secret)>,
    /// The keytab and the principal. With neither, the configured login is used.
    login: Option<(String, String)>,
}

impl Cluster {
    pub(super) const KEYS: [&str; 5] =
        ["defaultFS", "hadoopConfig", "haveKerberos", "kerberosKeytabFilePath", "kerberosPrincipal"];

    pub(super) fn read(parameters: &Object) -> Result<Self> {
        let address = address(parameters.need("defaultFS")?)?.to_owned();
        let given = parameters.read("hadoopConfig", Field::open_object)?;
        let property = |field: Field| Ok((field.key.trim().to_owned(), Secret::new(field.verbatim()?)));
        let mut properties = given.iter().flat_map(Object::fields).map(property).collect::<Result<Vec<_>>>()?;
        let mut login = None;
        if parameters.read("haveKerberos", Field::flag)? == Some(true) {
            properties.push(("hadoop.security.authentication".to_owned(), Secret::new("kerberos")));
            if let Some(keytab) = parameters.read("kerberosKeytabFilePath", Field::name)? {
                login = Some((keytab.to_owned(), parameters.need("kerberosPrincipal")?.name()?.to_owned()));
            }
        }
        Ok(Self { address, properties, login })
    }

    /// Adds the settings of a job's reader and writer. Those for an address that means `fs/` have no use.
    pub(super) fn configure(clusters: &[&Self], config: &mut Config) -> Result<()> {
        let clusters = clusters.iter().filter(|it| it.address != "file://" && !config.storage.is_local(&it.address));
        let clusters = clusters.collect_vec();
        let differ = |what: &str| {
            Error::unsupported(format!("the reader and the writer differ in {what}, and a job has only one"))
                .hint("copy through local files, in two jobs")
        };
        if let [reader, writer] = clusters[..] {
            let clashes = |(key, value): &&(String, Secret)| {
                let is_single = key != NAMESERVICES && skep_engine::is_decisive(key);
                is_single && writer.properties.iter().any(|other| other.0 == *key && other.1 != *value)
            };
            if let Some((key, _)) = reader.properties.iter().find(clashes) {
                return Err(differ(key));
            }
        }
        match clusters.iter().filter_map(|cluster| cluster.login.as_ref()).dedup().at_most_one() {
            Ok(None) => {}
            Ok(Some((keytab, principal))) => {
                let login = &mut config.kerberos;
                (login.keytab, login.principal, login.cache) = (Some(keytab.into()), Some(principal.clone()), None);
            }
            Err(_) => return Err(differ("their Kerberos login")),
        }
        for (key, value) in clusters.iter().flat_map(|cluster| &cluster.properties) {
            // The warehouse's own name services must stay known.
            let known = config.hadoop.get(key).filter(|_| key == NAMESERVICES);
            let joined =
                known.map(|known| known.split(',').chain(value.expose().split(',')).map(str::trim).unique().join(","));
            config.hadoop.set(key, joined.as_deref().unwrap_or(value.expose()));
        }
        Ok(())
    }
}

fn address(field: Field<'_>) -> Result<&str> {
    let address = field.name()?;
    if !address.contains("://") {
        return Err(field.error("must be an address such as hdfs://namenode:8020"));
    }
    let address =
        address.strip_suffix('/').filter(|rest| !rest.ends_with('/') || *rest == "file://").unwrap_or(address);
    // An object store's address may hold its keys.
    if address != "file://" && !address.contains('@') {
        field.findings.borrow_mut().addresses.push((field.node.place.start, address.to_owned()));
    }
    Ok(address)
}
