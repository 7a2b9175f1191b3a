//! A job's settings: those that its plan was made with, and Ballista's own.

use std::sync::LazyLock;

use ballista_core::config::{BALLISTA_CLIENT_IO_RETRIES_TIMES, BALLISTA_SHUFFLE_COMPRESSION_CODEC, BallistaConfig};
use ballista_core::extension::SessionConfigHelperExt;
use ballista_core::serde::protobuf::KeyValuePair;
use datafusion::config::ConfigOptions;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;

pub(crate) fn of_job(options: &ConfigOptions) -> Vec<KeyValuePair> {
    SessionConfig::from(options.clone())
        .with_option_extension(BallistaConfig::default())
        // Rows that cannot be fetched are made again at once.
        .set_usize(BALLISTA_CLIENT_IO_RETRIES_TIMES, 0)
        // Compressing rows takes longer than sending them through a data centre's network.
        .set_str(BALLISTA_SHUFFLE_COMPRESSION_CODEC, "none")
        // A stage's leaves are divided already, and must stay in step.
        .with_repartition_file_scans(false)
        .to_key_value_pairs()
}

/// What the scheduler and the executors decode plans with.
pub(crate) fn state(settings: &[KeyValuePair]) -> SessionState {
    static FUNCTIONS: LazyLock<SessionState> =
        LazyLock::new(|| SessionStateBuilder::new().with_default_features().build());
    let mut state = FUNCTIONS.clone();
    *state.config_mut() =
        SessionConfig::new().with_option_extension(BallistaConfig::default()).update_from_key_value_pair(settings);
    state
}
