//! Functions. Each is given bytes, since with none DataFusion would take whichever function has its name.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::logical_expr::ScalarUDF;
use skep_error::Context;
use skep_functions::Portable;

use crate::error::to_datafusion;
use crate::planner::separate_lists::opaque;
use crate::resolve::single_value::single_value_function;

/// The definition of a function that is the engine's own, and so is known by its name.
const ENGINES_OWN: &[u8] = b"engine";

fn engines_own() -> impl Iterator<Item = ScalarUDF> {
    [single_value_function(), opaque()].into_iter()
}

pub(super) fn encode_scalar(function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
    if engines_own().any(|own| own == *function) {
        bytes.extend_from_slice(ENGINES_OWN);
        return Ok(());
    }
    encode(function.name(), function, bytes)
}

pub(super) fn decode_scalar(name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    match engines_own().find(|own| bytes == ENGINES_OWN && own.name() == name) {
        Some(own) => Ok(Arc::new(own)),
        None => decode(name, bytes),
    }
}

pub(super) fn encode(name: &str, function: &impl Portable, bytes: &mut Vec<u8>) -> Result<()> {
    function.encode(bytes).context(|| format!("cannot send {name} to the cluster")).map_err(to_datafusion)
}

pub(super) fn decode<F: Portable>(name: &str, bytes: &[u8]) -> Result<Arc<F>> {
    F::decode(bytes).context(|| format!("cannot receive the function {name}")).map_err(to_datafusion)
}
