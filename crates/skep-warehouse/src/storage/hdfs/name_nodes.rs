//! The questions to a NameNode that the client has no call for.

use std::fmt;

use hadoop_native::config::Configuration;
use hadoop_native::rpc::{RpcConnection, RpcConnectionSettings};
use hadoop_native::security::{ClientAuth, KerberosCredentials, KerberosServerPrincipal};
use hdfs_native::HdfsError;
use prost::Message;
use skep_config::Config;
use skep_error::{Context, Error, Result};
use tokio::runtime::Handle;

use super::addresses::{Addresses, NameService};
use super::errors::{explain, is_outage, summary};
use super::service::{Login, Service};
use crate::Space;
use crate::storage::runtime;

/// One NameNode of a name service with high availability.
#[derive(Debug, Clone)]
pub struct NameNode {
    pub id: String,
    /// `host:port`.
    pub address: String,
    service: NameService,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameNodeState {
    Initializing,
    Active,
    Standby,
    Observer,
}

impl NameNode {
    /// Those of a name service, in the order of the configuration. There are none without high availability.
    pub fn all(config: &Config, name_service: &str) -> Result<Vec<Self>> {
        let service = Addresses::new(config).service(name_service)?;
        let node = |(id, address): (Option<String>, String)| Some(Self { id: id?, address, service: service.clone() });
        Ok(service.nodes.iter().cloned().filter_map(node).collect())
    }

    /// Asks once, and does not wait for a failover.
    pub fn state(&self, config: &Config) -> Result<NameNodeState> {
        let login = Login::new(config, &self.service)?;
        let asked = ask(&login, &self.address, "org.apache.hadoop.ha.HAServiceProtocol", "getServiceStatus");
        let status = runtime::wait(async {
            asked.await.map_err(|error| match is_outage(&error) {
                true => Error::external(summary(&error)),
                false => explain(error, &self.service),
            })
        });
        let ServiceStatus { state } = status.context(|| format!("cannot ask the NameNode at {}", self.address))?;
        Ok(match state {
            1 => NameNodeState::Active,
            2 => NameNodeState::Standby,
            3 => NameNodeState::Observer,
            _ => NameNodeState::Initializing,
        })
    }
}

impl fmt::Display for NameNodeState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Message)]
struct ServiceStatus {
    #[prost(int32, tag = "1")]
    state: i32,
}

#[derive(Message)]
struct Capacity {
    #[prost(uint64, tag = "1")]
    total: u64,
    #[prost(uint64, tag = "2")]
    used: u64,
    #[prost(uint64, tag = "3")]
    remaining: u64,
}

/// A standby knows it too, since every DataNode reports to all.
pub(super) fn space(service: &Service) -> Result<Space> {
    let protocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol";
    let Capacity { total, used, remaining } = service.repeatable(|| async {
        let nodes = service.names.nodes.iter();
        let asked = nodes.map(|(_, address)| Box::pin(ask(&service.login, address, protocol, "getFsStats")));
        Ok(futures::future::select_ok(asked).await?.0)
    })?;
    Ok(Space { total, used, available: remaining })
}

/// Calls a method that takes no arguments, on a connection of its own.
async fn ask<T: Message + Default>(login: &Login, address: &str, protocol: &str, method: &str) -> Result<T, HdfsError> {
    const EMPTY_MESSAGE: [u8; 1] = [0];
    let properties = Configuration::new(Some(Login::NO_FILES.to_owned()), Some(login.properties.clone()))?;
    let KerberosCredentials { principal, keytab, cache } = login.kerberos.clone();
    let server = match properties.get("dfs.namenode.kerberos.principal") {
        Some(principal) => KerberosServerPrincipal::Configured(principal.to_owned()),
        None => KerberosServerPrincipal::Pattern(
            properties.get("dfs.namenode.kerberos.principal.pattern").unwrap_or("*").to_owned(),
        ),
    };
    let settings = RpcConnectionSettings {
        protocol,
        token_kind: "HDFS_DELEGATION_TOKEN",
        token_service: address,
        effective_user: login.user.clone(),
        auth: KerberosCredentials::new(principal, keytab, cache)?.map(ClientAuth::new),
        token_service_aliases: &[],
        token: None,
        server_principal: Some(server),
    };
    let connection = RpcConnection::<()>::connect(address, settings, None, &properties, &Handle::current()).await?;
    let answer = connection.call(method, &EMPTY_MESSAGE).await.map_err(|error| error.into_error())?;
    T::decode_length_delimited(answer).map_err(|error| HdfsError::OperationFailed(error.to_string()))
}
