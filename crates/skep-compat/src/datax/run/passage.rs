//! A job's rows on their way from its reader to its writer.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use skep_engine::Session;
use skep_error::Result;
use skep_jobs::transfer::{Databases, Input, Intake, Recipe};
use skep_types::Column;

use super::Meter;
use super::steps::Plan;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Passage {
    pub(super) plan: Plan,
    #[serde(serialize_with = "send", deserialize_with = "receive")]
    pub(super) meter: Arc<Meter>,
    /// How many rows the job's earlier transfers set aside.
    pub(super) rejected: u64,
    /// The most to each database that is read.
    pub(super) connections: Option<usize>,
}

fn send<S: Serializer>(meter: &Meter, serializer: S) -> Result<S::Ok, S::Error> {
    meter.serialize(serializer)
}

fn receive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Meter>, D::Error> {
    Meter::deserialize(deserializer).map(Arc::new)
}

impl Passage {
    pub(super) fn apply<'a>(&self, input: Input<'a>, session: &Session) -> Result<Input<'a>> {
        let (Self { plan, meter, rejected, .. }, progress) = (self.clone(), Arc::clone(session.progress()));
        input.map(self.columns(), move |batch, rejects| {
            let batch = plan.apply(&batch, rejects, &meter)?;
            meter.pass(&batch, rejected + rejects.count(), &progress).map(|()| batch)
        })
    }
}

impl Recipe for Passage {
    const NAME: &str = "DataX job";

    fn columns(&self) -> Vec<Column> {
        self.plan.columns.clone()
    }

    fn rows<'a>(&mut self, databases: Databases, intake: &mut Intake<'a>) -> Result<Option<Input<'a>>> {
        self.apply(intake.read_databases(databases.snapshot(self.connections)?)?, intake.session()).map(Some)
    }
}
