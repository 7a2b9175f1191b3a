//! Who is running the job.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::Config;

/// Like the environment, the login belongs to the whole process.
static IS_ON_CLUSTER: AtomicBool = AtomicBool::new(false);

/// The name in relative paths, owners and `current_user()`.
pub fn user_name() -> String {
    if IS_ON_CLUSTER.load(Ordering::Relaxed) { cluster_user_name() } else { name_in_environment() }
}

/// The name by which HDFS and a metastore know the user. Like Hadoop, it does not believe `USER`.
pub fn cluster_user_name() -> String {
    variable("HADOOP_USER_NAME").or_else(|| whoami::username().ok()).unwrap_or_else(name_in_environment)
}

/// Homes have files under `fs/user/` by this name, so it never follows the account.
fn name_in_environment() -> String {
    ["HADOOP_USER_NAME", "USER", "LOGNAME"].into_iter().find_map(variable).unwrap_or_else(|| "hive".to_owned())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Config {
    pub(crate) fn settle_user(&self) {
        if self.storage.default.is_some() || self.catalog.uri.is_some() {
            IS_ON_CLUSTER.store(true, Ordering::Relaxed);
        }
    }
}
