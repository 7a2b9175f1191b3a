//! How to reach a bucket, from config.toml, Hadoop's files, the environment and the AWS profiles.

mod profiles;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Deserialize;
use skep_error::{Context, Error, Result};
use url::{Host, Url};

use self::sources::{Given, Setting, Sources};
use crate::variables::{Environment, from_process};
use crate::{Config, Secret};

/// `[s3]`, and each `[s3.buckets.NAME]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct S3Settings {
    endpoint: Option<Secret>,
    region: Option<Secret>,
    path_style: Option<bool>,
    access_key_id: Option<Secret>,
    secret_access_key: Option<Secret>,
    session_token: Option<Secret>,
    /// `instance` or `anonymous`, in place of keys.
    credentials: Option<Secret>,
    profile: Option<String>,
    encryption: Option<Secret>,
    kms_key: Option<Secret>,
    buckets: BTreeMap<String, S3Settings>,
}

impl S3Settings {
    /// The buckets that have settings of their own.
    pub fn bucket_names(&self) -> impl Iterator<Item = &str> {
        self.buckets.keys().map(String::as_str)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BucketCredentials {
    Keys {
        id: Secret,
        secret: Secret,
        token: Option<Secret>,
    },
    /// The role of the machine or container, from the cloud's metadata service.
    Instance,
    Anonymous,
}

/// The settings in force for one bucket.
#[derive(Debug, Clone)]
pub struct Bucket {
    pub name: String,
    /// `None` is AWS itself.
    endpoint: Option<Url>,
    /// `None` if nothing names it.
    pub region: Option<String>,
    path_style: bool,
    pub is_oss: bool,
    pub credentials: BucketCredentials,
    /// The algorithm of server-side encryption as S3 names it, and a KMS key.
    pub encryption: Option<(&'static str, Option<Secret>)>,
    /// Each setting that was given: its name, a value that is safe to show, and where it came from.
    pub origins: Vec<(&'static str, String, String)>,
}

impl Bucket {
    /// The address to which keys are appended. It ends in `/`.
    pub fn url(&self, region: &str) -> String {
        let endpoint = match &self.endpoint {
            Some(endpoint) => endpoint.as_str().trim_end_matches('/').to_owned(),
            None if region.starts_with("cn-") => format!("https://s3.{region}.amazonaws.com.cn"),
            None => format!("https://s3.{region}.amazonaws.com"),
        };
        match self.path_style {
            true => format!("{endpoint}/{}/", self.name),
            false => endpoint.replacen("://", &format!("://{}.", self.name), 1) + "/",
        }
    }
}

impl Config {
    /// The settings for an address such as `s3a://bucket`. Nothing is contacted.
    pub fn bucket(&self, address: &str) -> Result<Bucket> {
        resolve(self, address, &from_process).context(|| format!("cannot use {address}"))
    }
}

fn resolve(config: &Config, address: &str, variable: Environment) -> Result<Bucket> {
    let (scheme, host) = address.trim_end_matches('/').split_once("://").unwrap_or(("s3", address));
    let is_oss = scheme == "oss";
    // Alibaba's own tools also write oss://bucket.endpoint/path.
    let split = host.split_once('.').filter(|(_, endpoint)| is_oss && endpoint.ends_with(".aliyuncs.com"));
    let name = split.map_or(host, |(name, _)| name);
    if !is_plain(name) {
        return Err(Error::invalid(format!("`{name}` is not the name of a bucket")));
    }
    let sources = Sources::gather(config, name, is_oss, split.map(|(_, endpoint)| endpoint), variable)?;
    let mut origins = Vec::new();
    let mut take = |label, setting| {
        sources.first(setting).inspect(|given| origins.push((label, given.text().to_owned(), given.origin.clone())))
    };

    let is_plain_http = take("tls", Setting::Tls).map(Given::as_flag).transpose()? == Some(false);
    let given_endpoint = take("endpoint", Setting::Endpoint);
    let endpoint = given_endpoint.map(|given| parse_endpoint(given, is_plain_http)).transpose()?;
    let domain = endpoint.as_ref().and_then(Url::domain).unwrap_or_default();
    let is_oss = is_oss || domain.ends_with(".aliyuncs.com");
    let region = match (region_in(domain), take("region", Setting::Region)) {
        (None, Some(given)) if !is_plain(given.text()) => return Err(given.invalid("a region")),
        (named, given) => named.or(given.map(Given::text)).map(str::to_owned),
    };
    let is_numeric = endpoint.as_ref().is_some_and(|url| !matches!(url.host(), Some(Host::Domain(_))));
    let path_style = match take("path_style", Setting::PathStyle).map(Given::as_flag).transpose()? {
        _ if is_numeric || domain == "localhost" => true,
        _ if is_oss => false,
        Some(chosen) => chosen,
        // A certificate's wildcard covers no name with a dot in it.
        None if endpoint.is_none() || domain.contains(".amazonaws.com") => name.contains(['.', '_']),
        None => given_endpoint.is_some_and(|given| !given.origin.starts_with("fs.")),
    };
    let encryption = match take("encryption", Setting::Encryption) {
        None => None,
        Some(given) => Some(match given.text().to_uppercase().as_str() {
            "AES256" | "SSE-S3" => ("AES256", None),
            "SSE-KMS" | "AWS:KMS" => ("aws:kms", sources.first(Setting::KmsKey).map(|key| key.value.clone())),
            _ => return Err(given.invalid("AES256 or SSE-KMS, the kinds of encryption that skep supports")),
        }),
    };
    let endpoint = match (endpoint, &region) {
        (None, Some(region)) if is_oss => {
            Url::parse(&format!("https://oss-{}.aliyuncs.com", region.trim_start_matches("oss-"))).ok()
        }
        (None, None) if is_oss => {
            return Err(Error::invalid("no endpoint is set for OSS")
                .hint("set OSS_ENDPOINT, fs.oss.endpoint in core-site.xml, or endpoint under [s3] in config.toml"));
        }
        (endpoint, _) => endpoint,
    };
    let (credentials, origin) = sources.credentials()?.ok_or_else(|| no_credentials(scheme == "oss"))?;
    let kind = match &credentials {
        BucketCredentials::Keys { token: None, .. } => "an access key",
        BucketCredentials::Keys { .. } => "an access key and a session token",
        BucketCredentials::Instance => "the machine's role",
        BucketCredentials::Anonymous => "none",
    };
    origins.push(("credentials", kind.to_owned(), origin));
    Ok(Bucket { name: name.to_owned(), endpoint, region, path_style, is_oss, credentials, encryption, origins })
}

/// Whether a text can stand in a host name.
fn is_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "-._".contains(character))
}

fn parse_endpoint(given: &Given, is_plain_http: bool) -> Result<Url> {
    let scheme = match given.text().contains("://") {
        true => "",
        false if is_plain_http => "http://",
        false => "https://",
    };
    let is_bare = |url: &Url| !given.text().contains('@') && url.query().is_none() && url.fragment().is_none();
    let url = Url::parse(&format!("{scheme}{}", given.text())).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https") && is_bare(url))
        .ok_or_else(|| given.invalid("an address like https://host:port, with no login"))
}

/// The region in the name of one of Amazon's or Alibaba's endpoints.
fn region_in(domain: &str) -> Option<&str> {
    if let Some(start) = domain.strip_suffix(".aliyuncs.com") {
        return Some(start.rsplit('.').next()?.strip_prefix("oss-")?.trim_end_matches("-internal"));
    }
    let start = domain.trim_end_matches(".cn").strip_suffix(".amazonaws.com")?.trim_end_matches(".vpce");
    Some(start.rsplit('.').next()?.trim_start_matches("s3-")).filter(|region| region.matches('-').count() >= 2)
}

fn no_credentials(is_oss: bool) -> Error {
    let error = Error::invalid("no credentials are set");
    let error = match is_oss {
        true => error
            .hint("set OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET")
            .hint("or fs.oss.accessKeyId and fs.oss.accessKeySecret in core-site.xml"),
        false => error
            .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in ~/.aws/credentials")
            .hint("or fs.s3a.access.key and fs.s3a.secret.key in core-site.xml"),
    };
    error.hint(
        "or, under [s3] in config.toml: access_key_id and secret_access_key; credentials = \"instance\" for the role \
         of an AWS machine; or credentials = \"anonymous\" for a public bucket",
    )
}
