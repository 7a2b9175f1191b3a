//! Settings, connections and secrets.

mod connection;
mod hadoop;
mod secret;
mod settings;

pub use connection::{Connection, Server, Vendor, without_passwords};
pub use hadoop::Hadoop;
pub use secret::{Secret, names_a_secret};
pub use settings::{CatalogSettings, Config, EngineSettings, KerberosSettings, StorageSettings, Tolerance};

/// Who is running the job, as Hadoop would see it.
pub fn user_name() -> String {
    ["HADOOP_USER_NAME", "USER", "LOGNAME"]
        .into_iter()
        .find_map(|variable| std::env::var(variable).ok().filter(|name| !name.is_empty()))
        .unwrap_or_else(|| "hive".to_owned())
}
