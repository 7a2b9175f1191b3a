//! Rows that are computed once, and read from scratch files by several plans.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::catalog::{self, TableProvider};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::projection::ProjectionExec;
use parking_lot::Mutex;
use skep_error::{Error, Result};
use skep_types::arrow_schema;

use crate::error::to_datafusion;
use crate::remote::Parcels;
use crate::source::stream_of;
use crate::write::{Place, Spill};
use crate::{Relation, Session};

pub(crate) struct Spool {
    source: Relation,
    schema: SchemaRef,
    kept: OnceLock<Kept>,
}

enum Kept {
    Here { file: Arc<Mutex<Spill>>, places: Vec<Place> },
    OnCluster { rows: Arc<dyn ExecutionPlan>, _parcels: Parcels },
}

impl Spool {
    /// An empty spool, and the relation that reads it.
    pub(crate) fn new(source: Relation) -> Result<(Arc<Self>, Relation)> {
        let mut columns = source.columns();
        // Names may repeat.
        columns.iter_mut().enumerate().for_each(|(index, column)| column.name = format!("{}_{index}", column.name));
        let spool = Arc::new(Self { source, schema: arrow_schema(&columns), kept: OnceLock::new() });
        Ok((Arc::clone(&spool), Relation::scan("source", spool, &columns)?))
    }

    pub(crate) fn fill(&self, session: &Session) -> Result<()> {
        let executor = session.executor()?;
        let plan = executor.plan(self.source.plan())?;
        let kept = if executor.is_remote() {
            let parcels = Parcels::new(Arc::clone(session.warehouse()));
            Kept::OnCluster { rows: parcels.keep(plan, &self.schema, executor)?, _parcels: parcels }
        } else {
            let mut file = Spill::new(&session.warehouse().config().home)?;
            let places = executor.merged(plan)?.map(|batch| file.put(&batch?)).collect::<Result<_>>()?;
            Kept::Here { file: Arc::new(Mutex::new(file)), places }
        };
        self.kept.set(kept).map_err(|_| Error::internal("a spool was filled twice"))
    }
}

#[async_trait]
impl TableProvider for Spool {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        state: &dyn catalog::Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        match self.kept.get().ok_or_else(|| to_datafusion(Error::internal("a spool was read before it was filled")))? {
            Kept::Here { file, places } => {
                let file = Arc::clone(file);
                let batches = Box::new(places.clone().into_iter().map(move |place| file.lock().get(place)));
                let table = StreamingTable::try_new(self.schema(), vec![stream_of(&self.schema, batches)])?;
                table.scan(state, projection, &[], limit).await
            }
            Kept::OnCluster { rows, .. } => {
                let Some(wanted) = projection else { return Ok(Arc::clone(rows)) };
                let wanted = ProjectionExprs::from_indices(wanted, &self.schema);
                Ok(Arc::new(ProjectionExec::try_new(wanted.iter().cloned(), Arc::clone(rows))?))
            }
        }
    }
}

impl fmt::Debug for Spool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Spool")
    }
}
