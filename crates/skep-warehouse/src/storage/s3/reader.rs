//! Reading an object by ranges.
//!
//! A columnar file is read as many streams that take turns. Each has a window, which grows as it is read to its end.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, StatusCode};
use skep_error::{Context, Error, Result};
use tokio::task::JoinHandle;

use super::client::{Client, Request};
use super::{key, xml};
use crate::Location;
use crate::storage::runtime::{handle, wait};

/// So much takes far less time to move than a request takes to be answered.
const FIRST_WINDOW: u64 = 256 << 10;
const GROWTH: u64 = 4;
const LARGEST_WINDOW: u64 = 8 << 20;
const MAX_HELD_BYTES: usize = 48 << 20;

pub(super) struct ObjectReader {
    client: Arc<Client>,
    location: Location,
    bytes: u64,
    /// Every range must be of the version that was opened.
    etag: Option<String>,
    position: u64,
    /// The last used comes first.
    windows: VecDeque<Window>,
    /// Where the range that is being fetched ahead starts.
    ahead: Option<(u64, JoinHandle<Result<Window>>)>,
}

struct Window {
    start: u64,
    contents: Bytes,
}

impl Window {
    fn end(&self) -> u64 {
        self.start + self.contents.len() as u64
    }
}

impl ObjectReader {
    /// One request finds the object, and reads all of a small one.
    pub(super) fn open(client: &Arc<Client>, location: &Location) -> Result<Self> {
        let (bytes, etag, contents) = match wait(client.ask(&range(location, 0, FIRST_WINDOW)))? {
            Err(refusal) if refusal.status == StatusCode::RANGE_NOT_SATISFIABLE => (0, None, Bytes::new()),
            answer => {
                let response = answer?;
                let bytes = match response.status {
                    StatusCode::PARTIAL_CONTENT => {
                        let total = response.header("content-range").and_then(|it| it.rsplit('/').next()?.parse().ok());
                        total.ok_or_else(|| xml::lacks("Content-Range"))?
                    }
                    _ => response.body.len() as u64,
                };
                (bytes, response.header("etag").map(str::to_owned), response.body)
            }
        };
        let (client, location) = (Arc::clone(client), location.clone());
        let windows = VecDeque::from([Window { start: 0, contents }]);
        Ok(Self { client, location, bytes, etag, position: 0, windows, ahead: None })
    }

    fn fetch(&self, start: u64, length: u64) -> impl Future<Output = Result<Window>> + use<> {
        let (client, length) = (Arc::clone(&self.client), length.min(self.bytes - start));
        let mut request = range(&self.location, start, length);
        if let Some(etag) = &self.etag {
            request = request.header("if-match", etag);
        }
        async move {
            match client.send_unless_gone(&request).await? {
                Some(response) if response.body.len() as u64 == length => Ok(Window { start, contents: response.body }),
                Some(_) => Err(Error::external("the store sent another range than was asked for")),
                None => Err(Error::not_found("it was replaced or removed while it was being read")),
            }
        }
    }

    /// Puts a window that holds the position first.
    fn load(&mut self, wanted: u64) -> Result<()> {
        let position = self.position;
        if let Some(index) = self.windows.iter().position(|window| (window.start..window.end()).contains(&position)) {
            self.windows.make_contiguous()[..=index].rotate_right(1);
            return Ok(());
        }
        let before = self.windows.iter().find(|window| window.end() == position);
        let grown = before.map_or(0, |window| window.contents.len() as u64 * GROWTH);
        let length = grown.max(wanted).clamp(FIRST_WINDOW, LARGEST_WINDOW);
        let window = match self.ahead.take_if(|(start, _)| *start == position) {
            Some((_, task)) => wait(async { task.await.map_err(Error::internal)? })?,
            // Footers are read from the end backwards.
            None => wait(self.fetch(position.min(self.bytes.saturating_sub(FIRST_WINDOW)), length))?,
        };
        if grown >= LARGEST_WINDOW && window.end() < self.bytes && self.ahead.is_none() {
            self.ahead = Some((window.end(), handle()?.spawn(self.fetch(window.end(), LARGEST_WINDOW))));
        }
        // A stream may step back a little, so it keeps one window behind the one that it reads.
        let behind = self.windows.iter().find(|window| window.end() == position).map(|window| window.start);
        self.windows.retain(|window| Some(window.end()) != behind);
        self.windows.push_front(window);
        while self.windows.iter().map(|window| window.contents.len()).sum::<usize>() > MAX_HELD_BYTES {
            self.windows.pop_back();
        }
        Ok(())
    }
}

fn range(location: &Location, start: u64, length: u64) -> Request {
    let range = format!("bytes={start}-{}", start + length - 1);
    Request::new(Method::GET, key(location)).header("range", range).moving(length)
}

impl Read for ObjectReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || self.position >= self.bytes {
            return Ok(0);
        }
        self.load(buffer.len() as u64)
            .context(|| format!("cannot read {}", self.location))
            .map_err(io::Error::other)?;
        let window = &self.windows[0];
        let count = (&window.contents[(self.position - window.start) as usize..]).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for ObjectReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.bytes.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        self.ahead.iter().for_each(|(_, task)| task.abort());
    }
}
