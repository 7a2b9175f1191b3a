use std::sync::Arc;

use datafusion::common::not_impl_err;
use datafusion::error::Result;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};

pub(super) fn encode_scalar(function: &ScalarUDF, _bytes: &mut Vec<u8>) -> Result<()> {
    not_impl_err!("{} cannot be sent to a cluster", function.name())
}

pub(super) fn decode_scalar(name: &str, _bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    not_impl_err!("{name} cannot be sent to a cluster")
}

pub(super) fn encode_aggregate(function: &AggregateUDF, _bytes: &mut Vec<u8>) -> Result<()> {
    not_impl_err!("{} cannot be sent to a cluster", function.name())
}

pub(super) fn decode_aggregate(name: &str, _bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
    not_impl_err!("{name} cannot be sent to a cluster")
}

pub(super) fn encode_window(function: &WindowUDF, _bytes: &mut Vec<u8>) -> Result<()> {
    not_impl_err!("{} cannot be sent to a cluster", function.name())
}

pub(super) fn decode_window(name: &str, _bytes: &[u8]) -> Result<Arc<WindowUDF>> {
    not_impl_err!("{name} cannot be sent to a cluster")
}
