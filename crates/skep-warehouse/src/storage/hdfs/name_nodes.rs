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

/// A protocol, and a name in it.
type Method = (&'static str, &'static str);

const CLIENT: &str = "org.apache.hadoop.hdfs.protocol.ClientProtocol";
const GET_CAPACITY: Method = (CLIENT, "getFsStats");
const SET_SAFE_MODE: Method = (CLIENT, "setSafeMode");
const GET_STATE: Method = ("org.apache.hadoop.ha.HAServiceProtocol", "getServiceStatus");

#[derive(Debug, Clone)]
pub struct NameNode {
    /// `None` without high availability.
    pub id: Option<String>,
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

/// Numbered as in the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SafeMode {
    Leave = 1,
    Get = 3,
    ForceExit = 4,
}

impl NameNode {
    /// Those behind a name service's name or a `host:port`, in the order of the configuration.
    pub fn all(config: &Config, name: &str) -> Result<Vec<Self>> {
        let service = Addresses::new(config).service(name)?;
        Ok(service.nodes.iter().cloned().map(|(id, address)| Self { id, address, service: service.clone() }).collect())
    }

    /// Asks once, and does not wait for a failover.
    fn ask<T: Message + Default>(&self, config: &Config, method: Method, request: impl Message) -> Result<T> {
        let login = Login::new(config, &self.service)?;
        let answer = runtime::wait(async {
            ask(&login, &self.address, method, request).await.map_err(|error| match is_outage(&error) {
                true => Error::external(summary(&error)),
                false => explain(error, &self.service),
            })
        });
        answer.context(|| format!("cannot ask the NameNode at {}", self.address))
    }

    /// Says whether safe mode is on afterwards.
    pub fn safe_mode(&self, config: &Config, action: SafeMode) -> Result<bool> {
        Ok(self.ask::<Number>(config, SET_SAFE_MODE, Number { value: action as i32 })?.value != 0)
    }

    pub fn state(&self, config: &Config) -> Result<NameNodeState> {
        let Number { value: state } = self.ask(config, GET_STATE, ())?;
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

/// Any message of which only a first field matters, that holds a choice or a truth value.
#[derive(Message)]
struct Number {
    #[prost(int32, tag = "1")]
    value: i32,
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
    let Capacity { total, used, remaining } = service.repeatable(|| async {
        let nodes = service.names.nodes.iter();
        let asked = nodes.map(|(_, address)| Box::pin(ask(&service.login, address, GET_CAPACITY, ())));
        Ok(futures::future::select_ok(asked).await?.0)
    })?;
    Ok(Space { total, used, available: remaining })
}

/// Makes one call, on a connection of its own.
async fn ask<T: Message + Default>(
    login: &Login,
    address: &str,
    (protocol, method): Method,
    request: impl Message,
) -> Result<T, HdfsError> {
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
    let answer =
        connection.call(method, &request.encode_length_delimited_to_vec()).await.map_err(|error| error.into_error())?;
    T::decode_length_delimited(answer).map_err(|error| HdfsError::OperationFailed(error.to_string()))
}
