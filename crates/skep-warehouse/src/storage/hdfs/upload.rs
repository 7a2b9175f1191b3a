//! Writes one file durably, and takes it up again after a server is lost.
//!
//! The client mends a pipeline that breaks in mid-block. It gives up if a new block is placed on a DataNode that has
//! just died, or if a NameNode's answer is lost. So the bytes that may not have arrived are kept, and sent again.

use std::collections::VecDeque;
use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::FutureExt;
use hdfs_native::file::FileWriter;
use hdfs_native::{HdfsError, WriteOptions};
use skep_error::Result;

use super::errors::{exception, explain, explain_transfer, is_outage};
use super::service::Service;

/// More than the 200 packets of 64 KiB that the client may have in flight.
const KEPT_BYTES: usize = 16 << 20;
/// The least block size that a NameNode allows by default.
const MIN_BLOCK_BYTES: usize = 1 << 20;
/// Longer than the minute for which the client waits on a silent DataNode. Some of its other waits have no end.
const STEP_LIMIT: Duration = Duration::from_secs(100);
/// How long one chunk is tried for, and how often.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_ATTEMPTS: u32 = 24;
const PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Upload {
    service: Arc<Service>,
    path: String,
    writer: FileWriter,
    /// The end of what the caller has written, from `kept_from` up to `length`.
    kept: VecDeque<Bytes>,
    kept_from: usize,
    length: usize,
    /// How much the client has been given, and how much of that is on the DataNodes' disks.
    sent: usize,
    synced: usize,
    block_bytes: Option<usize>,
    /// The replication to go back to, after writing with less.
    full_replication: Option<u32>,
}

impl Upload {
    pub(super) fn create(service: &Arc<Service>, path: &str) -> Result<Self> {
        Ok(Self {
            writer: service.repeatable(|| service.client.create(path, options()))?,
            service: Arc::clone(service),
            path: path.to_owned(),
            kept: VecDeque::new(),
            kept_from: 0,
            length: 0,
            sent: 0,
            synced: 0,
            block_bytes: None,
            full_replication: None,
        })
    }

    pub(super) async fn write(&mut self, chunk: Bytes) -> Result<()> {
        while let Some(old) = self.kept.pop_front_if(|old| self.sent - self.kept_from >= KEPT_BYTES + old.len()) {
            self.kept_from += old.len();
        }
        self.length += chunk.len();
        self.kept.push_back(chunk);
        self.persist(false).await
    }

    pub(super) async fn close(mut self) -> Result<()> {
        self.persist(true).await?;
        if let Some(copies) = self.full_replication {
            let restored = self.service.call(|_| self.service.client.set_replication(&self.path, copies)).await;
            restored.map_err(|error| explain(error, &self.service.names))?;
        }
        Ok(())
    }

    async fn persist(&mut self, is_last: bool) -> Result<()> {
        let (mut failures, mut first_failure) = (0, None);
        loop {
            let step = async {
                if failures > 0 {
                    self.reopen(failures).await?;
                }
                self.send(is_last).await
            };
            let error = match tokio::time::timeout(STEP_LIMIT, AssertUnwindSafe(step).catch_unwind()).await {
                Ok(Ok(Ok(()))) => return Ok(()),
                Ok(Ok(Err(error))) => error,
                Ok(Err(_)) => HdfsError::DataTransferError("the client could not mend its pipeline".to_owned()),
                Err(_) => io::Error::from(io::ErrorKind::TimedOut).into(),
            };
            failures += 1;
            let is_late = first_failure.get_or_insert_with(Instant::now).elapsed() > PATIENCE;
            if is_late || failures == MAX_ATTEMPTS || !may_pass(&error) {
                return Err(explain_transfer(error, &self.service.names));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn send(&mut self, is_last: bool) -> Result<(), HdfsError> {
        if self.block_bytes.is_none() && self.length > MIN_BLOCK_BYTES {
            let status = self.service.call(|_| self.service.client.get_file_info(&self.path)).await?;
            self.block_bytes = status.blocksize.and_then(|bytes| usize::try_from(bytes).ok()).filter(|&b| b > 0);
        }
        let (block, mut end) = (self.block_bytes.unwrap_or(usize::MAX), self.kept_from);
        for index in 0..self.kept.len() {
            let chunk = self.kept[index].clone();
            end += chunk.len();
            while self.sent < end {
                let (from, count) = (chunk.len() - (end - self.sent), (end - self.sent).min(block - self.sent % block));
                self.sent += self.writer.write_bytes(chunk.slice(from..from + count)).await?;
                // A sync reaches only the block that is open.
                if self.sent.is_multiple_of(block) {
                    self.sync().await?;
                }
            }
        }
        if is_last {
            self.sync().await?;
            self.writer.close().await?;
        }
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), HdfsError> {
        if std::mem::replace(&mut self.synced, self.sent) == self.sent {
            return Ok(());
        }
        match self.writer.hsync().await {
            // HDFS cannot sync those.
            Err(HdfsError::OperationFailed(text)) if text.contains("erasure-coded") => Ok(()),
            synced => synced,
        }
    }

    /// Starts the file again if all of it is kept, or else goes on from what the DataNodes have.
    async fn reopen(&mut self, failures: u32) -> Result<(), HdfsError> {
        let (service, path) = (&*self.service, self.path.as_str());
        let status = service.call(|_| service.client.get_file_info(path)).await?;
        // The client cannot ask for a block to avoid a DataNode, and the NameNode takes minutes to notice a death.
        // Where every pipeline would hold the dead one, only a shorter pipeline can miss it.
        let fewer = status.replication.filter(|&copies| copies > 2 && failures > 2);
        self.full_replication = self.full_replication.or(fewer);
        let copies = fewer.map(|copies| copies - 1).or(status.replication).filter(|&copies| copies > 0);
        if self.kept_from == 0 {
            let again = WriteOptions { overwrite: true, replication: copies, ..options() };
            self.writer = service.call(|_| service.client.create(path, &again)).await?;
            (self.sent, self.synced) = (0, 0);
            return Ok(());
        }
        // Each request starts the recovery anew in Hadoop 2, so they must be further apart than a heartbeat.
        while !service.call(|_| service.client.recover_lease(path)).await? {
            tokio::time::sleep(Duration::from_secs(4)).await;
        }
        let stored = service.call(|_| service.client.get_file_info(path)).await?.length;
        if !(self.kept_from..=self.length).contains(&stored) {
            let lost = format!("the DataNodes kept {stored} of the {} bytes that were sent", self.sent);
            return Err(HdfsError::InternalError(lost));
        }
        if let (Some(_), Some(copies)) = (fewer, copies) {
            service.call(|_| service.client.set_replication(path, copies)).await?;
        }
        self.writer = service.call(|_| service.client.append(path)).await?;
        (self.sent, self.synced) = (stored, stored);
        Ok(())
    }
}

fn options() -> WriteOptions {
    WriteOptions::default().create_parent(false)
}

fn may_pass(error: &HdfsError) -> bool {
    is_outage(error)
        || matches!(error, HdfsError::DataTransferError(_) | HdfsError::OperationFailed(_))
        || matches!(exception(error), "NotReplicatedYetException" | "RecoveryInProgressException")
}
