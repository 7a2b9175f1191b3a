//! Signed requests, with retries.
//!
//! `object_store` gives the connections, the signatures and the providers of credentials. Its own calls are not used:
//! its paths cannot name a folder's marker or a key with a control character, and it cannot copy a part of an upload.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector, HttpRequestBody, ReqwestConnector};
use object_store::{ClientOptions, StaticCredentialProvider};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use skep_config::{Bucket, BucketCredentials};
use skep_error::{Error, Result};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::refusal::{Refusal, root_cause};

/// The most requests that are under way at once.
pub(super) const PARALLEL: usize = 64;
const ATTEMPTS: u32 = 7;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// No request is tried again after this long.
const PATIENCE: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A request may take this long, and a second more for each `SLOWEST_RATE` bytes that it moves.
const TIMEOUT: Duration = Duration::from_secs(30);
const SLOWEST_RATE: u64 = 64 << 10;

const IN_VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_KEY: &AsciiSet = &IN_VALUE.remove(b'/');

pub(super) struct Client {
    pub(super) bucket: Bucket,
    http: HttpClient,
    credentials: Option<AwsCredentialProvider>,
    /// The store corrects this if the settings name none.
    region: Mutex<String>,
    slots: Semaphore,
}

#[derive(Clone)]
pub(super) struct Request {
    method: Method,
    key: String,
    query: Vec<String>,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
    bytes_moved: u64,
}

impl Request {
    pub(super) fn new(method: Method, key: &str) -> Self {
        Self { method, key: key.to_owned(), query: Vec::new(), headers: Vec::new(), body: Bytes::new(), bytes_moved: 0 }
    }

    pub(super) fn query(mut self, name: &str, value: &str) -> Self {
        self.query.push(format!("{name}={}", utf8_percent_encode(value, IN_VALUE)));
        self
    }

    pub(super) fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub(super) fn body(self, body: impl Into<Bytes>) -> Self {
        let body = body.into();
        Self { bytes_moved: body.len() as u64, body, ..self }
    }

    /// Allows time for a download or a copy of this size.
    pub(super) fn moving(self, bytes_moved: u64) -> Self {
        Self { bytes_moved, ..self }
    }
}

pub(super) struct Response {
    pub(super) status: StatusCode,
    headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Response {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// What the store said. Not reaching it is an error around this.
pub(super) type Answer = Result<Response, Refusal>;

impl Client {
    pub(super) fn new(bucket: Bucket) -> Result<Self> {
        let failed = |error: object_store::Error| Error::external(root_cause(&error));
        let credentials: Option<AwsCredentialProvider> = match &bucket.credentials {
            BucketCredentials::Anonymous => None,
            BucketCredentials::Keys { id, secret, token } => {
                Some(Arc::new(StaticCredentialProvider::new(AwsCredential {
                    key_id: id.expose().to_owned(),
                    secret_key: secret.expose().to_owned(),
                    token: token.as_ref().map(|token| token.expose().to_owned()),
                })))
            }
            BucketCredentials::Instance => {
                let store = AmazonS3Builder::from_env().with_bucket_name(&bucket.name).build().map_err(failed)?;
                Some(Arc::clone(store.credentials()))
            }
        };
        let options =
            ClientOptions::new().with_allow_http(true).with_timeout_disabled().with_connect_timeout(CONNECT_TIMEOUT);
        Ok(Self {
            http: ReqwestConnector::default().connect(&options).map_err(failed)?,
            credentials,
            region: Mutex::new(bucket.region.clone().unwrap_or_else(|| "us-east-1".to_owned())),
            slots: Semaphore::new(PARALLEL),
            bucket,
        })
    }

    /// The value of `x-amz-copy-source`.
    pub(super) fn copy_source(&self, key: &str) -> String {
        format!("/{}/{}", self.bucket.name, utf8_percent_encode(key, IN_KEY))
    }

    pub(super) async fn send(&self, request: &Request) -> Result<Response> {
        Ok(self.ask(request).await??)
    }

    /// `None` if the object or the upload is not there, or is not the one that the request's condition names.
    pub(super) async fn send_unless_gone(&self, request: &Request) -> Result<Option<Response>> {
        match self.ask(request).await? {
            Err(refusal) if refusal.is_gone() => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }

    pub(super) async fn ask(&self, request: &Request) -> Result<Answer> {
        // A URL would resolve these, and so name another object.
        if request.key.split('/').any(|name| name == "." || name == "..") {
            return Err(Error::unsupported(format!("the key {} has `.` or `..` as a name", request.key)));
        }
        let _slot = self.slots.acquire().await.map_err(Error::internal)?;
        let (start, mut attempt) = (Instant::now(), 1);
        loop {
            let outcome = self.attempt(request).await?;
            let may_pass = match &outcome {
                Ok(Ok(_)) => false,
                Ok(Err(refusal)) => refusal.may_pass() || self.follow_region(refusal),
                Err(_) => true,
            };
            if !may_pass || attempt == ATTEMPTS || start.elapsed() > PATIENCE {
                return outcome.map_err(|cause| {
                    Error::passing(format!("no answer from {}: {cause}", self.bucket.url(&self.region.lock())))
                        .hint("check the endpoint, and whether it takes http:// or https://; `skep doctor` shows it")
                });
            }
            sleep((FIRST_PAUSE * 2_u32.pow(attempt - 1)).mul_f64(0.5 + fastrand::f64())).await;
            attempt += 1;
        }
    }

    fn follow_region(&self, refusal: &Refusal) -> bool {
        let is_plain = |region: &&str| region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let named = refusal.other_region().filter(is_plain).filter(|_| self.bucket.region.is_none());
        named.map(|region| *self.region.lock() = region.to_owned()).is_some()
    }

    /// The inner error says why no answer came.
    async fn attempt(&self, request: &Request) -> Result<Result<Answer, String>> {
        let region = self.region.lock().clone();
        let mut url = format!("{}{}", self.bucket.url(&region), utf8_percent_encode(&request.key, IN_KEY));
        if !request.query.is_empty() {
            url = format!("{url}?{}", request.query.join("&"));
        }
        let mut builder = http::Request::builder().method(&request.method).uri(url);
        for (name, value) in &request.headers {
            builder = builder.header(*name, value);
        }
        if matches!(request.method, Method::PUT | Method::POST) {
            builder = builder.header("content-length", request.body.len());
        }
        let mut signed = builder.body(HttpRequestBody::from(request.body.clone())).map_err(Error::invalid)?;
        if let Some(provider) = &self.credentials {
            let failed = |cause| Error::external(cause).context("cannot get the credentials of this machine's role");
            let credential = timeout(TIMEOUT, provider.get_credential()).await;
            let credential = credential.map_err(|_| failed("no answer".to_owned()))?;
            let credential = credential.map_err(|error| failed(root_cause(&error)))?;
            AwsAuthorizer::new(&credential, "s3", &region).authorize(&mut signed, None);
        }
        let exchange = async {
            let (head, body) = self.http.execute(signed).await?.into_parts();
            body.bytes().await.map(|body| Response { status: head.status, headers: head.headers, body })
        };
        let limit = TIMEOUT + Duration::from_secs(request.bytes_moved / SLOWEST_RATE);
        Ok(match timeout(limit, exchange).await {
            Err(_) => Err(format!("nothing came in {} seconds", limit.as_secs())),
            Ok(Err(error)) => Err(root_cause(&error)),
            Ok(Ok(response)) => {
                Ok(Refusal::find(&response, request.method != Method::GET, &region).map_or(Ok(response), Err))
            }
        })
    }
}
