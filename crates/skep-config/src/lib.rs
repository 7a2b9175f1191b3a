//! Settings, connections and secrets.

mod address;
mod cluster;
mod connection;
mod hadoop;
mod origin;
mod s3;
mod secret;
mod settings;
mod site_file;
mod site_folders;
mod user;

pub use cluster::{ClusterTls, NO_SCHEDULER};
pub use connection::{Connection, ExposedConnection, Server, Vendor, split_address, without_passwords};
pub use hadoop::Hadoop;
pub use origin::{Origin, Origins};
pub use s3::{Bucket, BucketCredentials, S3Settings};
pub use secret::{Secret, names_a_secret};
pub use settings::{CatalogSettings, Config, EngineSettings, KerberosSettings, StorageSettings, Tolerance};
pub use site_folders::{CLUSTER_VARIABLES, SCHEDULER_VARIABLE};
pub use user::{cluster_user_name, user_name};

/// The properties of the JVM that scripts and Hadoop's files read.
pub fn system_property(name: &str) -> Option<String> {
    let path = match name {
        "user.name" => return Some(user_name()),
        "user.dir" => std::env::current_dir().ok(),
        "user.home" => std::env::home_dir(),
        "java.io.tmpdir" => Some(std::env::temp_dir()),
        _ => None,
    };
    path?.into_os_string().into_string().ok()
}
