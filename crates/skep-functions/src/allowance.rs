//! How much memory the functions of a server's client may take. The engine's pool does not count what they build.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

use crate::kernel::{Batch, Run};
use crate::{Environment, Typed};

const ROW_BYTES: usize = 16 << 20;
const CONSTANT_BYTES: usize = 64 << 20;

/// What one statement has used.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Allowance {
    #[serde(skip)]
    constant_bytes: Arc<AtomicUsize>,
}

impl Allowance {
    /// For the values of one batch of rows.
    pub const BATCH_BYTES: usize = 256 << 20;

    /// A call with constant arguments is computed at once, and the plan keeps its value.
    pub(crate) fn charge(&self, value: &Typed) -> Result<()> {
        let bytes = value.constant().map_or(0, |constant| constant.size());
        if self.constant_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > CONSTANT_BYTES {
            let megabytes = CONSTANT_BYTES >> 20;
            return Err(Error::refused(format!("the statement's constants take more than a client's {megabytes} MB")));
        }
        Ok(())
    }
}

/// `run`, with less room if it is a client's.
pub(crate) fn within<R: Run>(env: &Environment, run: R) -> impl Run + use<R> {
    let is_limited = env.client.is_some();
    move |batch: &Batch| {
        if is_limited {
            batch.limit_to(batch.rows.saturating_mul(ROW_BYTES).clamp(ROW_BYTES, Allowance::BATCH_BYTES))?;
        }
        run(batch)
    }
}
