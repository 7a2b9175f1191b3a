//! Turning a loop over a batch of rows into a DataFusion function.

mod batch;
pub(crate) mod nested;
mod recipe;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::OnceLock;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{DataFusionError, ScalarValue, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use skep_error::{Error, Result};
use skep_types::HiveType;

pub(crate) use batch::{Batch, Numbers, Places, Texts};
pub(crate) use recipe::{Maker, Origin, Recipe};

use crate::Typed;

/// The work of a function. It must give `batch.rows` values of the type `batch.result()`.
pub(crate) trait Run: Fn(&Batch) -> Result<ArrayRef> + Send + Sync + 'static {}

impl<F: Fn(&Batch) -> Result<ArrayRef> + Send + Sync + 'static> Run for F {}

/// A call of `run`, or its value if every argument is constant.
///
/// DataFusion takes two calls with the same name, arguments and type for one, so those must settle what `run` does.
pub(crate) fn apply(name: &str, args: Vec<Expr>, result: HiveType, run: impl Run) -> Result<Typed> {
    let kernel = Kernel::new(name, args.len(), &result, Volatility::Immutable, run);
    let constants = args.iter().map(|arg| arg.as_literal().cloned().map(ColumnarValue::Scalar));
    // A failure waits until the call is run, since it may stand in a branch that no row takes.
    if let Some(Ok(ColumnarValue::Scalar(value))) =
        constants.collect::<Option<_>>().map(|args| kernel.evaluate(args, 1))
    {
        return Ok(Typed::new(lit(value), result));
    }
    Ok(Typed::new(ScalarUDF::from(kernel).call(args), result))
}

/// A call of `run` that may differ from row to row whatever its arguments are.
pub(crate) fn volatile(name: &str, args: Vec<Expr>, result: HiveType, run: impl Run) -> Typed {
    let kernel = Kernel::new(name, args.len(), &result, Volatility::Volatile, run);
    Typed::new(ScalarUDF::from(kernel).call(args), result)
}

struct Kernel {
    name: String,
    signature: Signature,
    /// The types that the call was first planned with, which are the only ones that `run` can read.
    parameters: OnceLock<Vec<DataType>>,
    result: DataType,
    run: Box<dyn Run>,
    origin: Option<Origin>,
}

impl Kernel {
    fn new(name: &str, arity: usize, result: &HiveType, volatility: Volatility, run: impl Run) -> Self {
        let signature = if arity == 0 { Signature::nullary(volatility) } else { Signature::any(arity, volatility) };
        Self {
            name: name.to_owned(),
            signature,
            parameters: OnceLock::new(),
            result: result.to_arrow(),
            run: Box::new(run),
            origin: Origin::take(),
        }
    }

    fn evaluate(&self, args: Vec<ColumnarValue>, rows: usize) -> Result<ColumnarValue> {
        let constant = self.signature.volatility == Volatility::Immutable
            && args.iter().all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let args = args.into_iter().map(|arg| arg.into_array(1).map_err(Error::internal)).collect::<Result<_>>()?;
        let values = Batch::new(args, if constant { 1 } else { rows }, &self.result).run(&self.run)?;
        Ok(match constant {
            true => ScalarValue::try_from_array(&values, 0).map_err(Error::internal)?.into(),
            false => values.into(),
        })
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    /// To learn whether a filter may cross an outer join, DataFusion tries it on a NULL of no type. An error means no.
    fn return_type(&self, types: &[DataType]) -> Result<DataType, DataFusionError> {
        let differs = |(known, new): (&DataType, _)| !known.is_null() && discriminant(known) != discriminant(new);
        if self.parameters.get_or_init(|| types.to_vec()).iter().zip(types).any(differs) {
            return plan_err!("{} was not planned for {types:?}", self.name);
        }
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue, DataFusionError> {
        let failed = |error: Error| DataFusionError::External(Box::new(error.context(format!("{} failed", self.name))));
        self.evaluate(call.args, call.number_rows).map_err(failed)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.signature, &self.result) == (&other.name, &other.signature, &other.result)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.result).hash(state);
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.name, self.result)
    }
}
