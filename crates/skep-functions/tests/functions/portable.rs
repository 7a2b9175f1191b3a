//! Plans that are sent to another process. The cases are all run that way too.

use std::sync::Arc;

use arrow::array::{AsArray, Int32Array, RecordBatch};
use arrow::datatypes::Int32Type;
use datafusion::common::not_impl_err;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, Expr, ScalarUDF, WindowFrame, WindowUDF, col};
use datafusion::physical_plan::{ExecutionPlan, collect, displayable};
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec as decode, physical_plan_to_bytes_with_extension_codec as encode,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension as Converter};
use skep_functions::{Allowance, Dialect, Environment, Over, Portable, Typed, Zone, lookup, store};
use skep_types::HiveType;

use crate::evaluate::{Literals, Query, environment};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
struct Codec;

fn failed(error: skep_error::Error) -> DataFusionError {
    DataFusionError::External(error.into())
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(&self, node: Plan, _: &mut Vec<u8>, _: &dyn Converter) -> Result<()> {
        not_impl_err!("{}", node.name())
    }

    fn try_decode(&self, _: &[u8], _: &[Plan], _: &TaskContext, _: &dyn Converter) -> Result<Plan> {
        not_impl_err!("a node")
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        function.encode(bytes).map_err(failed)
    }

    fn try_decode_udf(&self, _: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        Portable::decode(bytes).map_err(failed)
    }

    fn try_encode_udaf(&self, function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        function.encode(bytes).map_err(failed)
    }

    fn try_decode_udaf(&self, _: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        Portable::decode(bytes).map_err(failed)
    }

    fn try_encode_udwf(&self, function: &WindowUDF, bytes: &mut Vec<u8>) -> Result<()> {
        function.encode(bytes).map_err(failed)
    }

    fn try_decode_udwf(&self, _: &str, bytes: &[u8]) -> Result<Arc<WindowUDF>> {
        Portable::decode(bytes).map_err(failed)
    }
}

/// The rows of a plan that has gone to a scheduler, and from there to an executor.
pub(crate) async fn collect_elsewhere(frame: DataFrame) -> Result<Vec<RecordBatch>> {
    let context = Arc::new(TaskContext::default());
    let send = |plan| decode(&encode(plan, &Codec)?, &context, &Codec);
    collect(send(send(frame.create_physical_plan().await?)?)?, context).await
}

fn definition(call: &Expr) -> Vec<u8> {
    let (Expr::ScalarFunction(call), mut bytes) = (call, Vec::new()) else { panic!("{call} calls nothing") };
    call.func.encode(&mut bytes).unwrap();
    bytes
}

fn table(values: Int32Array) -> DataFrame {
    let context = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(1));
    context.read_batch(RecordBatch::try_from_iter([("n", Arc::new(values) as _)]).unwrap()).unwrap()
}

fn column() -> Typed {
    Typed::new(col("n"), HiveType::Int)
}

async fn first_value(text: &str, env: Environment) -> skep_error::Result<String> {
    Ok(Query::new(Literals::Columns).within(env).sent().run(text).await?.1.remove(0))
}

#[tokio::test]
async fn a_function_keeps_its_environment() {
    for (zone, time) in [("America/Los_Angeles", "16:00 PST"), ("GMT-3:30", "20:30 GMT-03:30"), ("UTC", "00:00 UTC")] {
        let env = Environment { time_zone: Zone::named(zone).unwrap(), ..environment() };
        assert_eq!(first_value("from_unixtime(0, 'HH:mm z')", env).await.unwrap(), time);
    }
    let spark = Environment { switches: Dialect::Spark.switches(), ..environment() };
    assert_eq!(first_value("cast(true as string)", spark).await.unwrap(), "true");
    assert_eq!(first_value("cast(true as string)", environment()).await.unwrap(), "TRUE");

    let client = Environment { client: Some(Allowance::default()), ..environment() };
    let error = first_value("length(space(100000000))", client).await.unwrap_err();
    assert!(error.to_string().contains("space failed"), "{error}");
}

#[tokio::test]
async fn constants_of_every_type_arrive_unchanged() {
    let constants = [
        "cast('NaN' as double)",
        "-cast(0 as double)",
        "cast('-Infinity' as float)",
        "cast(null as decimal(38, 7))",
        "-99999999999999999999999999999999999999BD",
        "interval '-1-2' year to month",
        "interval '1 2:03:04.5' day to second",
        "timestamp '0001-01-01 00:00:00.000001'",
        "date '9999-12-31'",
        "unhex('00ff')",
        "''",
        "null",
        "array()",
        "map()",
        "array(array(1), array(2, null), null)[1]",
        "array(map('a', 1Y))[1]",
        "named_struct('a', null, 'b', map(1S, array(cast('x' as char(3)))))",
    ];
    for constant in constants {
        // The first goes in the plan, and the second in a recipe too.
        for text in [constant.to_owned(), format!("struct(n, {constant})")] {
            let query = || Query::new(Literals::Constants);
            assert_eq!(query().sent().run(&text).await.unwrap(), query().run(&text).await.unwrap(), "{text}");
        }
    }
}

#[tokio::test]
async fn a_checked_insert_still_names_its_column() {
    let spark = Environment { switches: Dialect::Spark.switches(), ..environment() };
    let stored = store(column(), "age", &HiveType::TinyInt, &spark).unwrap().expr;
    let error = collect_elsewhere(table(vec![1, 300].into()).select(vec![stored]).unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("`age` failed: 300 does not fit tinyint"), "{error}");
}

#[tokio::test]
async fn a_window_that_the_optimizer_has_reversed_stays_so() {
    let lag = |ascends| {
        let (order_by, frame) = (vec![col("n").sort(ascends, ascends)], WindowFrame::new(Some(true)));
        let over = Over { partition_by: Vec::new(), order_by, frame, ignore_nulls: false };
        lookup("lag").unwrap().window(vec![column()], false, over, &environment()).unwrap().calls
    };
    let frame = table(vec![2, 3, 1].into()).window(lag(true)).unwrap().window(lag(false)).unwrap();
    let plan = frame.create_physical_plan().await.unwrap();
    assert_eq!(displayable(&*plan).indent(false).to_string().matches("SortExec").count(), 1);
    let rows = collect_elsewhere(frame).await.unwrap();
    let values = |index| rows.iter().flat_map(|rows| rows.column(index).as_primitive::<Int32Type>()).collect();
    assert_eq!([1, 2].map::<_, Vec<_>>(values), [[None, Some(1), Some(2)], [Some(2), Some(3), None]]);
}

#[tokio::test]
async fn in_file_takes_its_lines_along() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "1\n3\n").unwrap();
    let args = vec![column(), Typed::string(file.path().to_str().unwrap())];
    let bytes = definition(&lookup("in_file").unwrap().scalar(args.clone(), &environment()).unwrap().expr);
    drop(file);
    let text = skep_functions::cast(column(), &HiveType::String, &environment()).unwrap().expr;
    let call = ScalarUDF::decode(&bytes).unwrap().call(vec![text, args[1].expr.clone()]);
    let rows = table(vec![1, 2].into()).select(vec![call]).unwrap().collect().await.unwrap();
    assert_eq!(*rows[0].column(0).as_boolean(), vec![true, false].into());
}

#[test]
fn a_definition_holds_no_other_call() {
    let cells = |rows: i32| [vec![Typed::int(rows)], vec![column(); rows as usize]].concat();
    let first_row = |rows| match lookup("stack").unwrap().table(cells(rows), &environment()).unwrap().list {
        Expr::ScalarFunction(array) => definition(&array.args[0]),
        other => panic!("{other} is no array"),
    };
    assert_eq!(first_row(1), first_row(100));
}

#[test]
fn a_damaged_definition_is_an_error() {
    let bytes = definition(&Query::new(Literals::Constants).resolve("substr(n, 2)").unwrap().expr);
    // Arrow does not miss the mark at the end of a stream.
    for length in 0..bytes.len() - 8 {
        assert!(ScalarUDF::decode(&bytes[..length]).is_err(), "{length} of {} bytes", bytes.len());
    }
}
