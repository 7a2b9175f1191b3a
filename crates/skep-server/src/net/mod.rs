//! The listeners, and each connection until it reaches a protocol.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use skep_engine::STACK_BYTES;
use skep_error::Result;
use skep_warehouse::Warehouse;
use tokio::runtime::{Builder, Runtime};

use crate::gate::Gate;
use crate::sessions::Sessions;
use crate::site::Site;
use crate::{Options, console, hive};

/// Dropping it stops it.
pub struct Server {
    addresses: [SocketAddr; 2],
    runtime: Option<Runtime>,
}

impl Server {
    pub fn start(warehouse: Arc<Warehouse>, options: Options) -> Result<Self> {
        let sessions = Sessions::new(warehouse, options.allows_writes, options.limits)?;
        let site = Arc::new(Site { sessions, gate: Gate::new(&options.password)?, is_tls: false });
        let runtime = Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build()?;
        let routes = hive::routes().merge(console::routes(&site)).with_state(Arc::clone(&site));
        let bind = |port| TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, port));
        let listeners = [bind(options.hive_port)?, bind(options.web_port)?];
        let addresses = [listeners[0].local_addr()?, listeners[1].local_addr()?];
        for listener in listeners {
            listener.set_nonblocking(true)?;
            runtime.spawn(accept(listener, Arc::clone(&site), routes.clone()));
        }
        Ok(Self { addresses, runtime: Some(runtime) })
    }

    pub fn hive_address(&self) -> SocketAddr {
        self.addresses[0]
    }

    pub fn web_address(&self) -> SocketAddr {
        self.addresses[1]
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn accept(listener: TcpListener, site: Arc<Site>, routes: axum::Router) -> Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (stream, site, routes) = (listener.accept().await?.0, Arc::clone(&site), routes.clone());
        tokio::spawn(async move {
            let mut first = [0];
            stream.set_nodelay(true)?;
            stream.peek(&mut first).await?;
            if first[0].is_ascii_uppercase() {
                let service = hyper_util::service::TowerToHyperService::new(routes);
                let stream = hyper_util::rt::TokioIo::new(stream);
                let _ = hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await;
                return Ok(());
            }
            let stream = stream.into_std()?;
            stream.set_nonblocking(false)?;
            let serve = move || hive::serve_binary(&site, stream, || ());
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve).map(drop)
        });
    }
}
