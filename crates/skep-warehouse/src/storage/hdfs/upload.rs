//! Writes one file durably, and takes it up again after a server is lost.
//!
//! The client mends a pipeline that breaks in mid-block. It gives up if a new block is placed on a DataNode that has
//! just died, or if a NameNode's answer is lost. So the bytes that may not have arrived are kept, and sent again.

use std::collections::VecDeque;
use std::io;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::FutureExt;
use hdfs_native::file::FileWriter;
use hdfs_native::{HdfsError, WriteOptions};
use skep_error::Result;
use uuid::Uuid;

use super::errors::{exception, explain, explain_transfer, is_outage};
use super::service::Service;

/// More than the 200 packets of 64 KiB that the client may have in flight.
const KEPT_BYTES: usize = 16 << 20;
/// The least block size that a NameNode allows by default.
const MIN_BLOCK_BYTES: usize = 1 << 20;
/// Longer than the minute for which the client waits on a silent DataNode. Some of its other waits have no end.
const STEP_LIMIT: Duration = Duration::from_secs(100);
/// A sync hangs if its pipeline breaks. It gets this long, and more for each byte, and twice as long the next time.
const SYNC_LIMIT: Duration = Duration::from_secs(3);
const SYNCED_BYTES_PER_SECOND: f64 = 8e6;
/// How long the DataNodes get to report a file's last block.
const MIN_HEAD_START: Duration = Duration::from_millis(5);
const MAX_HEAD_START: Duration = Duration::from_millis(50);
/// After pipelines have kept failing, new files start with a shorter one for this long.
const CAUTION: Duration = Duration::from_secs(120);
const FEW_COPIES: u32 = 2;
/// Each new block may be placed on the dead DataNode again, so such files also get large blocks.
const LARGE_BLOCK_BYTES: u64 = 256 << 20;
/// How long one chunk is tried for, and how often.
const PATIENCE: Duration = Duration::from_secs(90);
const MAX_ATTEMPTS: u32 = 30;
const PAUSE: Duration = Duration::from_millis(100);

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
    slow_syncs: u32,
    /// The replication to go back to, after writing with less.
    full_replication: Option<u32>,
}

impl Upload {
    pub(super) fn create(service: &Arc<Service>, path: &str) -> Result<Self> {
        // skep's own files have random names, so one that is there after a lost answer is that of the first attempt.
        let is_own =
            path.rsplit('/').next().is_some_and(|name| name.split('.').any(|part| Uuid::try_parse(part).is_ok()));
        let lately = service.broken_pipelines.lock().filter(|(when, _)| when.elapsed() < CAUTION);
        let full_replication = lately.map(|(_, copies)| copies);
        let create = |is_in_doubt| {
            let overwrite = is_in_doubt && is_own;
            service.client.create(path, WriteOptions { overwrite, ..options(full_replication.is_some()) })
        };
        Ok(Self {
            writer: service.wait(service.call(create))?,
            service: Arc::clone(service),
            path: path.to_owned(),
            kept: VecDeque::new(),
            kept_from: 0,
            length: 0,
            sent: 0,
            synced: 0,
            block_bytes: None,
            slow_syncs: 0,
            full_replication,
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
            let began = Instant::now();
            self.sync().await?;
            let head_start = (began.elapsed() / 2).clamp(MIN_HEAD_START, MAX_HEAD_START);
            // The first poll ends the block, and the next asks the NameNode to close the file. If no DataNode has
            // reported the block by then, the client sleeps for half a second. The sync shows how busy they are.
            let mut close = pin!(self.writer.close());
            if let Poll::Ready(closed) = futures::poll!(&mut close) {
                return closed;
            }
            // Until the block's end is acknowledged.
            futures::pending!();
            tokio::time::sleep(head_start).await;
            close.await?;
        }
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), HdfsError> {
        let bytes = self.sent - std::mem::replace(&mut self.synced, self.sent);
        if bytes == 0 {
            return Ok(());
        }
        if self.full_replication.is_some() {
            // A pipeline that is seen to be broken before the sync starts fails at once.
            tokio::time::sleep(PAUSE).await;
        }
        let limit = SYNC_LIMIT + Duration::from_secs_f64(bytes as f64 / SYNCED_BYTES_PER_SECOND);
        let Ok(synced) = tokio::time::timeout(limit * (1 << self.slow_syncs.min(5)), self.writer.hsync()).await else {
            self.slow_syncs += 1;
            return Err(HdfsError::DataTransferError("the DataNodes did not confirm a block".to_owned()));
        };
        match synced {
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
        let fewer = status.replication.filter(|&copies| copies > FEW_COPIES && (failures > 1 || self.slow_syncs > 0));
        self.full_replication = self.full_replication.or(fewer);
        if let Some(copies) = self.full_replication {
            *service.broken_pipelines.lock() = Some((Instant::now(), copies));
        }
        if self.kept_from == 0 {
            let again = WriteOptions { overwrite: true, ..options(self.full_replication.is_some()) };
            self.writer = service.call(|_| service.client.create(path, &again)).await?;
            (self.sent, self.synced, self.block_bytes) = (0, 0, None);
            return Ok(());
        }
        // Each request starts the recovery anew in Hadoop 2, so later ones must be further apart than a heartbeat.
        let mut pause = Duration::from_millis(1500);
        while !service.call(|_| service.client.recover_lease(path)).await? {
            tokio::time::sleep(std::mem::replace(&mut pause, Duration::from_secs(4))).await;
        }
        let stored = service.call(|_| service.client.get_file_info(path)).await?.length;
        if !(self.kept_from..=self.length).contains(&stored) {
            let lost = format!("the DataNodes kept {stored} of the {} bytes that were sent", self.sent);
            return Err(HdfsError::InternalError(lost));
        }
        if fewer.is_some() {
            service.call(|_| service.client.set_replication(path, FEW_COPIES)).await?;
        }
        self.writer = service.call(|_| service.client.append(path)).await?;
        (self.sent, self.synced) = (stored, stored);
        Ok(())
    }
}

fn options(is_cautious: bool) -> WriteOptions {
    let options = WriteOptions::default().create_parent(false);
    if is_cautious { options.replication(FEW_COPIES).block_size(LARGE_BLOCK_BYTES) } else { options }
}

fn may_pass(error: &HdfsError) -> bool {
    // That is how `Service::call` gives up.
    let has_waited = matches!(error, HdfsError::IOError(error) if error.kind() == io::ErrorKind::Other);
    (is_outage(error) && !has_waited)
        || matches!(error, HdfsError::DataTransferError(_) | HdfsError::OperationFailed(_))
        || matches!(exception(error), "NotReplicatedYetException" | "RecoveryInProgressException")
}
