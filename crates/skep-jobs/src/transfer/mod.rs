//! A copy from any source to any target, for the drop-in commands.
//!
//! [`Transfer::begin`] locks the [`Target`]. One of the `read` methods, or [`Transfer::find`] for files, gives an
//! [`Input`], which the caller may reshape. [`Transfer::write`] then publishes all of its rows, or none.
//! [`Transfer::copy`] does both for databases, which a cluster's executor can read.

mod bookmark;
mod databases;
mod files;
mod folder;
mod input;
mod intake;
mod names;
mod owner;
mod reading;
mod run;
mod table;
mod target;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_config::{Connection, Tolerance};
use skep_databases::{Export, Exported};
use skep_engine::{Advice, Batches, Destination, Session, Written};
use skep_error::{Context, Error, Result};
use skep_types::Column;
use skep_warehouse::{Layout, Location, Staging, Table, TableName, Writer};

pub use self::bookmark::Bookmark;
pub use self::databases::{Databases, Snapshots};
pub use self::files::Files;
use self::folder::FolderPlan;
pub use self::input::Input;
use self::intake::{Fetch, Filled, Rules, Sink};
pub use self::intake::{Intake, Recipe};
pub use self::names::{FileNames, Stem};
use self::table::TablePlan;
pub use self::target::{
    Consumer, Creation, Existing, FolderFormat, FolderTarget, Matching, Named, TableTarget, Target,
};
use crate::partitions::{fixed_values, has_value};

/// What becomes of values and rows that do not fit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Limits {
    /// The target's settings in `config.toml` fill in what this leaves open.
    pub tolerance: Tolerance,
    /// The share of the rows read that may be rejected, from 0 to 1. It is checked at the end, before the commit.
    pub rejected_fraction: Option<f64>,
    /// Fails if every row is rejected, whatever the limits are. For a job that deletes what its target holds.
    pub needs_a_sound_row: bool,
    pub advice: Advice,
}

/// What a committed transfer did.
#[derive(Debug, Clone, Default)]
pub struct Transferred {
    /// With those that were rejected, or that a reshaping left out.
    pub rows_read: u64,
    pub written: Written,
    /// Zero dates, which became NULL.
    pub zero_dates: u64,
    pub exported: Option<Exported>,
}

/// Holds the target's write lock. Dropping it leaves everything as it was.
#[must_use]
pub struct Transfer<'a> {
    plan: Plan<'a>,
    intake: Intake<'a>,
}

enum Plan<'a> {
    Files(Box<dyn FilePlan>, Writer),
    Database(Box<(Connection, Export)>),
    Consumer(Consumer<'a>),
}

/// A table or a folder that is locked.
trait FilePlan {
    fn table(&self) -> Option<(&Table, &Layout)>;

    /// The context of its errors.
    fn failure(&self) -> String;

    /// How and where rows with these columns are staged.
    fn prepare(&self, session: &Session, writer: &mut Writer, columns: &[Column]) -> Result<(Sink, Staging)>;

    fn publish(
        &self,
        session: &Session,
        writer: Writer,
        columns: &[Column],
        filled: Filled,
        staging: &Staging,
    ) -> Result<Transferred>;
}

impl<'a> Transfer<'a> {
    /// Waits for the target's lock, and refuses what can be refused before any row is read.
    pub fn begin(session: &'a Session, target: Target<'a>, mut limits: Limits) -> Result<Self> {
        let config = session.warehouse().config();
        let (plan, name, settings) = match target {
            Target::Table(target) => {
                let name = target.name.to_string();
                let (plan, writer) = TablePlan::lock(session, *target)?;
                (Plan::Files(Box::new(plan), writer), name.clone(), config.tolerance(&name))
            }
            Target::Folder(target) => {
                let (plan, writer) = FolderPlan::lock(session, *target)?;
                let name = plan.name();
                (Plan::Files(Box::new(plan), writer), name.clone(), config.tolerance(&name))
            }
            Target::Database(target) => {
                let (connection, export) = &*target;
                let (name, settings) =
                    (export.table.clone(), crate::export::settings(config, connection, &export.table));
                (Plan::Database(target), name, settings)
            }
            Target::Consumer(name, consume) => {
                let settings = config.tolerance(&name);
                (Plan::Consumer(consume), name, settings)
            }
        };
        let by_fraction = limits.rejected_fraction.filter(|&it| it > 0.0).map(|_| u64::MAX);
        limits.tolerance.max_rejects = limits.tolerance.max_rejects.or(by_fraction);
        limits.tolerance = limits.tolerance.or(settings);
        Ok(Self { plan, intake: Intake::new(session, Rules { name, limits, standing: None }) })
    }

    /// The table that is written, directly or through its folder, and the columns and format that its new files will
    /// have. Values are converted to those columns' types if that leaves them intact.
    pub fn table(&self) -> Option<(&Table, &Layout)> {
        match &self.plan {
            Plan::Files(plan, _) => plan.table(),
            Plan::Database(_) | Plan::Consumer(_) => None,
        }
    }

    /// With the target's settings filled in.
    pub fn tolerance(&self) -> &Tolerance {
        &self.intake.rules.limits.tolerance
    }

    /// Each reader's batches have the types of `columns`. They are read side by side, and a file is written for each.
    pub fn read_batches(&self, columns: Vec<Column>, readers: Vec<Batches>) -> Input<'a> {
        self.intake.session.progress().start(None);
        Input::of_batches(self.intake.session, &self.intake.rejects, columns, readers)
    }

    /// A table's columns and then its partition keys, in the partitions whose keys have these values.
    pub fn read_table(&self, name: &TableName, partition: &[(String, String)]) -> Result<Input<'a>> {
        let warehouse = self.intake.session.warehouse();
        let guard = warehouse.read([name.clone()])?;
        let table = warehouse.table(name)?;
        let mut relation = self.intake.session.scan(&table)?;
        for (key, value) in table.partition_keys.iter().zip(fixed_values(&table, partition, &[])?) {
            let Some(value) = value else { continue };
            let condition = has_value(&skep_hiveql::quote_name(&key.name), key, &value);
            relation = skep_hiveql::parse_expression(&condition)
                .and_then(|parsed| relation.filter(&parsed, &self.intake.session.environment()?))?;
        }
        self.intake.session.progress().start(None);
        Ok(Input::of_relation(self.intake.session, &self.intake.rejects, relation, guard))
    }

    /// Lists the files that paths or globs stand for. A folder stands for the files in it, and if `recursive` for
    /// those further down too. Hidden and empty files are passed over, but a path that matches nothing is an error.
    pub fn find(&self, paths: &[Location], recursive: bool) -> Result<Files<'a>> {
        Files::find(self.intake.session, Arc::clone(&self.intake.rejects), paths, recursive)
    }

    pub fn write(self, input: Input<'a>) -> Result<Transferred> {
        let (Self { plan, intake }, columns) = (self, input.columns());
        let (session, limits) = (intake.session, &intake.rules.limits);
        match plan {
            Plan::Files(plan, mut writer) => {
                let (sink, staging) = plan.prepare(session, &mut writer, &columns).context(|| plan.failure())?;
                let filled = intake.fill(input, &sink, &staging)?;
                plan.publish(session, writer, &columns, filled, &staging).context(|| sink.failure)
            }
            _ if intake.mark.is_some() => Err(Error::internal("a bookmark moves only with files")),
            Plan::Database(target) => input.start(limits)?.export(session, &target.0, target.1),
            Plan::Consumer(consume) => input.start(limits)?.feed(session, consume),
        }
    }

    /// Writes the rows that `recipe` makes of the databases, if it makes any.
    pub fn copy<R: Recipe>(mut self, databases: Databases, recipe: &mut R) -> Result<Option<Transferred>> {
        let Plan::Files(plan, mut writer) = self.plan else {
            return recipe.rows(databases, &mut self.intake)?.map(|input| self.write(input)).transpose();
        };
        let (Intake { session, rules, .. }, columns) = (self.intake, recipe.columns());
        let (sink, staging) = plan.prepare(session, &mut writer, &columns).context(|| plan.failure())?;
        let stays = databases.are_only_here();
        let filled;
        (*recipe, filled) =
            session.carry_out(Fetch { databases, recipe: recipe.clone(), rules, sink }, &staging, stays)?;
        filled?
            .map(|filled| plan.publish(session, writer, &columns, filled, &staging).context(|| plan.failure()))
            .transpose()
    }
}

/// The refusal for rows that do not have one value for each column of their table.
fn check_width(given: usize, destination: &Destination) -> Result<()> {
    let wanted = destination.columns.iter().chain(destination.dynamic_keys()).map(|it| it.name.as_str());
    let wanted: Vec<_> = wanted.collect();
    if given == wanted.len() {
        return Ok(());
    }
    Err(Error::refused(format!("the rows have {given} columns, but {} has {}", destination.name, wanted.len()))
        .hint(format!("they are filled by position: {}", wanted.join(", "))))
}
