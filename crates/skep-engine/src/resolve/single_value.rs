//! The check that a scalar subquery has at most one row.

use arrow::array::AsArray;
use arrow::compute::max;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use skep_error::Error;

use crate::error::to_datafusion;

/// Gives `value`, or fails the query where `rows` is more than 1.
pub(super) fn single_value(value: Expr, rows: Expr) -> Expr {
    single_value_function().call(vec![value, rows])
}

pub(crate) fn single_value_function() -> ScalarUDF {
    SingleValue(Signature::any(2, Volatility::Immutable)).into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct SingleValue(Signature);

impl ScalarUDFImpl for SingleValue {
    fn name(&self) -> &str {
        "single_value"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        let [value, _] = take_function_args(self.name(), types)?;
        Ok(value.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let [value, rows] = take_function_args(self.name(), call.args)?;
        match rows.into_array(call.number_rows)?.as_primitive_opt::<Int64Type>().and_then(max) {
            Some(rows) if rows > 1 => Err(to_datafusion(
                Error::invalid(format_args!("a subquery that is used as a value gave {rows} rows"))
                    .hint("compare with IN, or pick one row with an aggregate or LIMIT 1"),
            )),
            _ => Ok(value),
        }
    }
}
