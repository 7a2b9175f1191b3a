//! Writing a plan's rows as staged files. Each of the plan's streams is checked, divided and encoded on its own thread.

mod buckets;
mod cluster;
mod conform;
mod delegation;
mod partitions;
mod rejects;
mod spill;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use skep_config::Tolerance;
use skep_error::Result;
use skep_formats::FileFormat;
use skep_types::Column;
use skep_warehouse::{Buckets, Change, DEFAULT_PARTITION, Fill, NewFile, Rule, Staging, Table};

use self::buckets::Bucket;
pub(crate) use self::cluster::Part;
use self::conform::Conformer;
use self::partitions::{PartitionedWriter, SetAside};
pub use self::rejects::{Advice, Rejects};
pub use self::spill::{Place, Spill, scratch_file};
use crate::Session;
use crate::buckets::Placement;

/// What all the streams of one write may hold in memory between them.
const MEMORY_BYTES: usize = 128 << 20;

/// What the files must hold. The input has one column for each of `columns`, then one for each dynamic partition key,
/// then any others. Values of another type are converted if that leaves them intact.
#[derive(Clone, Serialize, Deserialize)]
pub struct Destination {
    /// What messages call it.
    pub name: String,
    pub columns: Vec<Column>,
    pub format: FileFormat,
    /// Each partition key, with its value if that is the same for all rows.
    pub partition: Vec<(Column, Option<String>)>,
    pub buckets: Option<Buckets>,
    /// The names of the columns that may not be NULL.
    pub required: Vec<String>,
    pub tolerance: Tolerance,
    /// The input columns by which a message names a row.
    pub row_key: Vec<usize>,
}

impl Destination {
    pub fn dynamic_keys(&self) -> impl Iterator<Item = &Column> {
        self.partition.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key)
    }

    /// A partition's values, given those of the dynamic keys. NULL and the empty string go to the default partition.
    pub fn partition_values(&self, dynamic: impl Iterator<Item = Option<String>>) -> Vec<String> {
        let mut dynamic = dynamic.map(|value| value.filter(|text| !text.is_empty()));
        let values = self.partition.iter().map(|(_, fixed)| fixed.clone().or_else(|| dynamic.next().flatten()));
        values.map(|value| value.unwrap_or_else(|| DEFAULT_PARTITION.to_owned())).collect()
    }

    /// The one partition that is written, unless a key is dynamic. An unpartitioned table has one, with no values.
    pub fn static_partition(&self) -> Option<Vec<String>> {
        self.partition.iter().map(|(_, value)| value.clone()).collect()
    }
}

/// What a write did to its rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub rows: u64,
    pub partitions: usize,
    pub rounded_values: u64,
    /// Values in which delimiters were replaced.
    pub replaced_values: u64,
    pub rejected_rows: u64,
    pub rejects_file: Option<PathBuf>,
}

/// Files that wait to be published.
#[derive(Default, Serialize, Deserialize)]
#[must_use]
pub struct Staged {
    pub written: Written,
    /// By partition values. A static partition is here even if it has no files.
    #[serde(serialize_with = "to_pairs", deserialize_with = "from_pairs")]
    pub files: Files,
}

type Files = BTreeMap<Vec<String>, Vec<NewFile>>;

/// JSON has only text for keys.
fn to_pairs<S: Serializer>(files: &Files, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files)
}

fn from_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Files, D::Error> {
    Vec::<(_, _)>::deserialize(deserializer).map(Files::from_iter)
}

impl Staged {
    fn nothing_for(destination: &Destination) -> Self {
        let files = Files::from_iter(destination.static_partition().map(|values| (values, Vec::new())));
        Self { written: Written::default(), files }
    }

    fn add(&mut self, Self { written, files }: Self) {
        self.written.rows += written.rows;
        self.written.rounded_values += written.rounded_values;
        self.written.replaced_values += written.replaced_values;
        files.into_iter().for_each(|(values, files)| self.files.entry(values).or_default().extend(files));
    }

    pub fn fill(self, change: &mut Change, table: &Table, fill: Fill) -> Result<Written> {
        change.look_up(table, self.files.keys())?;
        change.list_ahead(table, self.files.keys());
        self.files.into_iter().try_for_each(|(values, files)| change.fill(table, &values, files, fill))?;
        Ok(self.written)
    }
}

impl Session {
    /// The table's own columns, format and tolerance. `fixed` has an entry for each partition key.
    pub fn destination(&self, table: &Table, fixed: Vec<Option<String>>) -> Result<Destination> {
        let is_required = |column: &&Column| table.notes.rules_of(column).any(|rule| *rule == Rule::NotNull);
        Ok(Destination {
            name: table.name.to_string(),
            columns: table.layout.columns.clone(),
            format: self
                .settings
                .compress(self.warehouse().format_of(table, &table.layout)?, &table.properties_of(&table.layout))?,
            partition: table.partition_keys.iter().cloned().zip(fixed).collect(),
            buckets: table.layout.buckets.clone(),
            required: table.layout.columns.iter().filter(is_required).map(|column| column.name.clone()).collect(),
            tolerance: self.warehouse().config().tolerance(&table.name.to_string()),
            row_key: vec![0],
        })
    }

    pub(crate) fn stage_plan(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        input: &[Column],
        destination: &Destination,
        staging: &Staging,
        rejects: &Rejects,
    ) -> Result<Staged> {
        if self.executor()?.is_remote() && self.warehouse().is_seen_by_executors(staging.folder()) {
            return self.stage_on_cluster(plan, input, destination, staging, rejects);
        }
        let memory = MEMORY_BYTES / plan.output_partitioning().partition_count().max(1);
        let stage = |batches: &mut dyn Iterator<Item = _>| {
            self.stage_stream(batches, input, destination, staging, rejects, memory)
        };
        let (mut staged, mut spills, mut pieces) = (Staged::nothing_for(destination), Vec::new(), Vec::new());
        for (part, waiting) in self.executor()?.for_each_stream(plan, stage)? {
            staged.add(part);
            if let Some((spill, own)) = waiting {
                spills.push(Mutex::new(spill));
                pieces.push(own);
            }
        }
        let read = Arc::new(move |stream: usize, place| spills[stream].lock().get(place));
        staged.add(self.write_buckets(Bucket::all(pieces, destination), read, destination, staging)?);
        self.finish_staging(staged, rejects)
    }

    /// The rows of a bucketed table get no files yet, since each bucket has one for all the streams.
    fn stage_stream(
        &self,
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
        input: &[Column],
        destination: &Destination,
        staging: &Staging,
        rejects: &Rejects,
        memory: usize,
    ) -> Result<(Staged, Option<SetAside>)> {
        let (home, placement) = (&self.warehouse().config().home, self.placement(destination)?);
        let mut conformer = Conformer::new(input, destination, rejects);
        let mut writer = PartitionedWriter::new(destination, placement.as_ref(), staging, home, memory);
        for batch in batches {
            let batch = batch?;
            writer.write(&conformer.conform(&batch)?)?;
            self.progress().add(batch.num_rows());
        }
        let mut staged = Staged { written: conformer.finish(), files: Files::new() };
        if placement.is_some() {
            return Ok((staged, writer.set_aside()?));
        }
        for (values, file) in writer.finish()? {
            staged.files.entry(values).or_default().push(NewFile::numbered(file, destination.format.suffix()));
        }
        Ok((staged, None))
    }

    fn placement(&self, destination: &Destination) -> Result<Option<Placement>> {
        destination.buckets.as_ref().map(|buckets| Placement::new(self, buckets, &destination.columns)).transpose()
    }

    fn finish_staging(&self, mut staged: Staged, rejects: &Rejects) -> Result<Staged> {
        staged.written.partitions = staged.files.keys().filter(|values| !values.is_empty()).count();
        (staged.written.rejected_rows, staged.written.rejects_file) = rejects.finish()?;
        self.progress().check()?;
        Ok(staged)
    }
}
