//! TRANSFORM: a query's rows go through a program, as lines of text. One process takes them all, in their order.

mod command;
mod lines;
mod process;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::catalog::{self, TableProvider};
use datafusion::datasource::source_as_provider;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, LogicalPlan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::ast::{self, ResourceKind};
use skep_types::arrow_schema;

use self::command::Command;
use self::lines::Lines;
use self::process::{Children, Run};
use crate::confinement::never;
use crate::{Relation, Session};

/// A WITH query is run again at each use, so a short text can ask for a great many processes.
const MAX_PROGRAMS: usize = 100;

/// What a session has for running programs.
#[derive(Default)]
pub(crate) struct Programs {
    /// What ADD has named, the latest last.
    pub(crate) resources: Vec<(ResourceKind, String)>,
    children: Arc<Children>,
}

impl Drop for Programs {
    fn drop(&mut self) {
        // The plans that own them are dropped on other threads, which the end of the process does not wait for.
        self.children.kill_all();
    }
}

/// A program, and how to talk to it.
struct Script {
    command: Command,
    lines: Lines,
    may_stop_reading: bool,
    children: Arc<Children>,
}

struct Transformed {
    input: LogicalPlan,
    script: Arc<Script>,
    schema: SchemaRef,
    /// This one, and those that feed it.
    programs: usize,
}

impl Session {
    pub(crate) fn transform(&self, input: Relation, program: &ast::Program) -> Result<Relation> {
        if self.confinement.is_some() {
            return Err(never("run programs, so it has no TRANSFORM"));
        }
        let programs = 1 + programs_in(input.plan());
        if programs > MAX_PROGRAMS {
            return Err(Error::unsupported(format!("more than {MAX_PROGRAMS} programs would feed each other")));
        }
        let lines = Lines::new(program, input.columns(), self.has_setting("hive.transform.escape.input", "true"))?;
        let columns = lines.output_columns.clone();
        if let Some(twice) = columns.iter().map(|column| &column.name).duplicates().next() {
            return Err(Error::invalid(format!("two of the program's columns are named `{twice}`")));
        }
        let script = Arc::new(Script {
            command: Command::new(self, &program.command.value)?,
            lines,
            may_stop_reading: self.has_setting("hive.exec.script.allow.partial.consumption", "true"),
            children: Arc::clone(&self.programs.children),
        });
        let provider = Transformed { input: input.into_plan(), script, schema: arrow_schema(&columns), programs };
        Relation::scan("transform", Arc::new(provider), &columns)
    }
}

fn programs_in(plan: &LogicalPlan) -> usize {
    let (mut pending, mut programs) = (vec![plan], 0);
    while let Some(node) = pending.pop() {
        if let LogicalPlan::TableScan(scan) = node
            && let Ok(provider) = source_as_provider(&scan.source)
        {
            programs += provider.downcast_ref::<Transformed>().map_or(0, |inner| inner.programs);
        }
        pending.extend(node.inputs());
    }
    programs
}

#[async_trait]
impl TableProvider for Transformed {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    /// The input is planned as a query of its own, so it keeps its order, and no filter from outside reaches it.
    async fn scan(
        &self,
        state: &dyn catalog::Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let input = state.create_physical_plan(&self.input).await?;
        let run = Arc::new(Run { input, script: Arc::clone(&self.script), schema: self.schema() });
        StreamingTable::try_new(self.schema(), vec![run])?.scan(state, projection, &[], limit).await
    }
}

impl fmt::Debug for Transformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transformed")
    }
}
