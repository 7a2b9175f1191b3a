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
mod variables;

pub use address::split_address;
pub use cluster::{ClusterTls, NO_SCHEDULER};
pub use connection::{Connection, ExposedConnection, Server, Vendor, without_passwords};
pub use hadoop::{Hadoop, system_property};
pub use origin::{Origin, Origins};
pub use s3::{Bucket, BucketCredentials, S3Settings};
pub use secret::{Secret, names_a_secret};
pub use settings::{CatalogSettings, Config, EngineSettings, KerberosSettings, StorageSettings, Tolerance};
pub use site_folders::{CLUSTER_VARIABLES, SCHEDULER_VARIABLE};
pub use user::{cluster_user_name, user_name};
