//! What a store's errors mean. Its own messages are seldom shown, since some quote the key and the token.

use http::StatusCode;
use skep_error::Error;

use super::client::Response;
use super::xml;

pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) code: String,
    /// The bucket's region, if the request was signed for another.
    other_region: Option<String>,
}

impl Refusal {
    /// A copy or a completion can fail after its status of 200 has been sent: `may_fail_late`.
    pub(super) fn find(response: &Response, may_fail_late: bool, region: &str) -> Option<Self> {
        if response.status.is_success() && !may_fail_late {
            return None;
        }
        let document = xml::parse(&response.body, "Error").ok();
        let field = |name| xml::text(document.as_ref()?.root_element(), name);
        let named = response.header("x-amz-bucket-region").or_else(|| field("Region"));
        (document.is_some() || !response.status.is_success()).then(|| Self {
            status: response.status,
            code: field("Code").unwrap_or_default().to_owned(),
            other_region: named
                .filter(|named| *named != region && matches!(response.status.as_u16(), 301 | 307 | 400))
                .map(str::to_owned),
        })
    }

    pub(super) fn may_pass(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504)
            || ["InternalError", "SlowDown", "RequestTimeout", "ConditionalRequestConflict", "OperationAborted"]
                .contains(&&*self.code)
    }

    pub(super) fn is_gone(&self) -> bool {
        (matches!(self.status.as_u16(), 404 | 412) && self.code != "NoSuchBucket")
            || ["NoSuchKey", "NoSuchUpload", "PreconditionFailed"].contains(&&*self.code)
    }

    pub(super) fn is_taken(&self) -> bool {
        self.status == StatusCode::PRECONDITION_FAILED || self.code == "FileAlreadyExists"
    }

    pub(super) fn is_not_implemented(&self) -> bool {
        self.status == StatusCode::NOT_IMPLEMENTED || self.code == "NotImplemented"
    }

    pub(super) fn other_region(&self) -> Option<&str> {
        self.other_region.as_deref()
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        const SEE_DOCTOR: &str = "`skep doctor` shows where the endpoint and the credentials come from";
        let may_pass = refusal.may_pass();
        let Refusal { status, code, other_region } = refusal;
        if let Some(region) = other_region {
            return Self::invalid(format!("the bucket is in the region {region}")).hint(format!(
                "under [s3] in config.toml, set region = \"{region}\", and that region's endpoint or none"
            ));
        }
        match (code.as_str(), status.as_u16()) {
            ("NoSuchBucket", _) => Self::external("the bucket does not exist")
                .hint("check its name and the endpoint, or create it: skep makes no buckets"),
            ("InvalidAccessKeyId", _) => Self::external("the store does not know the access key").hint(SEE_DOCTOR),
            ("SignatureDoesNotMatch", _) => Self::external("the secret key is wrong").hint(SEE_DOCTOR),
            ("ExpiredToken" | "InvalidToken" | "SecurityTokenExpired" | "InvalidSecurityToken", _) => {
                Self::external("the session token has expired or is wrong").hint("get a new one").hint(SEE_DOCTOR)
            }
            ("RequestTimeTooSkewed", _) => Self::external("this machine's clock is too far from the store's")
                .hint("set the clock, or turn on time synchronisation"),
            ("PermanentRedirect" | "AuthorizationHeaderMalformed", _) | (_, 301) => {
                Self::invalid("the bucket is in another region").hint("set its region or endpoint").hint(SEE_DOCTOR)
            }
            ("InvalidObjectState", _) => Self::external("the object is archived").hint("restore it first"),
            ("KeyTooLongError", _) => Self::invalid("the path is too long for the store"),
            ("AccessDenied", _) | ("", 403) => Self::external("access is denied")
                .hint("reading needs s3:ListBucket and s3:GetObject; writing also s3:PutObject and s3:DeleteObject")
                .hint(SEE_DOCTOR),
            ("NoSuchKey", _) | ("", 404) => Self::not_found("there is no such file"),
            _ => Self::external(format!("the store answered {status} {code}").trim_end()).passing_if(may_pass),
        }
    }
}

/// The libraries' outer messages only repeat the address.
pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
