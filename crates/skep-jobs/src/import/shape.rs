//! The columns that an import offers: the source's, then the computed ones and the dynamic partition keys.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_engine::{Batches, Relation, Session};
use skep_error::{Error, Excerpt, Result};
use skep_functions::Environment;
use skep_types::{Column, HiveType};

use super::sources::Copy;
use super::{Import, ImportSource};

/// What a job does to the rows that it reads.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shape {
    /// A database has applied its own already.
    condition: Option<String>,
    add: Vec<(String, String)>,
    partition_by: Vec<(String, String)>,
    environment: Environment,
}

impl Shape {
    pub(super) fn new(session: &Session, job: &Import) -> Result<Self> {
        let named = job.add.iter().chain(&job.partition_by).chain(&job.partition);
        if let Some(twice) = named.map(|(name, _)| name.to_lowercase()).duplicates().next() {
            return Err(Error::usage(format!("`{twice}` is given a value twice")));
        }
        Ok(Self {
            condition: job.condition.clone().filter(|_| matches!(job.source, ImportSource::File(_))),
            add: job.add.clone(),
            partition_by: job.partition_by.clone(),
            environment: session.environment()?,
        })
    }

    /// A computed column takes the place of a source column of the same name. Each sees those before it.
    pub(super) fn offer(&self, copy: &Copy, readers: Vec<Batches>) -> Result<Relation> {
        let mut columns = copy.description.columns.clone();
        columns.iter_mut().for_each(|column| column.name = column.name.to_lowercase());
        if let Some(twice) = columns.iter().map(|column| &column.name).duplicates().next() {
            return Err(Error::invalid(format!("the source has two columns named `{twice}`"))
                .hint("give one of them another name with AS, in a --query"));
        }

        let mut relation = Relation::from_readers(&copy.name.to_lowercase(), &columns, readers)?;
        if let Some(condition) = &self.condition {
            relation = skep_hiveql::parse_expression(condition)
                .and_then(|expression| relation.filter(&expression, &self.environment))
                .map_err(|error| error.within(Excerpt::of_flag("--where", condition)))?;
        }
        let added = self.add.iter().map(|it| ("--add", it));
        for (flag, (name, expression)) in added.chain(self.partition_by.iter().map(|it| ("--partition-by", it))) {
            let value = skep_hiveql::parse_expression(expression)
                .and_then(|expression| relation.resolve(&expression, &self.environment))
                .map_err(|error| error.within(Excerpt::of_flag(flag, expression)))?;
            let names = relation.columns().into_iter().map(|column| column.name);
            let mut values = names.enumerate().map(|(position, name)| (name, relation.column(position))).collect_vec();
            match values.iter_mut().find(|(known, _)| *known == name.to_lowercase()) {
                Some((_, replaced)) => *replaced = value,
                None => values.push((name.to_lowercase(), value)),
            }
            relation = relation.project(values)?;
        }
        Ok(relation)
    }

    /// The offered columns as a table would declare them.
    pub(super) fn offered_columns(&self, copy: &Copy) -> Result<Vec<Column>> {
        let declare = |(position, column): (usize, Column)| Column {
            comment: copy.description.columns.get(position).and_then(|column| column.comment.clone()),
            hive_type: if column.hive_type == HiveType::Void { HiveType::String } else { column.hive_type },
            name: column.name,
        };
        Ok(self.offer(copy, Vec::new())?.columns().into_iter().enumerate().map(declare).collect())
    }
}

/// The columns that the command gives values of its own. `--partition-by day=day` only copies one.
pub(super) fn computed(job: &Import) -> Vec<&str> {
    let is_copy =
        |(name, value): &&(String, String)| value.trim().trim_matches('`').to_lowercase() == name.to_lowercase();
    let expressions = job.add.iter().chain(&job.partition_by).filter(|pair| !is_copy(pair));
    expressions.chain(&job.partition).map(|(name, _)| name.as_str()).collect()
}
