//! Functions as bytes, for another process of the same build.

use std::sync::{Arc, LazyLock};

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use arrow::ipc::MetadataVersion;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use datafusion::common::ScalarValue;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};

use crate::aggregate::collect::Collection;
use crate::aggregate::moments;
use crate::kernel::{Origin, Recipe};
use crate::window::picked::Picked;
use crate::window::sliding::{Method, Sliding};

/// A function of this crate, or one of DataFusion's own. The two are never confused, though they share names.
pub trait Portable {
    /// Appends at least one byte. A function that has been decoded can be encoded again.
    fn encode(&self, bytes: &mut Vec<u8>) -> Result<()>;

    /// Does no I/O.
    fn decode(bytes: &[u8]) -> Result<Arc<Self>>;
}

static SCALARS: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(SessionStateDefaults::default_scalar_functions);
static AGGREGATES: LazyLock<Vec<Arc<AggregateUDF>>> = LazyLock::new(SessionStateDefaults::default_aggregate_functions);
static WINDOWS: LazyLock<Vec<Arc<WindowUDF>>> = LazyLock::new(SessionStateDefaults::default_window_functions);

/// The name of one of DataFusion's functions.
#[derive(Serialize, Deserialize)]
struct BuiltIn(String);

impl BuiltIn {
    fn of<F: PartialEq>(function: &F, all: &[Arc<F>], name: fn(&F) -> &str) -> Result<Self> {
        match all.iter().any(|known| **known == *function) {
            true => Ok(Self(name(function).to_owned())),
            false => Err(Error::unsupported("it exists only in this process")),
        }
    }

    fn among<F>(&self, all: &[Arc<F>], name: fn(&F) -> &str) -> Result<Arc<F>> {
        let found = all.iter().find(|known| name(known) == self.0).cloned();
        found.ok_or_else(|| Error::internal(format!("DataFusion has no function {}", self.0)))
    }
}

#[derive(Serialize, Deserialize)]
enum Scalar<R> {
    BuiltIn(BuiltIn),
    /// The recipe's constants follow, as Arrow.
    Kernel {
        recipe: R,
        number: usize,
    },
}

impl Portable for ScalarUDF {
    fn encode(&self, bytes: &mut Vec<u8>) -> Result<()> {
        let Some(Origin { recipe, number }) = Origin::of(self) else {
            return write(&Scalar::<Recipe>::BuiltIn(BuiltIn::of(self, &SCALARS, Self::name)?), bytes);
        };
        write(&Scalar::Kernel { recipe, number: *number }, bytes)?;
        write_constants(&recipe.constants, bytes).map_err(Error::internal)
    }

    fn decode(bytes: &[u8]) -> Result<Arc<Self>> {
        match read::<Scalar<Recipe>>(bytes)? {
            (Scalar::BuiltIn(name), _) => name.among(&SCALARS, Self::name),
            (Scalar::Kernel { mut recipe, number }, rest) => {
                recipe.constants = read_constants(rest).map_err(Error::internal)?;
                Origin { recipe: Arc::new(recipe), number }.replay()
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Aggregate {
    BuiltIn(BuiltIn),
    Collection(Collection),
    Moments,
}

impl Aggregate {
    fn of(function: &AggregateUDF) -> Result<Self> {
        match Collection::of(function) {
            Some(kind) => Ok(Self::Collection(kind)),
            None if *function == *moments::function() => Ok(Self::Moments),
            None => BuiltIn::of(function, &AGGREGATES, AggregateUDF::name).map(Self::BuiltIn),
        }
    }

    fn function(self) -> Result<Arc<AggregateUDF>> {
        match self {
            Self::BuiltIn(name) => name.among(&AGGREGATES, AggregateUDF::name),
            Self::Collection(kind) => Ok(kind.function()),
            Self::Moments => Ok(moments::function()),
        }
    }
}

impl Portable for AggregateUDF {
    fn encode(&self, bytes: &mut Vec<u8>) -> Result<()> {
        write(&Aggregate::of(self)?, bytes)
    }

    fn decode(bytes: &[u8]) -> Result<Arc<Self>> {
        read::<Aggregate>(bytes)?.0.function()
    }
}

#[derive(Serialize, Deserialize)]
enum Window {
    BuiltIn(BuiltIn),
    Picked { function: BuiltIn, skips_nulls: bool, is_reversed: bool },
    Sliding(Aggregate, Method),
}

impl Portable for WindowUDF {
    fn encode(&self, bytes: &mut Vec<u8>) -> Result<()> {
        let built_in = |function| BuiltIn::of(function, &WINDOWS, Self::name);
        let window = if let Some(Sliding { aggregate, method, .. }) = self.inner().downcast_ref() {
            Window::Sliding(Aggregate::of(aggregate)?, *method)
        } else if let Some(&Picked { ref function, skips_nulls, is_reversed }) = self.inner().downcast_ref() {
            Window::Picked { function: built_in(function)?, skips_nulls, is_reversed }
        } else {
            Window::BuiltIn(built_in(self)?)
        };
        write(&window, bytes)
    }

    fn decode(bytes: &[u8]) -> Result<Arc<Self>> {
        let built_in = |name: BuiltIn| name.among(&WINDOWS, Self::name);
        Ok(match read(bytes)?.0 {
            Window::BuiltIn(name) => built_in(name)?,
            Window::Picked { function, skips_nulls, is_reversed } => {
                Arc::new(Picked { function: built_in(function)?, skips_nulls, is_reversed }.into())
            }
            Window::Sliding(aggregate, method) => Sliding::function(aggregate.function()?, method),
        })
    }
}

fn write(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(bytes, value).map_err(Error::invalid)
}

/// A value, and the bytes after it.
fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8])> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let value = values.next().ok_or_else(|| Error::internal("it has no definition"))?;
    Ok((value.map_err(Error::internal).context(|| "its definition is damaged")?, &bytes[values.byte_offset()..]))
}

fn write_constants(constants: &[ScalarValue], bytes: &mut Vec<u8>) -> DataFusionResult<()> {
    const LEAST_ALIGNMENT: usize = 8;
    if constants.is_empty() {
        return Ok(());
    }
    let fields = constants.iter().map(|constant| Field::new("", constant.data_type(), true)).collect_vec();
    let columns = constants.iter().map(ScalarValue::to_array).try_collect()?;
    let row = RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)?;
    let options = IpcWriteOptions::try_new(LEAST_ALIGNMENT, false, MetadataVersion::V5)?;
    let mut writer = StreamWriter::try_new_with_options(bytes, row.schema_ref(), options)?;
    writer.write(&row)?;
    Ok(writer.finish()?)
}

fn read_constants(bytes: &[u8]) -> DataFusionResult<Vec<ScalarValue>> {
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let rows: Vec<_> = StreamReader::try_new(bytes, None)?.try_collect()?;
    let columns = rows.iter().filter(|row| row.num_rows() == 1).flat_map(RecordBatch::columns);
    columns.map(|column| ScalarValue::try_from_array(column, 0)).collect()
}
