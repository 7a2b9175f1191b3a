//! The engine's codec, and Ballista's for the nodes that shuffle.

use std::sync::Arc;

use ballista_core::execution_plans::{ShuffleReaderExec, ShuffleWriterExec, SortShuffleWriterExec};
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::arrow::datatypes::Schema;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use datafusion::physical_expr_common::physical_expr::proto_decode::PhysicalExprDecodeCtx;
use datafusion::physical_expr_common::physical_expr::proto_encode::PhysicalExprEncodeCtx;
use datafusion::physical_plan::{ExecutionPlan, Partitioning, PhysicalExpr};
use datafusion_proto::physical_plan::from_proto::parse_physical_exprs;
use datafusion_proto::physical_plan::to_proto::serialize_physical_exprs;
use datafusion_proto::physical_plan::{
    AsExecutionPlan, DefaultPhysicalProtoConverter, PhysicalExtensionCodec, PhysicalPlanDecodeContext,
    PhysicalPlanNodeExt, PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{PhysicalExprNode, PhysicalExtensionNode, PhysicalPlanNode};
use prost::Message;
use skep_engine::from_datafusion;
use skep_engine::remote::codec::Codec as Ours;

type Plan = Arc<dyn ExecutionPlan>;
type Expr = Arc<dyn PhysicalExpr>;
type Converter<'a> = &'a dyn PhysicalProtoConverterExtension;

pub(crate) fn encode(plan: &Plan) -> skep_error::Result<Vec<u8>> {
    // DataFusion ends its message with all that the plan holds, which may be a password.
    let without_plan = |text: &str| text.split("]. Plan: ").flat_map(|it| it.split("]. Expr: ")).take(1).collect();
    let encoded = Folder.execution_plan_to_proto(plan, &Codec);
    encoded.map(|plan| plan.encode_to_vec()).map_err(|error| from_datafusion(error).reword(without_plan))
}

pub(crate) fn decode(bytes: &[u8], context: &TaskContext) -> Result<Plan> {
    PhysicalPlanNode::try_decode(bytes)?.try_into_physical_plan(context, &Codec)
}

#[derive(Debug)]
pub(crate) struct Codec;

#[derive(Message)]
struct Node {
    #[prost(bool, tag = 1)]
    is_shuffle: bool,
    /// Whether the bytes are a whole plan.
    #[prost(bool, tag = 4)]
    is_folded: bool,
    #[prost(bytes, tag = 2)]
    bytes: Vec<u8>,
    /// What a shuffle hashes. It travels apart, because it may call our functions, which Ballista's codec cannot carry.
    #[prost(message, repeated, tag = 3)]
    keys: Vec<PhysicalExprNode>,
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, plan: Plan, bytes: &mut Vec<u8>, converter: Converter) -> Result<()> {
        let mut node = Node { is_shuffle: is_shuffle(&*plan), ..Node::default() };
        if node.is_shuffle {
            node.keys = serialize_physical_exprs(keys(&*plan), self, converter)?;
            let plan = if node.keys.is_empty() { plan } else { rebuilt(plan, Vec::new(), None)? };
            BallistaPhysicalExtensionCodec::default().try_encode(plan, &mut node.bytes, converter)?;
        } else {
            Ours.try_encode(plan, &mut node.bytes, converter)?;
        }
        bytes.extend(node.encode_to_vec());
        Ok(())
    }

    fn try_decode(&self, bytes: &[u8], inputs: &[Plan], context: &TaskContext, converter: Converter) -> Result<Plan> {
        let node = Node::decode(bytes).map_err(|error| internal_datafusion_err!("cannot decode a plan: {error}"))?;
        if node.is_folded {
            return decode(&node.bytes, context);
        } else if !node.is_shuffle {
            return Ours.try_decode(&node.bytes, inputs, context, converter);
        }
        let plan = BallistaPhysicalExtensionCodec::default().try_decode(&node.bytes, inputs, context, converter)?;
        let batch_size = context.session_config().batch_size();
        let context = PhysicalPlanDecodeContext::new(context, self);
        let keys = parse_physical_exprs(&node.keys, &context, &plan.schema(), converter)?;
        if keys.is_empty() { Ok(plan) } else { rebuilt(plan, keys, Some(batch_size)) }
    }

    fn try_encode_expr(&self, expr: &Expr, bytes: &mut Vec<u8>, context: &PhysicalExprEncodeCtx<'_>) -> Result<()> {
        Ours.try_encode_expr(expr, bytes, context)
    }

    fn try_decode_expr(&self, bytes: &[u8], inputs: &[Expr], context: &PhysicalExprDecodeCtx<'_>) -> Result<Expr> {
        Ours.try_decode_expr(bytes, inputs, context)
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        Ours.try_encode_udf(function, bytes)
    }

    fn try_decode_udf(&self, name: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        Ours.try_decode_udf(name, bytes)
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        Ours.try_encode_udaf(function, bytes)
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        Ours.try_decode_udaf(name, bytes)
    }

    fn try_encode_udwf(&self, function: &WindowUDF, bytes: &mut Vec<u8>) -> Result<()> {
        Ours.try_encode_udwf(function, bytes)
    }

    fn try_decode_udwf(&self, name: &str, bytes: &[u8]) -> Result<Arc<WindowUDF>> {
        Ours.try_decode_udwf(name, bytes)
    }
}

/// Puts each input into a message of its own, since protobuf refuses one that is nested a hundred deep.
struct Folder;

impl PhysicalProtoConverterExtension for Folder {
    fn execution_plan_to_proto(&self, plan: &Plan, codec: &dyn PhysicalExtensionCodec) -> Result<PhysicalPlanNode> {
        let bytes =
            PhysicalPlanNode::try_from_physical_plan_with_converter(Arc::clone(plan), codec, self)?.encode_to_vec();
        let node = Node { is_folded: true, bytes, ..Node::default() }.encode_to_vec();
        let folded = PhysicalPlanType::Extension(PhysicalExtensionNode { node, inputs: Vec::new() });
        Ok(PhysicalPlanNode { physical_plan_type: Some(folded) })
    }

    fn proto_to_execution_plan(
        &self,
        plan: &PhysicalPlanNode,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Plan> {
        self.default_proto_to_execution_plan(plan, context)
    }

    fn physical_expr_to_proto(&self, expr: &Expr, codec: &dyn PhysicalExtensionCodec) -> Result<PhysicalExprNode> {
        DefaultPhysicalProtoConverter {}.physical_expr_to_proto(expr, codec)
    }

    fn proto_to_physical_expr(
        &self,
        expr: &PhysicalExprNode,
        schema: &Schema,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Expr> {
        self.default_proto_to_physical_expr(expr, schema, context)
    }
}

fn is_shuffle(plan: &dyn ExecutionPlan) -> bool {
    plan.is::<ShuffleWriterExec>() || plan.is::<SortShuffleWriterExec>() || plan.is::<ShuffleReaderExec>()
}

fn keys(plan: &dyn ExecutionPlan) -> &[Expr] {
    let written = plan.downcast_ref().map(SortShuffleWriterExec::shuffle_output_partitioning);
    let read = plan.downcast_ref::<ShuffleReaderExec>().map(|reader| &reader.properties().partitioning);
    match written.or(read) {
        Some(Partitioning::Hash(keys, _)) => keys,
        _ => &[],
    }
}

/// Left to itself, a shuffle would write larger batches than a frugal plan has room for.
fn rebuilt(plan: Plan, keys: Vec<Expr>, batch_size: Option<usize>) -> Result<Plan> {
    if let Some(writer) = plan.downcast_ref::<SortShuffleWriterExec>()
        && let [input] = writer.children()[..]
    {
        let hash = Partitioning::Hash(keys, writer.shuffle_output_partitioning().partition_count());
        let (job, stage, mut config) = (writer.job_id().clone(), writer.stage_id(), writer.config().clone());
        config.batch_size = batch_size.unwrap_or(config.batch_size);
        Ok(Arc::new(SortShuffleWriterExec::try_new(job, stage, Arc::clone(input), String::new(), hash, config)?))
    } else if let Some(reader) = plan.downcast_ref::<ShuffleReaderExec>() {
        let hash = Partitioning::Hash(keys, reader.partition.len());
        Ok(Arc::new(ShuffleReaderExec::try_new(reader.stage_id, reader.partition.clone(), reader.schema(), hash)?))
    } else {
        Ok(plan)
    }
}
