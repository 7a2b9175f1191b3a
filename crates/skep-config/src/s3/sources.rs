//! The places that may give a bucket's settings, and what each calls them.

use std::collections::BTreeMap;

use skep_error::{Context, Error, Result};

use super::{BucketCredentials, S3Settings, profiles};
use crate::variables::{Environment, expand_text};
use crate::{Config, Secret};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    Endpoint,
    Region,
    PathStyle,
    Tls,
    KeyId,
    SecretKey,
    Token,
    Provider,
    Encryption,
    KmsKey,
}

use Setting::{Encryption, Endpoint, KeyId, KmsKey, PathStyle, Provider, Region, SecretKey, Tls, Token};

/// Of two names for one setting, the first counts.
type Names = &'static [(Setting, &'static str)];

const S3A: Names = &[
    (Endpoint, "endpoint"),
    (Region, "endpoint.region"),
    (PathStyle, "path.style.access"),
    (Tls, "connection.ssl.enabled"),
    (KeyId, "access.key"),
    (SecretKey, "secret.key"),
    (Token, "session.token"),
    (Provider, "aws.credentials.provider"),
    (Encryption, "encryption.algorithm"),
    (Encryption, "server-side-encryption-algorithm"),
    (KmsKey, "encryption.key"),
    (KmsKey, "server-side-encryption.key"),
];
const OLDER_S3: Names = &[(KeyId, "awsAccessKeyId"), (SecretKey, "awsSecretAccessKey")];
const OSS: Names = &[
    (Endpoint, "endpoint"),
    (Region, "region"),
    (Tls, "connection.secure.enabled"),
    (KeyId, "accessKeyId"),
    (SecretKey, "accessKeySecret"),
    (Token, "securityToken"),
];
const AWS_VARIABLES: Names = &[
    (Endpoint, "ENDPOINT_URL_S3"),
    (Endpoint, "ENDPOINT_URL"),
    (Endpoint, "ENDPOINT"),
    (Region, "REGION"),
    (Region, "DEFAULT_REGION"),
    (KeyId, "ACCESS_KEY_ID"),
    (SecretKey, "SECRET_ACCESS_KEY"),
    (Token, "SESSION_TOKEN"),
];
const OSS_VARIABLES: Names = &[
    (Endpoint, "ENDPOINT"),
    (Region, "REGION"),
    (KeyId, "ACCESS_KEY_ID"),
    (SecretKey, "ACCESS_KEY_SECRET"),
    (Token, "SESSION_TOKEN"),
];
const PROFILE: Names = &[
    (Endpoint, "s3.endpoint_url"),
    (Endpoint, "endpoint_url"),
    (Region, "region"),
    (PathStyle, "s3.addressing_style"),
    (KeyId, "aws_access_key_id"),
    (SecretKey, "aws_secret_access_key"),
    (Token, "aws_session_token"),
];

pub(super) struct Given {
    pub(super) value: Secret,
    pub(super) origin: String,
}

impl Given {
    pub(super) fn text(&self) -> &str {
        self.value.expose()
    }

    pub(super) fn as_flag(&self) -> Result<bool> {
        match self.text().to_lowercase().as_str() {
            "true" | "path" => Ok(true),
            "false" | "virtual" | "auto" => Ok(false),
            _ => Err(self.invalid("true or false")),
        }
    }

    pub(super) fn invalid(&self, expected: &str) -> Error {
        Error::invalid(format!("{} is not {expected}", self.origin))
    }
}

/// The place that counts most comes first.
#[derive(Default)]
pub(super) struct Sources(Vec<BTreeMap<Setting, Given>>);

impl Sources {
    pub(super) fn gather(
        config: &Config,
        bucket: &str,
        is_oss: bool,
        endpoint_in_path: Option<&str>,
        variable: Environment,
    ) -> Result<Self> {
        let mut sources = Self::default();
        let property =
            |key: &str| Some((config.hadoop.get(key)?.to_owned(), format!("{key} in {}", config.hadoop.origin(key)?)));
        let from_environment = |name: &str| Some((variable(name)?, format!("${name}")));
        sources.add(&[(Endpoint, "")], "", |_| Some((endpoint_in_path?.to_owned(), "the path".to_owned())));
        if let Some(own) = config.s3.buckets.get(bucket) {
            sources.add_section(own, &format!("s3.buckets.{bucket}"), variable)?;
        }
        if is_oss {
            sources.add(OSS, &format!("fs.oss.bucket.{bucket}."), property);
            sources.add(OSS, "fs.oss.", property);
            sources.add(OSS_VARIABLES, "OSS_", from_environment);
            sources.add_section(&config.s3, "s3", variable)?;
            return Ok(sources);
        }
        sources.add(S3A, &format!("fs.s3a.bucket.{bucket}."), property);
        sources.add_section(&config.s3, "s3", variable)?;
        sources.add(S3A, "fs.s3a.", property);
        sources.add(OLDER_S3, "fs.s3n.", property);
        sources.add(OLDER_S3, "fs.s3.", property);
        sources.add(AWS_VARIABLES, "AWS_", from_environment);
        sources.add_profile(variable("AWS_PROFILE").filter(|name| !name.is_empty()).as_deref(), variable)?;
        Ok(sources)
    }

    /// `find` gives a name's value and origin. A blank value is as good as none.
    fn add(&mut self, names: Names, prefix: &str, find: impl Fn(&str) -> Option<(String, String)>) {
        let given = names.iter().rev().filter_map(|(setting, name)| {
            let (value, origin) = find(&format!("{prefix}{name}")).filter(|(value, _)| !value.trim().is_empty())?;
            Some((*setting, Given { value: Secret::new(value.trim()), origin }))
        });
        self.0.push(given.collect());
    }

    fn add_section(&mut self, own: &S3Settings, name: &str, variable: Environment) -> Result<()> {
        let mut source = BTreeMap::new();
        for (setting, key, value) in [
            (Endpoint, "endpoint", &own.endpoint),
            (Region, "region", &own.region),
            (PathStyle, "path_style", &own.path_style.map(|flag| Secret::new(flag.to_string()))),
            (KeyId, "access_key_id", &own.access_key_id),
            (SecretKey, "secret_access_key", &own.secret_access_key),
            (Token, "session_token", &own.session_token),
            (Provider, "credentials", &own.credentials),
            (Encryption, "encryption", &own.encryption),
            (KmsKey, "kms_key", &own.kms_key),
        ] {
            let Some(template) = value else { continue };
            let origin = format!("{key} under [{name}] in config.toml");
            let value = expand_text(template.expose(), variable).context(|| format!("cannot read {origin}"))?;
            let given = Given { value: Secret::new(value.trim()), origin };
            if setting == Provider && !["instance", "anonymous"].contains(&given.text()) {
                return Err(given.invalid("\"instance\" or \"anonymous\""));
            }
            source.extend((!given.text().is_empty()).then_some((setting, given)));
        }
        self.0.push(source);
        own.profile.as_deref().map_or(Ok(()), |profile| self.add_profile(Some(profile), variable))
    }

    fn add_profile(&mut self, name: Option<&str>, variable: Environment) -> Result<()> {
        let profile = profiles::read(name, variable)?;
        self.add(PROFILE, "", |key| profile.get(key).cloned());
        Ok(())
    }

    pub(super) fn first(&self, setting: Setting) -> Option<&Given> {
        self.0.iter().find_map(|source| source.get(&setting))
    }

    /// The parts of a key all come from one place, which is returned with them.
    pub(super) fn credentials(&self) -> Result<Option<(BucketCredentials, String)>> {
        for source in &self.0 {
            // Hadoop's stock list ends with the machine's role, so only the head of a list is taken as a choice.
            if let Some(given) = source.get(&Provider) {
                let head = given.text().split(',').next().unwrap_or_default().to_lowercase();
                if head.contains("anonymous") {
                    return Ok(Some((BucketCredentials::Anonymous, given.origin.clone())));
                } else if ["instance", "container", "webidentity"].iter().any(|word| head.contains(word)) {
                    return Ok(Some((BucketCredentials::Instance, given.origin.clone())));
                }
            }
            match (source.get(&KeyId), source.get(&SecretKey), source.get(&Token)) {
                (Some(id), Some(secret), token) => {
                    let is_odd = |given: &&Given| !given.text().bytes().all(|byte| byte.is_ascii_graphic());
                    if let Some(odd) = [id].into_iter().chain(token).find(is_odd) {
                        return Err(odd.invalid("ASCII text without spaces"));
                    }
                    let token = token.map(|token| token.value.clone());
                    let keys = BucketCredentials::Keys { id: id.value.clone(), secret: secret.value.clone(), token };
                    return Ok(Some((keys, id.origin.clone())));
                }
                (Some(half), None, _) | (None, Some(half), _) => {
                    return Err(Error::invalid(format!("{} gives half of an access key", half.origin))
                        .hint("give the key's id and its secret in the same place"));
                }
                (None, None, _) => {}
            }
        }
        Ok(None)
    }
}
