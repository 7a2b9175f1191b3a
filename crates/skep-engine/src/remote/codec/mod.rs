//! The one codec by which our nodes and functions travel. Plans are [sealed](stages) before they meet it.

mod functions;
mod operators;
mod sealed;
mod stages;
mod stock;
mod writes;

use std::fmt::Display;
use std::sync::Arc;

use datafusion::common::{internal_datafusion_err, not_impl_err};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::sealed::{Sealed, SealedExec};
pub(crate) use self::stages::seal;
pub(crate) use self::stock::Proto;

type Plan = Arc<dyn ExecutionPlan>;
type Converter<'a> = &'a dyn PhysicalProtoConverterExtension;

#[derive(Debug, Default)]
pub struct Codec;

/// One of our nodes, without its inputs.
#[derive(Serialize, Deserialize)]
enum Node {
    Sealed(Sealed),
    Operator(operators::Operator),
    Write(writes::Write),
}

impl Node {
    /// `None` for one of DataFusion's.
    fn of(node: &Plan) -> Result<Option<Self>> {
        Ok(if let Some(piece) = node.downcast_ref::<SealedExec>() {
            Some(Self::Sealed(Sealed::clone(&piece.sealed)))
        } else if let Some(operator) = operators::Operator::of(node)? {
            Some(Self::Operator(operator))
        } else {
            writes::Write::of(&**node).map(Self::Write)
        })
    }

    fn over(self, inputs: &[Plan], context: &TaskContext) -> Result<Plan> {
        match self {
            Self::Sealed(sealed) => sealed.over(inputs),
            Self::Operator(operator) => operator.over(inputs, context),
            Self::Write(write) => write.over(inputs),
        }
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, node: Plan, bytes: &mut Vec<u8>, _: Converter) -> Result<()> {
        let Some(ours) = Node::of(&node)? else { return not_impl_err!("{} cannot be sent to a cluster", node.name()) };
        write(&ours, bytes)
    }

    fn try_decode(&self, bytes: &[u8], inputs: &[Plan], context: &TaskContext, _: Converter) -> Result<Plan> {
        read::<Node>(bytes)?.over(inputs, context)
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

pub(crate) fn write(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(bytes, value).map_err(|error| internal_datafusion_err!("cannot encode a plan: {error}"))
}

pub(crate) fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(damaged)
}

pub(crate) fn damaged(cause: impl Display) -> DataFusionError {
    internal_datafusion_err!("cannot decode a plan: {cause}")
}
