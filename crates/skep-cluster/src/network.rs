//! Every port and every link. Whoever reaches a port can run work, so they are on loopback or under mutual TLS.

use std::error::Error as StdError;
use std::net::{TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, iter};

use ballista_core::extension::EndpointOverrideFn;
use skep_config::{ClusterTls, Config};
use skep_engine::STACK_BYTES;
use skep_error::{Context, Error, Result};
use tokio::runtime::{self, Handle, Runtime};
use tonic::service::{InterceptorLayer, Routes};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};
use tonic::{Code, Request, Status};

use crate::address::Address;

/// What a gRPC message can hold at most.
pub(crate) const MESSAGE_BYTES: usize = i32::MAX as usize;
/// Small beside a connection's window, so that results which nobody reads do not hold up the others.
const STREAM_WINDOW_BYTES: u32 = 4 << 20;

/// A peer that has vanished without closing its connections is given up after the sum of these.
const PING_INTERVAL: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(8);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Starts the user agent of every call.
const BUILD: &str = concat!("skep/", env!("CARGO_PKG_VERSION"), "+", env!("SKEP_SOURCES"));

/// The threads of a process's connections. No plan runs on them, so pings are answered however busy it is.
pub(crate) struct Threads(Option<Runtime>);

impl Drop for Threads {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

#[derive(Clone)]
pub(crate) struct Network {
    tls: Option<(Identity, Certificate)>,
    pub(crate) handle: Handle,
}

impl Network {
    /// It works until the threads are dropped.
    pub(crate) fn start(config: &Config, threads: usize) -> Result<(Self, Threads)> {
        let tls = config.cluster_tls()?.map(read).transpose()?;
        let runtime = runtime(threads)?;
        Ok((Self { tls, handle: runtime.handle().clone() }, Threads(Some(runtime))))
    }

    pub(crate) fn permit(&self, address: &Address) -> Result<()> {
        if self.tls.is_some() || address.is_loopback() {
            return Ok(());
        }
        Err(Error::usage(format!("{} is not a loopback address, and the cluster is not secured", address.host))
            .hint("put `certificate`, `key` and `authority` under [cluster] in config.toml, on every machine")
            .hint("on one machine, use 127.0.0.1"))
    }

    /// Gives the address with the port that was picked.
    pub(crate) fn listen(&self, address: Address) -> Result<(TcpListener, Address)> {
        self.permit(&address)?;
        let bind = || -> Result<_> {
            let found = address.to_string().to_socket_addrs()?;
            let permitted: Vec<_> = found.filter(|found| self.tls.is_some() || found.ip().is_loopback()).collect();
            let listener = TcpListener::bind(&*permitted)?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?.port(), listener))
        };
        let (port, listener) = bind().context(|| format!("cannot listen on {address}"))?;
        Ok((listener, Address { port, ..address }))
    }

    pub(crate) fn serve(&self, listener: TcpListener, routes: Routes) -> Result<()> {
        let _inside = self.handle.enter();
        let mut server =
            Server::builder().http2_keepalive_interval(Some(PING_INTERVAL)).http2_keepalive_timeout(Some(PING_TIMEOUT));
        if let Some((identity, authority)) = self.tls.clone() {
            server = server.tls_config(server_tls(identity, authority)).map_err(|error| unusable(&error))?;
        }
        let incoming = TcpIncoming::from(tokio::net::TcpListener::from_std(listener)?).with_nodelay(Some(true));
        tokio::spawn(server.layer(InterceptorLayer::new(same_build)).add_routes(routes).serve_with_incoming(incoming));
        Ok(())
    }

    /// It connects when it is used, and again if the connection breaks.
    pub(crate) fn channel(&self, address: &Address) -> Result<Channel> {
        self.permit(address)?;
        let _inside = self.handle.enter();
        let endpoint = self.endpoint(&address.to_string());
        Ok(endpoint.map_err(|error| Error::usage(root_cause(&error)).context(address))?.connect_lazy())
    }

    /// Puts ours in place of each endpoint that Ballista makes.
    pub(crate) fn for_ballista(&self) -> EndpointOverrideFn {
        let network = self.clone();
        Arc::new(move |theirs| Ok(network.endpoint(theirs.uri().authority().map_or("", |it| it.as_str()))?))
    }

    fn endpoint(&self, address: &str) -> Result<Endpoint, tonic::transport::Error> {
        let endpoint = match self.tls.clone() {
            None => Endpoint::from_shared(format!("http://{address}"))?,
            Some((identity, authority)) => Endpoint::from_shared(format!("https://{address}"))?.tls_config(
                ClientTlsConfig::new().identity(identity).ca_certificate(authority).timeout(CONNECT_TIMEOUT),
            )?,
        };
        endpoint
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(MESSAGE_BYTES as u32)
            .user_agent(BUILD)
    }

    /// Why a call to the scheduler could not be made.
    pub(crate) fn unreached(&self, scheduler: &Address, status: &Status) -> Error {
        let error = match status.code() {
            Code::FailedPrecondition => {
                Error::unsupported(status.message()).hint("run the same build of skep on every machine of a cluster")
            }
            _ => Error::passing(root_cause(status))
                .hint(format_args!("check that it runs: skep cluster scheduler --listen {scheduler}"))
                .hint(match self.tls {
                    Some(_) => "both certificates must come from the authority, and the scheduler's must name its host",
                    None => "if it is secured, put `certificate`, `key` and `authority` under [cluster] in config.toml",
                }),
        };
        error.context(format_args!("cannot use the scheduler at {scheduler}"))
    }
}

/// Plans are decoded and run by recursion, so its stacks are as deep as the engine's.
pub(crate) fn runtime(threads: usize) -> Result<Runtime> {
    let mut builder = runtime::Builder::new_multi_thread();
    builder
        .worker_threads(threads)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
        .context(|| "cannot start threads")
}

pub(crate) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let root = iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    root.downcast_ref::<Status>().map_or_else(|| root.to_string(), |status| status.message().to_owned())
}

fn read(files: ClusterTls) -> Result<(Identity, Certificate)> {
    let [certificate, key, authority] = [files.certificate, files.key, files.authority]
        .map(|file| fs::read(&file).context(|| format!("cannot read {}, which config.toml names", file.display())));
    let (identity, authority) = (Identity::from_pem(certificate?, key?), Certificate::from_pem(authority?));
    // So that a client, too, says at once what is wrong with its files.
    Server::builder().tls_config(server_tls(identity.clone(), authority.clone())).map_err(|error| unusable(&error))?;
    Ok((identity, authority))
}

fn server_tls(identity: Identity, authority: Certificate) -> ServerTlsConfig {
    ServerTlsConfig::new().identity(identity).client_ca_root(authority).timeout(CONNECT_TIMEOUT)
}

fn unusable(error: &tonic::transport::Error) -> Error {
    Error::invalid(root_cause(error))
        .context("cannot use `certificate`, `key` and `authority` under [cluster] in config.toml")
        .hint("each is a PEM file, and the key is the certificate's own, with no passphrase")
}

fn same_build(request: Request<()>) -> Result<Request<()>, Status> {
    let agent = request.metadata().get("user-agent").and_then(|agent| agent.to_str().ok());
    match agent.and_then(|agent| agent.split(' ').next()).unwrap_or("unknown") {
        BUILD => Ok(request),
        other => Err(Status::failed_precondition(format!("its build is {BUILD}, and this one is {other}"))),
    }
}
