//! DataFusion's own nodes and expressions, in its own encoding.
//!
//! Protobuf refuses messages that nest 100 deep, which a long query does. So each node is encoded without its inputs,
//! and each expression holds its arguments as bytes.

use std::cell::RefCell;
use std::sync::Arc;

use arrow::datatypes::Schema;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::PhysicalExpr;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr_with_converter;
use datafusion_proto::physical_plan::{
    PhysicalExtensionCodec, PhysicalPlanDecodeContext, PhysicalPlanNodeExt, PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::physical_expr_node::ExprType;
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{
    PhysicalExprNode, PhysicalExtensionExprNode, PhysicalExtensionNode, PhysicalPlanNode,
};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::{Codec, Plan, damaged, read, write};

type Expr = Arc<dyn PhysicalExpr>;

/// A protobuf message inside one of ours.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proto(String);

impl Proto {
    pub(crate) fn of(message: &impl Message) -> Self {
        Self(BASE64_STANDARD.encode(message.encode_to_vec()))
    }

    pub(crate) fn message<M: Message + Default>(&self) -> Result<M> {
        M::decode(&*BASE64_STANDARD.decode(&self.0).map_err(damaged)?).map_err(damaged)
    }

    pub(crate) fn of_expr(expr: &Expr) -> Result<Self> {
        Ok(Self::of(&Shallow::default().physical_expr_to_proto(expr, &Codec)?))
    }

    pub(crate) fn expr(&self, schema: &Schema, context: &TaskContext) -> Result<Expr> {
        let context = PhysicalPlanDecodeContext::new(context, &Codec);
        Shallow::default().proto_to_physical_expr(&self.message()?, schema, &context)
    }

    pub(super) fn of_node(node: &Plan) -> Result<Self> {
        let converter = Shallow::over(node.children().into_iter().cloned());
        Ok(Self::of(&PhysicalPlanNode::try_from_physical_plan_with_converter(Arc::clone(node), &Codec, &converter)?))
    }

    pub(super) fn node(&self, inputs: Vec<Plan>, context: &TaskContext) -> Result<Plan> {
        let context = PhysicalPlanDecodeContext::new(context, &Codec);
        Shallow::over(inputs).default_proto_to_execution_plan(&self.message()?, &context)
    }
}

/// Stands in for each input of one node with its position.
#[derive(Default)]
struct Shallow {
    unused: RefCell<Vec<Option<Plan>>>,
}

impl Shallow {
    fn over(inputs: impl IntoIterator<Item = Plan>) -> Self {
        Self { unused: RefCell::new(inputs.into_iter().map(Some).collect()) }
    }
}

impl PhysicalProtoConverterExtension for Shallow {
    fn execution_plan_to_proto(&self, input: &Plan, _: &dyn PhysicalExtensionCodec) -> Result<PhysicalPlanNode> {
        let mut unused = self.unused.borrow_mut();
        let position = unused.iter_mut().position(|place| place.take_if(|it| Arc::ptr_eq(it, input)).is_some());
        let mut stub = PhysicalExtensionNode::default();
        write(&position.ok_or_else(|| internal_datafusion_err!("a node hides one of its inputs"))?, &mut stub.node)?;
        Ok(PhysicalPlanNode { physical_plan_type: Some(PhysicalPlanType::Extension(stub)) })
    }

    fn proto_to_execution_plan(&self, stub: &PhysicalPlanNode, _: &PhysicalPlanDecodeContext<'_>) -> Result<Plan> {
        let missing = || damaged("an input is missing");
        let Some(PhysicalPlanType::Extension(stub)) = &stub.physical_plan_type else { return Err(missing()) };
        self.unused.borrow_mut().get_mut(read::<usize>(&stub.node)?).and_then(Option::take).ok_or_else(missing)
    }

    fn physical_expr_to_proto(&self, expr: &Expr, codec: &dyn PhysicalExtensionCodec) -> Result<PhysicalExprNode> {
        let encoded = serialize_physical_expr_with_converter(expr, codec, self)?;
        if expr.children().is_empty() {
            return Ok(encoded);
        }
        let wrapped = PhysicalExtensionExprNode { expr: encoded.encode_to_vec(), inputs: Vec::new() };
        Ok(PhysicalExprNode { expr_id: None, expr_type: Some(ExprType::Extension(wrapped)) })
    }

    fn proto_to_physical_expr(
        &self,
        encoded: &PhysicalExprNode,
        schema: &Schema,
        context: &PhysicalPlanDecodeContext<'_>,
    ) -> Result<Expr> {
        let Some(ExprType::Extension(wrapped)) = &encoded.expr_type else {
            return self.default_proto_to_physical_expr(encoded, schema, context);
        };
        self.default_proto_to_physical_expr(&Message::decode(&*wrapped.expr).map_err(damaged)?, schema, context)
    }
}
