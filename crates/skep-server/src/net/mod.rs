//! The listeners, and each connection until it reaches a protocol.

mod connection;
mod hosts;
mod http;
mod listen;
mod places;
mod refusal;
mod tls;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use skep_engine::STACK_BYTES;
use skep_error::{Context, Error, Result};
use skep_warehouse::Warehouse;
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;

use self::hosts::Hosts;
use self::http::Http;
use self::listen::Port;
use self::places::{MOST_STRANGERS, Places};
use crate::gate::Gate;
use crate::sessions::Sessions;
use crate::site::{Site, blocking};
use crate::{Options, console, hive};

const SWEEP_PERIOD: Duration = Duration::from_millis(200);
/// How long stopping waits for statements, and then for requests. Ending either later than that is safe too.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it closes every connection and session.
pub struct Server {
    hive_address: SocketAddr,
    web_address: SocketAddr,
    front: Arc<Front>,
    runtime: Option<Runtime>,
}

/// What stands between the sockets and the site.
struct Front {
    site: Arc<Site>,
    places: Arc<Places>,
    tls: Option<TlsAcceptor>,
    http: Http,
}

impl Server {
    /// Returns once both ports are listening.
    pub fn start(warehouse: Arc<Warehouse>, options: Options) -> Result<Self> {
        require_privacy(&options)?;
        let (gate, hosts) = (Gate::new(&options.password)?, Hosts::new(&options.hosts)?);
        let tls = options.tls.as_ref().map(tls::acceptor).transpose()?;
        let sessions = Sessions::new(warehouse, options.allows_writes, options.limits)?;
        let site = Arc::new(Site { sessions, gate, is_tls: tls.is_some() });
        let routes = hive::routes().merge(console::routes(&site)).with_state(Arc::clone(&site));
        let http = Http::new(routes, hosts, &options.limits);
        let front = Arc::new(Front { site, places: Arc::new(Places::new(&options.limits)), tls, http });

        // Each connection may block one thread, so none waits for another's.
        let runtime = Builder::new_multi_thread()
            .max_blocking_threads(options.limits.connections + MOST_STRANGERS)
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()
            .context(|| "cannot start the server")?;
        let _inside = runtime.enter();
        let hive = listen::bind(Port::Hive, SocketAddr::new(options.address, options.hive_port))?;
        let web = listen::bind(Port::Web, SocketAddr::new(options.address, options.web_port))?;
        let (hive_address, web_address) = (hive.start(&front), web.start(&front));

        let (places, site) = (Arc::clone(&front.places), Arc::clone(&front.site));
        runtime.spawn(repeat(move || places.sweep(Instant::now())));
        runtime.spawn(repeat(move || site.sessions.sweep()));
        Ok(Self { hive_address, web_address, front, runtime: Some(runtime) })
    }

    pub fn hive_address(&self) -> SocketAddr {
        self.hive_address
    }

    pub fn web_address(&self) -> SocketAddr {
        self.web_address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.front.places.stop_admitting();
        // Sessions go first: a connection that ends would close its own, and nothing would wait for their statements.
        self.front.site.sessions.close_all(GRACE);
        self.front.places.close_all();
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_timeout(GRACE);
        }
    }
}

fn require_privacy(options: &Options) -> Result<()> {
    if options.address.to_canonical().is_loopback() || options.tls.is_some() || options.allows_plaintext {
        return Ok(());
    }
    Err(Error::usage(format!("on {}, the password and the data would cross the network unencrypted", options.address))
        .hint("give --tls-cert and --tls-key, or --allow-plaintext if you trust the network"))
}

/// Goes on even after a round that panics.
async fn repeat(work: impl Fn() + Clone + Send + 'static) {
    loop {
        tokio::time::sleep(SWEEP_PERIOD).await;
        let work = work.clone();
        let round = move || {
            work();
            Ok(())
        };
        let _ = blocking(round).await;
    }
}

#[cfg(test)]
mod tests {
    use skep_config::Secret;

    use super::*;
    use crate::TlsFiles;

    #[test]
    fn an_address_other_than_loopback_needs_tls_or_consent() {
        let on = |address: &str| Options { address: address.parse().unwrap(), ..Options::new(Secret::new("x")) };
        assert!(["127.0.0.1", "::1", "::ffff:127.0.0.1"].iter().all(|it| require_privacy(&on(it)).is_ok()));
        let tls = Some(TlsFiles { certificates: "a".into(), key: "b".into() });
        for address in ["0.0.0.0", "::"] {
            assert!(require_privacy(&on(address)).is_err());
            assert!(require_privacy(&Options { allows_plaintext: true, ..on(address) }).is_ok());
            assert!(require_privacy(&Options { tls: tls.clone(), ..on(address) }).is_ok());
        }
    }
}
