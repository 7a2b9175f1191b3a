//! Evaluates one HiveQL expression over a small table.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, take};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{Expr, WindowFrame, WindowFrameBound, WindowFrameUnits, col};
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use skep_error::{Error, Result};
use skep_functions::{Deferred, Environment, FunctionKind, Generator, Over, Typed, cast, lookup, operators};
use skep_hiveql::ast::{self, ExprKind};
use skep_types::{HiveType, Printer};

use crate::portable::collect_elsewhere;

/// 2024-03-01 01:30:00 in Shanghai.
pub(crate) fn environment() -> Environment {
    let env = Environment::new("shop", Some("Asia/Shanghai")).unwrap();
    Environment { now: "2024-02-29T17:30:00Z".parse().unwrap(), user: "ada".to_owned(), ..env }
}

/// How the literals of an expression reach it. One inside `const(...)` is a constant either way.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Literals {
    Constants,
    /// Each is a column that holds the literal in the first and the last row, and NULL in those between.
    Columns,
}

/// Besides the literals, the table has `n`: 3, NULL, 1, 3. A window is ordered by row.
pub(crate) struct Query {
    literals: Literals,
    env: Environment,
    columns: Vec<(String, ArrayRef)>,
    groups: Vec<Expr>,
    deferred: Option<Deferred>,
    generator: Option<Generator>,
    is_sent: bool,
}

impl Query {
    pub(crate) fn new(literals: Literals) -> Self {
        let numbers: ArrayRef = Arc::new(Int32Array::from(vec![Some(3), None, Some(1), Some(3)]));
        let rows: ArrayRef = Arc::new(Int32Array::from(vec![0, 1, 2, 3]));
        let columns = vec![("n".to_owned(), numbers), ("row".to_owned(), rows)];
        Self {
            literals,
            env: environment(),
            columns,
            groups: Vec::new(),
            deferred: None,
            generator: None,
            is_sent: false,
        }
    }

    /// Aggregates by a key that all rows share, since DataFusion computes groups with other code.
    pub(crate) fn grouped(self) -> Self {
        Self { groups: vec![col("row").is_null()], ..self }
    }

    pub(crate) fn within(self, env: Environment) -> Self {
        Self { env, ..self }
    }

    /// Encodes and decodes the plan before it is run.
    pub(crate) fn sent(self) -> Self {
        Self { is_sent: true, ..self }
    }

    pub(crate) fn resolve(&mut self, text: &str) -> Result<Typed> {
        self.expr(&skep_hiveql::parse_expression(text)?)
    }

    /// The type, and the value in each row.
    pub(crate) async fn run(mut self, text: &str) -> Result<(HiveType, Vec<String>)> {
        let Typed { expr, hive_type } = self.resolve(text)?;
        let frame = self.frame().and_then(|frame| frame.select(vec![expr.alias("value")])).map_err(Error::internal)?;
        let (state, plan) = frame.clone().into_parts();
        let analyzed = state.analyzer().execute_and_check(plan.clone(), state.config_options(), |_, _| {});
        let casts = |plan: &dyn ToString| plan.to_string().matches("CAST(").count();
        assert_eq!(casts(&analyzed.map_err(Error::internal)?), casts(&plan), "DataFusion added a cast to {text}");
        let batches = if self.is_sent { collect_elsewhere(frame).await } else { frame.collect().await };
        let batches = batches.map_err(Error::invalid)?;
        let Some(first) = batches.first() else { return Ok((hive_type, Vec::new())) };
        let values = concat_batches(&first.schema(), &batches).unwrap().column(0).clone();
        assert_eq!(*values.data_type(), hive_type.to_arrow(), "the Arrow type of {text}");
        let printer = Printer::new(&values)?;
        Ok((hive_type, (0..values.len()).map(|row| printer.text(row).unwrap_or_else(|| "NULL".to_owned())).collect()))
    }

    fn frame(&self) -> datafusion::common::Result<DataFrame> {
        let state = SessionStateBuilder::new().with_config(SessionConfig::new().with_target_partitions(1)).build();
        let table = RecordBatch::try_from_iter_with_nullable(
            self.columns.iter().map(|(name, values)| (name, values.clone(), true)),
        )?;
        // Two batches, so that slices and state that outlives a batch are tried too.
        let frame = SessionContext::new_with_state(state).read_batches([table.slice(0, 1), table.slice(1, 3)])?;
        match (self.deferred.as_ref().map(|deferred| &deferred.calls[..]), &self.generator) {
            (Some(calls @ [Expr::WindowFunction(_)]), _) => frame.window(named(calls)),
            (Some(calls), _) => frame.aggregate(self.groups.clone(), named(calls)),
            (None, Some(generator)) => frame
                .limit(0, Some(1))?
                .select(vec![generator.list.clone().alias("output")])?
                .unnest_columns(&["output"]),
            (None, None) => Ok(frame),
        }
    }

    fn all(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Typed>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let env = &self.env.clone();
        let negated = |negated: bool, test| if negated { operators::not(test) } else { Ok(test) };
        match &expr.kind {
            ExprKind::Literal(literal) => Ok(self.literal(Typed::literal(literal))),
            ExprKind::Name(name) => Ok(Typed::new(col(name.to_string()), HiveType::Int)),
            ExprKind::Field { base, field } => operators::field(self.expr(base)?, &field.to_string()),
            ExprKind::Subscript { base, index } => operators::subscript(self.expr(base)?, self.expr(index)?, env),
            ExprKind::Unary { op, operand } => operators::unary(*op, self.expr(operand)?, env),
            ExprKind::Binary { op, left, right } => operators::binary(*op, self.expr(left)?, self.expr(right)?, env),
            ExprKind::Interval { amount, unit } => operators::interval(self.expr(amount)?, *unit, env),
            ExprKind::And(terms) => operators::and(self.all(terms)?),
            ExprKind::Or(terms) => operators::or(self.all(terms)?),
            ExprKind::Is { operand, negated: not, test } => negated(*not, operators::is(self.expr(operand)?, *test)?),
            ExprKind::Between { operand, negated: not, low, high } => {
                negated(*not, operators::between(self.expr(operand)?, self.expr(low)?, self.expr(high)?, env)?)
            }
            ExprKind::InList { operand, negated: not, list } => {
                negated(*not, operators::in_list(self.expr(operand)?, self.all(list)?, env)?)
            }
            ExprKind::Case { operand, branches, otherwise } => {
                let operand = operand.as_ref().map(|operand| self.expr(operand)).transpose()?;
                let otherwise = otherwise.as_ref().map(|otherwise| self.expr(otherwise)).transpose()?;
                let branches = branches.iter().map(|when| Ok((self.expr(&when.condition)?, self.expr(&when.result)?)));
                operators::case(operand, branches.collect::<Result<_>>()?, otherwise, env)
            }
            ExprKind::Cast { operand, to } => cast(self.expr(operand)?, to, env),
            ExprKind::Call(call) => self.call(call, env),
            other => panic!("the cases have no use for {other:?}"),
        }
    }

    fn literal(&mut self, literal: Typed) -> Typed {
        if self.literals == Literals::Constants {
            return literal;
        }
        let name = format!("c{}", self.columns.len());
        let rows = UInt32Array::from(vec![Some(0), None, None, Some(0)]);
        self.columns.push((name.clone(), take(&literal.constant().unwrap().to_array().unwrap(), &rows, None).unwrap()));
        Typed::new(col(name), literal.hive_type)
    }

    fn call(&mut self, call: &ast::Call, env: &Environment) -> Result<Typed> {
        if call.name.to_string() == "const" {
            return Self::new(Literals::Constants).expr(&call.args[0]);
        }
        let (function, args) = (lookup(&call.name.to_string())?, self.all(&call.args)?);
        let deferred = match (&call.over, function.kind()) {
            (Some(window), _) => function.window(args, call.distinct, over(window, call.ignore_nulls), env)?,
            (None, FunctionKind::Aggregate) => function.aggregate(args, call.distinct, env)?,
            (None, FunctionKind::Table) => {
                let generator = self.generator.insert(function.table(args, env)?);
                let outputs = generator.columns.iter().zip(generator.outputs(col("output"))?);
                let pairs = outputs.flat_map(|(column, value)| [Typed::string(&column.name), value]);
                return lookup("named_struct")?.scalar(pairs.collect(), env);
            }
            (None, _) => return function.scalar(args, env),
        };
        self.deferred.insert(deferred).finish(&OUTPUTS.map(col))
    }
}

const OUTPUTS: [&str; 2] = ["output", "second_output"];

fn named(calls: &[Expr]) -> Vec<Expr> {
    calls.iter().zip(OUTPUTS).map(|(call, name)| call.clone().alias(name)).collect()
}

/// A window with a frame holds a row and the one before it. Any other holds all the rows so far.
fn over(window: &ast::Window, ignore_nulls: bool) -> Over {
    let start = WindowFrameBound::Preceding(window.frame.map(|_| 1_u64).into());
    let frame = WindowFrame::new_bounds(WindowFrameUnits::Rows, start, WindowFrameBound::CurrentRow);
    Over { partition_by: Vec::new(), order_by: vec![col("row").sort(true, true)], frame, ignore_nulls }
}
