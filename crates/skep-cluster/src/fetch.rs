//! One connection to each executor, for shuffles and for results.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::client::BallistaClient;
use ballista_core::client_pool::{BallistaClientPool, PooledClient};
use ballista_core::error::Result;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::scheduler::PartitionLocation;
use ballista_core::utils::GrpcClientConfig;
use datafusion::execution::SendableRecordBatchStream;
use parking_lot::Mutex;

use crate::network::{MESSAGE_BYTES, Network};

pub(crate) struct Fetcher {
    network: Network,
    clients: Mutex<HashMap<(String, u16), BallistaClient>>,
}

impl Fetcher {
    pub(crate) fn new(network: &Network) -> Self {
        Self { network: network.clone(), clients: Mutex::default() }
    }

    /// The file comes in blocks, so no batch is too large for a message.
    pub(crate) async fn fetch(&self, location: &PartitionLocation) -> Result<SendableRecordBatchStream> {
        let PartitionLocation { executor_meta: executor, partition_id, file_id, .. } = location;
        let mut client = self.client(&executor.host, executor.port).await?;
        client.fetch_partition(&executor.id, partition_id, *file_id, location.layout(), false).await
    }

    async fn client(&self, host: &str, port: u16) -> Result<BallistaClient> {
        let key = (host.to_owned(), port);
        if let Some(client) = self.clients.lock().get(&key) {
            return Ok(client.clone());
        }
        let (host, ours) = (host.to_owned(), Arc::new(BallistaConfigGrpcEndpoint::new(self.network.for_ballista())));
        // A connection lives on the threads that open it, and must outlast a task's.
        let connect =
            async move { BallistaClient::try_new(&host, port, MESSAGE_BYTES, false, Some(ours), 1, 0, 0, 0).await };
        let client = self.network.handle.spawn(connect).await??;
        Ok(self.clients.lock().entry(key).or_insert(client).clone())
    }
}

#[async_trait]
impl BallistaClientPool for Fetcher {
    async fn acquire(
        &self,
        host: &str,
        port: u16,
        _: &GrpcClientConfig,
        _: Option<Arc<BallistaConfigGrpcEndpoint>>,
    ) -> Result<PooledClient> {
        Ok(PooledClient::new(self.client(host, port).await?, Box::new(drop)))
    }

    async fn evict_idle(&self) {}
}

impl fmt::Debug for Fetcher {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Fetcher")
    }
}
