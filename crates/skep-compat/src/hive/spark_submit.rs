//! The flags that `spark-sql` has from `spark-submit`.

use skep_error::Result;

use super::Invocation;
use super::arguments::{Flag, Words};
use crate::java;

/// These size a cluster or extend a JVM, and each takes a value.
const WITHOUT_EFFECT: [&str; 21] = [
    "archives",
    "class",
    "deploy-mode",
    "driver-class-path",
    "driver-cores",
    "driver-java-options",
    "driver-library-path",
    "driver-memory",
    "exclude-packages",
    "executor-cores",
    "executor-memory",
    "files",
    "jars",
    "master",
    "name",
    "num-executors",
    "packages",
    "py-files",
    "queue",
    "repositories",
    "total-executor-cores",
];

/// Says whether this is one of them.
pub(super) fn read_flag(invocation: &mut Invocation, flag: Flag, words: &mut Words) -> Result<bool> {
    match flag.name {
        "c" | "conf" => invocation.define("", flag, words)?,
        "properties-file" => invocation.properties_files.push(words.value(flag)?),
        "keytab" | "principal" => {
            invocation.settings.push((format!("spark.kerberos.{}", flag.name), words.value(flag)?))
        }
        "proxy-user" => invocation.has_proxy_user = !words.value(flag)?.is_empty(),
        "supervise" => {}
        // `spark-submit` takes these for itself, so no statement is printed.
        "v" | "verbose" => {}
        name if WITHOUT_EFFECT.contains(&name) => _ = words.value(flag)?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// The settings in a file such as `spark-defaults.conf`.
pub(super) fn properties(text: &str) -> impl Iterator<Item = (String, String)> {
    let own = java::properties(text).into_iter().filter(|(key, _)| key.starts_with("spark."));
    own.map(|(key, value)| (key, value.trim_end().to_owned()))
}
