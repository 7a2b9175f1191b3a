//! `lag`, `lead`, `first_value` and `last_value`.
//!
//! They are DataFusion's, but its encoding of a plan drops IGNORE NULLS, and whether the optimizer has reversed a call
//! to save a sort. So here both are part of the function.

use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion::error::Result;
use datafusion::logical_expr::function::{ExpressionArgs, PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    LimitEffect, PartitionEvaluator, ReversedUDWF, Signature, WindowFunctionDefinition, WindowUDF, WindowUDFImpl,
};
use datafusion::physical_expr::PhysicalExpr;

/// `function`, wrapped if it is one of the four. Only they change when they are reversed.
pub(super) fn fitted(function: WindowFunctionDefinition, skips_nulls: bool) -> WindowFunctionDefinition {
    match function {
        WindowFunctionDefinition::WindowUDF(function)
            if matches!(function.reverse_expr(), ReversedUDWF::Reversed(_)) =>
        {
            Arc::new(WindowUDF::from(Picked { function, skips_nulls, is_reversed: false })).into()
        }
        other => other,
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Picked {
    pub function: Arc<WindowUDF>,
    pub skips_nulls: bool,
    pub is_reversed: bool,
}

impl WindowUDFImpl for Picked {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn signature(&self) -> &Signature {
        self.function.signature()
    }

    fn expressions(&self, args: ExpressionArgs) -> Vec<Arc<dyn PhysicalExpr>> {
        self.function.expressions(args)
    }

    fn field(&self, args: WindowUDFFieldArgs) -> Result<FieldRef> {
        self.function.field(args)
    }

    fn partition_evaluator(&self, args: PartitionEvaluatorArgs) -> Result<Box<dyn PartitionEvaluator>> {
        let args =
            PartitionEvaluatorArgs::new(args.input_exprs(), args.input_fields(), self.is_reversed, self.skips_nulls);
        self.function.partition_evaluator_factory(args)
    }

    fn reverse_expr(&self) -> ReversedUDWF {
        let ReversedUDWF::Reversed(function) = self.function.reverse_expr() else { return ReversedUDWF::NotSupported };
        ReversedUDWF::Reversed(Arc::new(Self { function, is_reversed: !self.is_reversed, ..*self }.into()))
    }

    fn limit_effect(&self, args: &[Arc<dyn PhysicalExpr>]) -> LimitEffect {
        if self.is_reversed { LimitEffect::Unknown } else { self.function.inner().limit_effect(args) }
    }
}
