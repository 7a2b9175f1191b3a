//! HDFS: the checks for every store, and what only it has.

use std::path::Path;

use skep_config::Config;

use crate::stores::{Site, conformance, variable};

fn site(properties: &[(&str, &str)]) -> Site {
    Site::new(|config| {
        join(config, "SKEP_TEST_HADOOP_CONF", properties);
        variable("SKEP_TEST_HDFS")
    })
}

/// Takes the cluster's properties, and leaves the warehouse in `fs/`.
pub(crate) fn join(config: &mut Config, folder_variable: &str, properties: &[(&str, &str)]) {
    let mut cluster = config.clone();
    for file in ["core-site.xml", "hdfs-site.xml"] {
        cluster.add_file(&Path::new(&variable(folder_variable)).join(file), "the test").unwrap();
    }
    config.hadoop = cluster.hadoop;
    properties.iter().for_each(|(key, value)| config.hadoop.set(key, value));
}

conformance!(cluster, super::site(&[("dfs.blocksize", "4m")]), #[ignore = "run by scripts/interop cluster"]);
