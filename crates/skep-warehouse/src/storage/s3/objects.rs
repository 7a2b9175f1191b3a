//! The calls on whole objects.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use chrono::DateTime;
use futures::future::try_join_all;
use http::Method;
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use super::client::{Client, Request};
use super::xml;
use crate::stamps::new_id;

/// The most keys in one listing or one deletion.
const PAGE: usize = 1000;
/// Marks an object, so that a write whose answer was lost can tell whether it happened.
pub(super) const WRITER: &str = "x-amz-meta-skep-writer";

/// One version of an object. This is stored, in plans.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Object {
    pub(super) key: String,
    pub(super) bytes: u64,
    pub(super) etag: String,
    /// In seconds, which is all that a HEAD gives.
    modified: u64,
}

impl Object {
    pub(super) fn marker(key: &str) -> Self {
        Self { key: key.to_owned(), bytes: 0, etag: String::new(), modified: 0 }
    }

    pub(super) fn modified(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.modified)
    }

    pub(super) fn is_marker(&self) -> bool {
        self.key.ends_with('/')
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.etag.eq_ignore_ascii_case(&other.etag) && (self.bytes, self.modified) == (other.bytes, other.modified)
    }
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) objects: Vec<Object>,
    /// Each ends in `/`.
    pub(super) folders: Vec<String>,
}

impl Listing {
    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.objects.iter().map(|object| &object.key).chain(&self.folders)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// Enough to tell whether a folder holds more than its marker.
    Glance,
    Children,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Put {
    Written,
    Taken,
    /// The store says that it takes no condition.
    NotImplemented,
}

impl Client {
    /// An object, and its [`WRITER`].
    pub(super) async fn head(&self, key: &str) -> Result<Option<(Object, Option<String>)>> {
        let Some(response) = self.send_unless_gone(&Request::new(Method::HEAD, key)).await? else { return Ok(None) };
        let bytes = response.header("content-length").and_then(|length| length.parse().ok());
        let object = Object {
            key: key.to_owned(),
            bytes: bytes.ok_or_else(|| xml::lacks("Content-Length"))?,
            etag: quoted(response.header("etag")),
            modified: seconds(response.header("last-modified")),
        };
        Ok(Some((object, response.header(WRITER).map(str::to_owned))))
    }

    pub(super) async fn is_unchanged(&self, object: &Object) -> Result<bool> {
        Ok(self.head(&object.key).await?.is_some_and(|(now, _)| now.is_same(object)))
    }

    pub(super) async fn list(&self, prefix: &str, depth: Depth) -> Result<Listing> {
        let (mut listing, mut token) = (Listing::default(), None::<String>);
        loop {
            let mut request = Request::new(Method::GET, "")
                .query("list-type", "2")
                .query("prefix", prefix)
                .query("encoding-type", "url")
                .query("max-keys", &if depth == Depth::Glance { 2 } else { PAGE }.to_string());
            if depth != Depth::All {
                request = request.query("delimiter", "/");
            }
            if let Some(token) = &token {
                request = request.query("continuation-token", token);
            }
            let next = read_page(&self.send(&request).await?.body, &mut listing)?;
            if next.is_none() || (depth == Depth::Glance && listing.keys().count() >= 2) {
                return Ok(listing);
            } else if next == token {
                return Err(Error::external("the store gives the same page of a listing again and again"));
            }
            token = next;
        }
    }

    /// A request that makes an object.
    pub(super) fn creation(&self, method: Method, key: &str) -> Request {
        let request = Request::new(method, key);
        let Some((algorithm, kms_key)) = &self.bucket.encryption else { return request };
        let request = request.header("x-amz-server-side-encryption", *algorithm);
        match kms_key {
            Some(id) => request.header("x-amz-server-side-encryption-aws-kms-key-id", id.expose()),
            None => request,
        }
    }

    pub(super) async fn put(&self, key: &str, contents: Bytes) -> Result<()> {
        self.send(&self.creation(Method::PUT, key).body(contents)).await.map(drop)
    }

    pub(super) async fn put_marker(&self, prefix: &str) -> Result<()> {
        if prefix.is_empty() {
            return Ok(());
        }
        self.send(&self.creation(Method::PUT, prefix).header("content-type", "application/x-directory")).await.map(drop)
    }

    /// Makes a write depend on what its key holds: nothing, or this object. OSS knows only the first.
    pub(super) fn only_over(&self, expected: Option<&Object>, request: Request) -> Request {
        match (expected, self.bucket.is_oss) {
            (None, false) => request.header("if-none-match", "*"),
            (None, true) => request.header("x-oss-forbid-overwrite", "true"),
            (Some(object), false) => request.header("if-match", &object.etag),
            (Some(_), true) => request,
        }
    }

    /// Asks the store not to overwrite. Some do so all the same.
    pub(super) async fn put_if_absent(&self, key: &str, contents: Bytes) -> Result<Put> {
        let writer = new_id();
        let request = self.only_over(None, self.creation(Method::PUT, key)).header(WRITER, &writer).body(contents);
        match self.ask(&request).await? {
            Err(refusal) if refusal.is_not_implemented() => Ok(Put::NotImplemented),
            // An attempt whose answer was lost may be what took the name.
            Err(refusal) if refusal.is_taken() => match self.head(key).await? {
                Some((_, Some(found))) if found == writer => Ok(Put::Written),
                _ => Ok(Put::Taken),
            },
            answer => Ok(answer.map(|_| Put::Written)?),
        }
    }

    pub(super) async fn delete(&self, key: &str) -> Result<()> {
        self.send_unless_gone(&Request::new(Method::DELETE, key)).await.map(drop)
    }

    /// Where the store can, it leaves an object that has changed since it was listed.
    pub(super) async fn delete_all(&self, objects: &[&Object]) -> Result<()> {
        // XML cannot hold most control characters.
        let (odd, plain): (Vec<&Object>, Vec<_>) = objects.iter().partition(|it| it.key.contains(char::is_control));
        let (mut markers, files): (Vec<&Object>, Vec<_>) = plain.into_iter().partition(|object| object.is_marker());
        try_join_all(files.chunks(PAGE).map(|page| self.delete_page(page))).await?;
        try_join_all(odd.iter().map(|object| self.delete(&object.key))).await?;
        // A store with real folders removes only empty ones.
        markers.sort_unstable_by(|a, b| b.key.cmp(&a.key));
        for page in markers.chunks(PAGE) {
            self.delete_page(page).await?;
        }
        Ok(())
    }

    async fn delete_page(&self, objects: &[&Object]) -> Result<()> {
        let request = |is_conditional: bool| {
            let mut body = "<Delete><Quiet>true</Quiet>".to_owned();
            for object in objects {
                let etag = (is_conditional && !object.is_marker()).then(|| xml::element("ETag", &object.etag));
                body += &format!("<Object>{}{}</Object>", xml::element("Key", &object.key), etag.unwrap_or_default());
            }
            body += "</Delete>";
            let digest = BASE64.encode(Md5::digest(&body));
            Request::new(Method::POST, "").query("delete", "").header("content-md5", digest).body(body)
        };
        let response = match self.ask(&request(!self.bucket.is_oss)).await? {
            Err(refusal) if refusal.is_not_implemented() || refusal.code == "MalformedXML" => {
                self.send(&request(false)).await?
            }
            answer => answer?,
        };
        if response.body.is_empty() {
            return Ok(());
        }
        let document = xml::parse(&response.body, "DeleteResult")?;
        for failure in xml::children(document.root_element(), "Error") {
            let (key, code) = (xml::required(failure, "Key")?, xml::text(failure, "Code").unwrap_or_default());
            if !["NoSuchKey", "PreconditionFailed"].contains(&code) {
                return Err(Error::external(format!("the store answered {code} when asked to delete {key}")));
            }
        }
        Ok(())
    }
}

/// Returns the token of the next page.
fn read_page(body: &[u8], listing: &mut Listing) -> Result<Option<String>> {
    let document = xml::parse(body, "ListBucketResult")?;
    let root = document.root_element();
    let decode = |key: &str| match xml::text(root, "EncodingType") {
        Some("url") => percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned(),
        _ => key.to_owned(),
    };
    for node in xml::children(root, "Contents") {
        listing.objects.push(Object {
            key: decode(xml::required(node, "Key")?),
            bytes: xml::required(node, "Size")?.parse().map_err(|_| xml::lacks("Size"))?,
            etag: quoted(xml::text(node, "ETag")),
            modified: seconds(xml::text(node, "LastModified")),
        });
    }
    for node in xml::children(root, "CommonPrefixes") {
        listing.folders.push(decode(xml::required(node, "Prefix")?));
    }
    let is_truncated = xml::text(root, "IsTruncated") == Some("true");
    is_truncated.then(|| xml::required(root, "NextContinuationToken").map(str::to_owned)).transpose()
}

fn quoted(etag: Option<&str>) -> String {
    format!("\"{}\"", etag.unwrap_or_default().trim_matches('"'))
}

fn seconds(time: Option<&str>) -> u64 {
    let parse = |time| DateTime::parse_from_rfc3339(time).or_else(|_| DateTime::parse_from_rfc2822(time)).ok();
    time.and_then(parse).and_then(|time| time.timestamp().try_into().ok()).unwrap_or_default()
}
