//! What happens to each batch between a reader and a writer. Most jobs have no steps, and their batches pass as they are.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use serde::{Deserialize, Serialize};
use skep_engine::Rejects;
use skep_error::{Error, Result};
use skep_types::{Column, Fitted, HiveType};

use super::convert::{self, Conversion};
use super::meter::Meter;
use super::transform::{EDIT_COMPLAINT, Filter, edit};
use crate::datax::job::files::{Kind, Origin};
use crate::datax::job::settings::Times;
use crate::datax::job::transformer::{Action, Edit, Transformer};
use crate::kept::Kept;

pub(super) struct Steps<'j> {
    times: &'j Times,
    /// Whether FLOAT and DOUBLE become text as a database prints them.
    has_plain_numbers: bool,
    /// The columns of text that a reader declared as numbers.
    numbers: Vec<usize>,
    pub(super) plan: Plan,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Plan {
    read: Vec<Column>,
    origins: Vec<Origin>,
    steps: Vec<(usize, Step)>,
    /// After the steps so far.
    pub(super) columns: Vec<Column>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    Convert(Conversion),
    Edit(Edit),
    /// The conversions are only for the test.
    Filter(Vec<Conversion>, Filter),
}

impl<'j> Steps<'j> {
    pub(super) fn new(read: Vec<Column>, times: &'j Times, has_plain_numbers: bool) -> Self {
        let origins = (0..read.len()).map(Origin::Field).collect();
        let plan = Plan { columns: read.clone(), read, origins, steps: Vec::new() };
        Self { times, has_plain_numbers, numbers: Vec::new(), plan }
    }

    /// The first step: a reader's `column`, whose fields are places in what is read.
    pub(super) fn pick(&mut self, picked: Option<Vec<(Kind, Origin)>>) -> Result<()> {
        let Some(picked) = picked else { return Ok(()) };
        let column = |(place, (_, origin)): (usize, &(Kind, Origin))| match origin {
            Origin::Field(field) => self.plan.read[*field].clone(),
            Origin::Constant(_) => Column::new(format!("constant{place}"), HiveType::String),
        };
        self.plan.columns = picked.iter().enumerate().map(column).collect();
        for (place, (kind, _)) in picked.iter().enumerate() {
            self.convert(place, convert::declared(self.type_of(place), kind, self.times)?);
            self.numbers.extend((*kind == Kind::Number).then_some(place));
        }
        self.plan.origins = picked.into_iter().map(|(_, origin)| origin).collect();
        Ok(())
    }

    pub(super) fn transform(&mut self, Transformer { column: place, action }: &Transformer) -> Result<()> {
        let (place, count) = (*place, self.plan.columns.len());
        if place >= count {
            return Err(Error::invalid(format!(
                "a transformer has `columnIndex` {place}, but {count} columns are read"
            ))
            .hint("the first column is 0"));
        }
        let mut as_text = self.towards(place, &HiveType::String)?;
        as_text.push(Conversion::Fit(HiveType::String, false));
        let step = match action {
            Action::Edit(edit) => {
                self.convert(place, as_text);
                self.numbers.retain(|&number| number != place);
                Step::Edit(edit.clone())
            }
            Action::Filter(test) => {
                let filter = Filter::new(test, self.type_of(place), self.numbers.contains(&place), self.times.zone)?;
                Step::Filter(if filter.wants_text() { as_text } else { Vec::new() }, filter)
            }
        };
        self.plan.steps.push((place, step));
        Ok(())
    }

    /// What a column goes through before it is fitted to a type.
    pub(super) fn towards(&self, place: usize, to: &HiveType) -> Result<Vec<Conversion>> {
        if self.has_plain_numbers && self.type_of(place).is_floating() && to.is_text() {
            return Ok(vec![Conversion::PlainNumber]);
        }
        convert::towards(self.type_of(place), to, self.times)
    }

    pub(super) fn convert(&mut self, place: usize, conversions: impl IntoIterator<Item = Conversion>) {
        for conversion in conversions {
            self.plan.columns[place].hive_type = conversion.hive_type();
            self.plan.steps.push((place, Step::Convert(conversion)));
        }
    }

    pub(super) fn type_of(&self, place: usize) -> &HiveType {
        &self.plan.columns[place].hive_type
    }
}

impl Plan {
    pub(super) fn apply(&self, batch: &RecordBatch, rejects: &Rejects, meter: &Meter) -> Result<RecordBatch> {
        let pick = |origin: &Origin| match origin {
            Origin::Field(field) => Arc::clone(batch.column(*field)),
            Origin::Constant(text) => Arc::new(StringArray::new_repeated(text, batch.num_rows())) as ArrayRef,
        };
        let mut arrays: Vec<_> = self.origins.iter().map(pick).collect();
        let mut kept = Kept::all(&self.read, &[], batch, rejects);
        for (place, step) in &self.steps {
            let (name, array) = (&self.columns[*place].name, &mut arrays[*place]);
            match step {
                Step::Convert(conversion) => *array = convert(&mut kept, name, array, conversion)?,
                Step::Edit(action) => {
                    let Fitted { array: edited, misfits, .. } = edit(action, array)?;
                    meter.failed_edits.fetch_add(reject(&mut kept, name, array, &misfits, EDIT_COMPLAINT)?, Relaxed);
                    *array = edited;
                }
                Step::Filter(conversions, filter) => {
                    let tested =
                        conversions.iter().try_fold(Arc::clone(array), |it, by| convert(&mut kept, name, &it, by))?;
                    let passing = filter.passes(&tested)?.into_iter().enumerate().filter(|(_, passes)| *passes);
                    meter.filtered.fetch_add(passing.filter(|(row, _)| kept.drop(*row)).count() as u64, Relaxed);
                }
            }
        }
        kept.finish(&self.columns, arrays)
    }
}

/// Counts the rows that were still there.
fn reject(kept: &mut Kept, name: &str, array: &ArrayRef, misfits: &[usize], complaint: &str) -> Result<u64> {
    kept.reject(array, misfits, |value, row| Error::refused(format!("{name} = {value} {complaint}{row}")))
}

fn convert(kept: &mut Kept, name: &str, array: &ArrayRef, conversion: &Conversion) -> Result<ArrayRef> {
    let Fitted { array: converted, misfits, .. } = conversion.apply(array)?;
    reject(kept, name, array, &misfits, &conversion.complaint()).map(|_| converted)
}
