//! The one codec by which our nodes and functions travel. The scheduler decodes plans too, so decoding does no I/O.

mod errands;
mod functions;
mod operators;
mod writes;

use std::sync::Arc;

use datafusion::common::{internal_datafusion_err, not_impl_err};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

type Plan = Arc<dyn ExecutionPlan>;
type Converter<'a> = &'a dyn PhysicalProtoConverterExtension;

#[derive(Debug, Default)]
pub struct Codec;

/// One of our nodes, without its inputs.
#[derive(Serialize, Deserialize)]
enum Node {
    Operator(operators::Operator),
    Write(writes::Write),
    Errand(errands::Errand),
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, node: Plan, bytes: &mut Vec<u8>, converter: Converter) -> Result<()> {
        let described = if let Some(operator) = operators::Operator::of(&*node, converter)? {
            Node::Operator(operator)
        } else if let Some(write) = writes::Write::of(&*node) {
            Node::Write(write)
        } else if let Some(errand) = errands::Errand::of(&*node) {
            Node::Errand(errand)
        } else {
            return not_impl_err!("{} cannot be sent to a cluster", node.name());
        };
        write(&described, bytes)
    }

    fn try_decode(&self, bytes: &[u8], inputs: &[Plan], context: &TaskContext, converter: Converter) -> Result<Plan> {
        match read(bytes)? {
            Node::Operator(operator) => operator.over(inputs, context, converter),
            Node::Write(write) => write.over(inputs),
            Node::Errand(errand) => errand.over(inputs),
        }
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        functions::encode_scalar(function, bytes)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        functions::decode_scalar(name, bytes)
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        functions::encode(function.name(), function, bytes)
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        functions::decode(name, bytes)
    }

    fn try_encode_udwf(&self, function: &WindowUDF, bytes: &mut Vec<u8>) -> Result<()> {
        functions::encode(function.name(), function, bytes)
    }

    fn try_decode_udwf(&self, name: &str, bytes: &[u8]) -> Result<Arc<WindowUDF>> {
        functions::decode(name, bytes)
    }
}

fn write(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(bytes, value).map_err(|error| internal_datafusion_err!("cannot encode a plan: {error}"))
}

fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| internal_datafusion_err!("cannot decode a plan: {error}"))
}
