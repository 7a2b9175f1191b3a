//! Which statements a client may run. No match here has a wildcard, so a new kind of statement must be decided.

use skep_error::{Error, Result};
use skep_formats::AvroFormat;
use skep_hiveql::ast::{
    Constraint, CreateTable, FunctionStatement, Property, ResourceVerb, RowFormat, Rule, Statement, TableChange, Task,
    ViewChange, ViewSource,
};
use skep_warehouse::View;

use super::never;
use crate::resolve::resolve_constant;
use crate::{Session, jdbc};

/// By these, skep, Hive or Spark reads a table from another place than its LOCATION, or with other code.
const REDIRECTING: [&str; 5] = ["path", "location", "metadata_location", "storage_handler", "table_type"];
const SPARK_DEFINITION: &str = "spark.sql.sources.";

impl Session {
    pub(crate) fn check_allowed(&self, statement: &Statement) -> Result<()> {
        let Some(confinement) = self.confinement else { return Ok(()) };
        if self.writes(statement)? && !confinement.allows_writes {
            return Err(Error::refused("this server is read-only, and the statement writes")
                .hint("start skep serve with --allow-writes"));
        }
        Ok(())
    }

    /// Whether it changes more than the session. It is an error if no client may run it.
    fn writes(&self, statement: &Statement) -> Result<bool> {
        match statement {
            // EXPLAIN only resolves the query of its statement.
            Statement::Query(_)
            | Statement::Explain(_)
            | Statement::Use(_)
            | Statement::Cache(_)
            | Statement::Show(_)
            | Statement::Describe(_)
            | Statement::Set(_)
            | Statement::Reset(_) => Ok(false),
            Statement::Insert(_)
            | Statement::InsertDirectory(_)
            | Statement::MultiInsert(_)
            | Statement::LoadData(_)
            | Statement::CreateDatabase(_)
            | Statement::AlterDatabase { .. }
            | Statement::DropDatabase { .. }
            | Statement::Truncate { .. }
            | Statement::Repair { .. } => Ok(true),
            Statement::DropTable { name, .. } | Statement::DropView { name, .. } => {
                Ok(self.temporaries.find(name).is_none())
            }
            Statement::CreateTable(create) => self.check_table(create).map(|()| true),
            Statement::AlterTable(alter) => self.check_change(&alter.change).map(|()| true),
            Statement::CreateStoredView(create) => self.check_properties(&create.properties).map(|()| true),
            Statement::AlterView(alter) => match &alter.change {
                ViewChange::Query(_) => Ok(true),
                ViewChange::AsTable(change) => self.check_change(change).map(|()| true),
            },
            Statement::CreateView(create) => match &create.source {
                ViewSource::Provider { provider, .. } if jdbc::is_named_by(provider) => {
                    Err(never("connect to a database from the server").at(provider.name.span))
                }
                ViewSource::Provider { provider, .. } => {
                    provider.options.iter().try_for_each(|option| self.check_schema_url(option)).map(|()| false)
                }
                ViewSource::Query { .. } => Ok(false),
            },
            Statement::Function(statement) => match statement {
                // It would hide the built-in function of its name in everyone's jobs, and Hive would load its jars.
                FunctionStatement::Create(create) if !create.temporary => {
                    Err(never("create a permanent function").hint("or write CREATE TEMPORARY MACRO"))
                }
                FunctionStatement::Drop { .. } => Ok(true),
                FunctionStatement::Create(_)
                | FunctionStatement::CreateMacro { .. }
                | FunctionStatement::DropTemporary(_)
                | FunctionStatement::Reload => Ok(false),
            },
            Statement::Resource(command) => match command.verb {
                ResourceVerb::Add => Err(never("add files, jars or archives")),
                ResourceVerb::List | ResourceVerb::Delete => Ok(false),
            },
            Statement::Upkeep(upkeep) => match &upkeep.task {
                Task::Check => Ok(false),
                Task::AddConstraint(constraint) => self.check_constraint(constraint).map(|()| true),
                Task::Statistics(_)
                | Task::Touch
                | Task::Concatenate
                | Task::Exchange(_)
                | Task::SetOwner(_)
                | Task::SetSkew(_)
                | Task::DropConstraint(_)
                | Task::UnsetSerdeProperties(_) => Ok(true),
            },
        }
    }

    fn check_table(&self, create: &CreateTable) -> Result<()> {
        if let Some(RowFormat::Serde { properties, .. }) = &create.storage.row_format {
            self.check_properties(properties)?;
        }
        create.storage.using.iter().try_for_each(|using| self.check_properties(&using.options))?;
        create.constraints.iter().try_for_each(|constraint| self.check_constraint(constraint))?;
        self.check_properties(&create.properties)
    }

    fn check_change(&self, change: &TableChange) -> Result<()> {
        match change {
            TableChange::SetProperties(properties) | TableChange::SetSerde { properties, .. } => {
                self.check_properties(properties)
            }
            TableChange::Rename(_)
            | TableChange::Columns { .. }
            | TableChange::RetypeKey(_)
            | TableChange::AddPartitions { .. }
            | TableChange::DropPartitions { .. }
            | TableChange::RenamePartition { .. }
            | TableChange::Buckets { .. }
            | TableChange::UnsetProperties { .. }
            | TableChange::SetLocation { .. }
            | TableChange::SetFileFormat { .. } => Ok(()),
        }
    }

    /// Whatever the table's format is now, since that can be changed later.
    fn check_properties(&self, properties: &[Property]) -> Result<()> {
        properties.iter().try_for_each(|property @ Property { key, span, .. }| {
            let lower = key.to_lowercase();
            if REDIRECTING.contains(&lower.as_str()) || lower.starts_with(SPARK_DEFINITION) || View::describes_text(key)
            {
                return Err(never(format_args!("set the property {key}")).at(*span));
            }
            self.check_schema_url(property)
        })
    }

    fn check_schema_url(&self, Property { key, value, span }: &Property) -> Result<()> {
        if key.to_lowercase() == AvroFormat::SCHEMA_URL && value != "none" {
            self.warehouse.locate(value).map_err(|error| error.at(*span))?;
        }
        Ok(())
    }

    /// The owner's jobs compute a DEFAULT too.
    fn check_constraint(&self, constraint: &Constraint) -> Result<()> {
        match &constraint.rule {
            Some(Rule::Default { value, .. }) => skep_hiveql::parse_expression(&value.value)
                .and_then(|default| resolve_constant(&default, &self.environment()?))
                .map(drop)
                .map_err(|error| error.unplaced().at(value.span)),
            Some(Rule::NotNull { .. }) | None => Ok(()),
        }
    }
}
