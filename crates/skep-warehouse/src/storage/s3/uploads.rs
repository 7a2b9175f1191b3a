//! Multipart uploads, and copies inside a bucket. An upload is invisible until it is completed, which can happen once.

use bytes::Bytes;
use futures::future::try_join_all;
use http::Method;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use super::client::{Client, Request, Response};
use super::objects::{Object, WRITER};
use super::xml;
use crate::stamps::new_id;

pub(super) const MAX_PARTS: u64 = 10_000;
/// Larger objects are copied in parts, side by side.
const COPY_PART_BYTES: u64 = 128 << 20;

/// This is stored, in plans.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Upload {
    pub(super) key: String,
    id: String,
}

impl Upload {
    fn request(&self, method: Method) -> Request {
        Request::new(method, &self.key).query("uploadId", &self.id)
    }

    fn part(&self, number: u64) -> Request {
        self.request(Method::PUT).query("partNumber", &number.to_string())
    }

    pub(super) fn lost(&self) -> Error {
        Error::external(format!(
            "the upload to {} was aborted, or another program changed its source or target",
            self.key
        ))
    }
}

impl Client {
    pub(super) async fn start_upload(&self, key: &str, writer: &str) -> Result<Upload> {
        let response = self.send(&self.creation(Method::POST, key).query("uploads", "").header(WRITER, writer)).await?;
        let document = xml::parse(&response.body, "InitiateMultipartUploadResult")?;
        Ok(Upload { key: key.to_owned(), id: xml::required(document.root_element(), "UploadId")?.to_owned() })
    }

    /// The part's ETag, or `None` if the upload has ended. Parts count from 1.
    pub(super) async fn put_part(&self, upload: &Upload, number: u64, contents: Bytes) -> Result<Option<String>> {
        let response = self.send_unless_gone(&upload.part(number).body(contents)).await?;
        response.map(|it| it.header("etag").map(str::to_owned).ok_or_else(|| xml::lacks("ETag"))).transpose()
    }

    /// The parts' ETags, or `None` if the upload has ended or the source is no longer that object.
    pub(super) async fn copy_parts(&self, source: &Object, upload: &Upload) -> Result<Option<Vec<String>>> {
        if source.bytes == 0 {
            return Ok(self.put_part(upload, 1, Bytes::new()).await?.map(|etag| vec![etag]));
        }
        let size = COPY_PART_BYTES.max(source.bytes.div_ceil(MAX_PARTS));
        let parts = (0..source.bytes.div_ceil(size)).map(|index| async move {
            let mut request = upload.part(index + 1).moving(size.min(source.bytes) / 16);
            if source.bytes > size {
                let last = source.bytes.min((index + 1) * size) - 1;
                request = request.header("x-amz-copy-source-range", format!("bytes={}-{last}", index * size));
            }
            let Some(response) = self.send_copy(request, source).await? else { return Ok(None) };
            let document = xml::parse(&response.body, "CopyPartResult")?;
            Ok::<_, Error>(Some(xml::required(document.root_element(), "ETag")?.to_owned()))
        });
        Ok(try_join_all(parts).await?.into_iter().collect())
    }

    /// `None` if the upload has ended or the source is no longer that object.
    async fn send_copy(&self, request: Request, source: &Object) -> Result<Option<Response>> {
        let request = request.header("x-amz-copy-source", self.copy_source(&source.key));
        let conditional = request.clone().header("x-amz-copy-source-if-match", &source.etag);
        if let Some(response) = self.send_unless_gone(&conditional).await? {
            return Ok(Some(response));
        }
        // SeaweedFS fails that condition for an object that was uploaded in parts. To believe it would leave old rows.
        if !self.is_unchanged(source).await? {
            return Ok(None);
        }
        let response = self.send_unless_gone(&request).await?;
        Ok(if self.is_unchanged(source).await? { response } else { None })
    }

    /// Returns whether the object is the one that `writer` started. It replaces only `over`, if the store can see to that.
    pub(super) async fn complete(
        &self,
        upload: &Upload,
        etags: &[String],
        writer: &str,
        over: Option<&Object>,
    ) -> Result<bool> {
        let part = |(index, etag): (usize, &String)| {
            format!("<Part><PartNumber>{}</PartNumber>{}</Part>", index + 1, xml::element("ETag", etag))
        };
        let parts: String = etags.iter().enumerate().map(part).collect();
        let request = || {
            let body = format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>");
            upload.request(Method::POST).body(body).moving(etags.len() as u64 * (64 << 10))
        };
        let answer = match self.ask(&self.only_over(over, request())).await? {
            Err(refusal) if refusal.is_not_implemented() => self.ask(&request()).await?,
            answer => answer,
        };
        match answer {
            Err(refusal) if refusal.is_gone() || refusal.is_taken() => {
                Ok(self.head(&upload.key).await?.is_some_and(|(_, found)| found.as_deref() == Some(writer)))
            }
            answer => xml::parse(&answer?.body, "CompleteMultipartUploadResult").map(|_| true),
        }
    }

    /// A failure leaves parts that nothing can see, so it is not worth reporting.
    pub(super) async fn abort(&self, upload: &Upload) {
        let _ = self.ask(&upload.request(Method::DELETE)).await;
    }

    /// Aborts what a killed process was uploading into a folder.
    pub(super) async fn abort_all(&self, prefix: &str) -> Result<()> {
        let mut first_before = None;
        loop {
            let response =
                self.send(&Request::new(Method::GET, "").query("uploads", "").query("prefix", prefix)).await?;
            let document = xml::parse(&response.body, "ListMultipartUploadsResult")?;
            let (root, mut uploads) = (document.root_element(), Vec::new());
            for node in xml::children(root, "Upload") {
                let (key, id) = (xml::required(node, "Key")?, xml::required(node, "UploadId")?);
                uploads.extend(key.starts_with(prefix).then(|| Upload { key: key.to_owned(), id: id.to_owned() }));
            }
            futures::future::join_all(uploads.iter().map(|upload| self.abort(upload))).await;
            let first = uploads.first().map(|upload| upload.id.clone());
            if xml::text(root, "IsTruncated") != Some("true") || first == first_before {
                return Ok(());
            }
            first_before = first;
        }
    }

    /// Copies an object of any size, and returns false if the source is no longer that object.
    pub(super) async fn copy(&self, source: &Object, key: &str) -> Result<bool> {
        if source.is_marker() {
            return self.put_marker(key).await.map(|()| true);
        } else if source.bytes <= COPY_PART_BYTES {
            let response = self.send_copy(self.creation(Method::PUT, key).moving(source.bytes / 16), source).await?;
            return response.map_or(Ok(false), |it| xml::parse(&it.body, "CopyObjectResult").map(|_| true));
        }
        let writer = new_id();
        let earlier = self.head(key).await?.map(|(object, _)| object);
        let upload = self.start_upload(key, &writer).await?;
        let copied = match self.copy_parts(source, &upload).await {
            Ok(Some(etags)) => match self.complete(&upload, &etags, &writer, earlier.as_ref()).await {
                Ok(false) => Err(upload.lost()),
                completed => completed,
            },
            failed => failed.map(|_| false),
        };
        if !matches!(copied, Ok(true)) {
            self.abort(&upload).await;
        }
        copied
    }
}
