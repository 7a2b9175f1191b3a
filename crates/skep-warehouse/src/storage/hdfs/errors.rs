//! What the servers and the client report, in words that say what to do.

use hdfs_native::HdfsError;
use skep_error::Error;

use super::addresses::NameService;

const CONFIGURE: &str = "set HADOOP_CONF_DIR to the folder with the cluster's core-site.xml and hdfs-site.xml";

/// The simple name of the Java exception, if a NameNode threw one.
pub(super) fn exception(error: &HdfsError) -> &str {
    match error {
        HdfsError::RPCError(class, _) | HdfsError::FatalRPCError(class, _) => class.rsplit('.').next().unwrap_or(class),
        _ => "",
    }
}

/// Whether the same call may succeed once a NameNode is active.
pub(super) fn is_outage(error: &HdfsError) -> bool {
    matches!(error, HdfsError::IOError(_))
        || matches!(exception(error), "StandbyException" | "RetriableException" | "ObserverRetryOnActiveException")
}

/// The message without its Java stack.
pub(super) fn summary(error: &HdfsError) -> String {
    let text = match error {
        _ if exception(error) == "StandbyException" => "the NameNode that answered is on standby".to_owned(),
        HdfsError::RPCError(_, text)
        | HdfsError::FatalRPCError(_, text)
        | HdfsError::AlreadyExists(text)
        | HdfsError::FileNotFound(text)
        | HdfsError::PermissionDenied(text)
        | HdfsError::OperationFailed(text)
        | HdfsError::InvalidArgument(text)
        | HdfsError::GSSAPIError(_, _, text) => text.clone(),
        HdfsError::IOError(error) => error.to_string(),
        // The client goes on to print all that it knows of each of them.
        HdfsError::DataTransferError(text) if text.starts_with("All DataNodes failed") => {
            "no DataNode could give one of its blocks".to_owned()
        }
        other => other.to_string(),
    };
    text.split("\n\tat ").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn explain(error: HdfsError, service: &NameService) -> Error {
    let text = summary(&error);
    let says = |words: &str| text.contains(words);
    match (&error, exception(&error)) {
        (HdfsError::FileNotFound(_), _) => Error::not_found(text),
        (HdfsError::AlreadyExists(_), _) => Error::already_exists(text),
        (HdfsError::InvalidArgument(_) | HdfsError::UrlParseError(_), _) => Error::invalid(text),
        (HdfsError::UnsupportedFeature(_), _) if says("encryption zone") => {
            Error::unsupported("it lies in an encryption zone of HDFS, and those are not supported")
        }
        (_, "InvalidPathException") => Error::invalid(text).hint("HDFS allows no `:` in a name"),
        (_, "ParentNotDirectoryException") => Error::invalid(format!("a file stands where a folder is needed: {text}")),
        (HdfsError::PermissionDenied(_), _) if says("is not a directory") => Error::invalid(text),
        _ if says("in safe mode") => Error::passing(format!("HDFS is in safe mode, and takes no changes: {text}"))
            .hint("wait until it has left safe mode; its administrator can run hdfs dfsadmin -safemode leave"),
        (_, class) if class.contains("Quota") => Error::external(text)
            .hint("hdfs dfs -count -q shows the quota: remove files, or have it raised")
            .hint("a file that is being written counts as a whole block on each replica"),
        _ if says("SIMPLE authentication is") => {
            Error::external(format!("the cluster and this client disagree about Kerberos: {text}"))
                .hint(format!("{CONFIGURE}, which set hadoop.security.authentication"))
        }
        _ if says("load libgssapi") => Error::external("Kerberos needs libgssapi_krb5, which is not installed")
            .hint("install libgssapi-krb5-2 (Debian, Ubuntu) or krb5-libs (Red Hat, CentOS)"),
        (HdfsError::GSSAPIError(..) | HdfsError::SASLError(_) | HdfsError::NoSASLMechanism, _)
        | (_, "SaslException" | "GSSException") => Error::external(format!("the Kerberos login failed: {text}"))
            .hint("run kinit, or add to config.toml: [kerberos] principal = \"NAME@REALM\" and keytab = \"FILE\""),
        (HdfsError::PermissionDenied(_), _) | (_, "AccessControlException") => Error::external(text).hint(
            "have the permissions changed, or act as another user: set HADOOP_USER_NAME, or with Kerberos, kinit",
        ),
        _ if says("could only be") => {
            Error::external(text).hint("check that DataNodes are running and have room: hdfs dfs -df")
        }
        _ if is_outage(&error) => unreachable_service(&text, service),
        _ => Error::external(text),
    }
}

fn unreachable_service(cause: &str, NameService { name, nodes }: &NameService) -> Error {
    let addresses: Vec<_> = nodes.iter().map(|(_, address)| address.as_str()).collect();
    let error = Error::passing(cause).context(format!("no active NameNode answers at {}", addresses.join(" or ")));
    if nodes.len() > 1 {
        return error.hint("hdfs haadmin -getAllServiceState shows the state of each");
    }
    error.hint(format!("if the cluster is running, check the address, or {CONFIGURE}")).hint(format!(
        "to keep such paths in skep's own file system, add to config.toml: [storage] local_aliases = [\"hdfs://{name}\"]"
    ))
}

/// For a failure while a file's contents are on their way, where a broken link is a DataNode's.
pub(super) fn explain_transfer(error: HdfsError, service: &NameService) -> Error {
    match error {
        HdfsError::IOError(_) | HdfsError::DataTransferError(_) | HdfsError::ChecksumError => {
            Error::external(summary(&error))
                .passing_if(!matches!(error, HdfsError::ChecksumError))
                .hint("check that the NameNode and the DataNodes are running")
                .hint("if this machine reaches DataNodes only by name, set dfs.client.use.datanode.hostname to true")
        }
        other => explain(other, service),
    }
}
