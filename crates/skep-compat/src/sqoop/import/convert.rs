//! Changing values on their way, a whole column at a time. A column that needs nothing is not touched.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringBuilder, TimestampMicrosecondArray, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Date32Type, Int64Type};
use serde::{Deserialize, Serialize};
use skep_databases::Description;
use skep_engine::Rejects;
use skep_error::{Error, Result};
use skep_formats::Spelling;
use skep_jobs::transfer::Input;
use skep_types::calendar::Civil;
use skep_types::java::instants;
use skep_types::java::zone::Zone;
use skep_types::{Column, Fitted, HiveType, fit_each, parse};

use crate::kept::Kept;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Step {
    /// To another type that holds the same value.
    Fit(HiveType),
    /// 0 and 1 to a boolean.
    Flag,
    /// A year to its first day.
    NewYear,
    /// From UTC.
    WallClock(Zone),
    /// A date, a timestamp or a time of day on this zone's clock, to milliseconds since 1970.
    Millis(Zone),
    Spell(Spelling),
    /// LF, CR and 0x01 to this.
    Replace(String),
}

/// One column as it is written.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Output {
    pub(super) column: Column,
    /// `None` is NULL.
    source: Option<usize>,
    steps: Vec<Step>,
}

impl Output {
    pub(super) fn of(place: usize, column: &Column) -> Self {
        Self { column: column.clone(), source: Some(place), steps: Vec::new() }
    }

    pub(super) fn null(column: &Column) -> Self {
        Self { column: column.clone(), source: None, steps: Vec::new() }
    }

    pub(super) fn then(mut self, step: Step, gives: HiveType) -> Self {
        self.steps.push(step);
        self.column.hive_type = gives;
        self
    }

    pub(super) fn fit(self, to: HiveType) -> Self {
        if self.column.hive_type == to { self } else { self.then(Step::Fit(to.clone()), to) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Conversion {
    sources: Vec<Column>,
    key: Vec<usize>,
    outputs: Vec<Output>,
    pub(super) columns: Vec<Column>,
}

impl Conversion {
    pub(super) fn new(description: &Description, outputs: Vec<Output>) -> Self {
        let columns = outputs.iter().map(|output| output.column.clone()).collect();
        Self { sources: description.columns.clone(), key: description.key.clone(), outputs, columns }
    }

    pub(super) fn apply(self, input: Input<'_>) -> Result<Input<'_>> {
        let is_untouched = |(place, output): (usize, &Output)| output.source == Some(place) && output.steps.is_empty();
        if self.outputs.iter().enumerate().all(is_untouched) {
            return Ok(input);
        }
        input.map(self.columns.clone(), move |batch, rejects| self.convert(&batch, rejects))
    }

    fn convert(&self, batch: &RecordBatch, rejects: &Rejects) -> Result<RecordBatch> {
        let (mut arrays, mut kept) = (Vec::new(), Kept::all(&self.sources, &self.key, batch, rejects));
        for Output { column, source, steps } in &self.outputs {
            let Some(place) = *source else {
                arrays.push(new_null_array(&column.hive_type.to_arrow(), batch.num_rows()));
                continue;
            };
            let mut array = Arc::clone(batch.column(place));
            for step in steps {
                let next = Fitted::of(&array, step.apply(&array)?);
                kept.reject(batch.column(place), &next.misfits, |value, row| {
                    let name = &self.sources[place].name;
                    let (flaw, way_out) = step.refusal(name);
                    Error::refused(format!("{name} = {value} {flaw}{row}")).hint(way_out)
                })?;
                array = next.array;
            }
            arrays.push(array);
        }
        kept.finish(&self.columns, arrays)
    }
}

impl Step {
    /// Gives NULL for a value that it cannot keep.
    fn apply(&self, array: &ArrayRef) -> Result<ArrayRef> {
        Ok(match self {
            Self::Fit(to) => fit_each(array, to, false)?.array,
            Self::Flag => fit_each(array, &HiveType::Boolean, false)?.array,
            Self::NewYear => {
                let first_day = |year| Some(Civil { year: i32::try_from(year).ok()?, ..Civil::from_days(0) }.days());
                let years = cast(array, &DataType::Int64).map_err(Error::internal)?;
                Arc::new(years.as_primitive::<Int64Type>().unary_opt::<_, Date32Type>(first_day))
            }
            Self::WallClock(zone) => instants::to_local(array, *zone).array,
            Self::Millis(zone) => instants::to_millis(&with_day(array), *zone).array,
            Self::Spell(spelling) => spelling.apply(array)?,
            Self::Replace(with) => replace_delimiters(array, with),
        })
    }

    fn refusal(&self, column: &str) -> (String, String) {
        let as_text = format!("keep it as text, with --map-column-java {column}=String");
        match self {
            Self::Flag => (
                "is neither 0 nor 1, and JDBC reads TINYINT(1) as a boolean".to_owned(),
                "add tinyInt1isBit=false to the URL's parameters, to keep the number".to_owned(),
            ),
            Self::Fit(to) => (format!("does not fit {to}"), as_text),
            _ => ("cannot be told in whole milliseconds since 1970".to_owned(), as_text),
        }
    }
}

/// Java puts a time of day, which is text here, on the first day of 1970.
fn with_day(array: &ArrayRef) -> ArrayRef {
    let Some(times) = array.as_string_opt::<i32>() else { return Arc::clone(array) };
    let mut text = b"1970-01-01 ".to_vec();
    let date = text.len();
    let of_time = |time: Option<&str>| {
        text.splice(date.., time?.bytes());
        parse::timestamp(&text)?.if_exact()
    };
    Arc::new(times.iter().map(of_time).collect::<TimestampMicrosecondArray>())
}

fn replace_delimiters(array: &ArrayRef, with: &str) -> ArrayRef {
    let texts = array.as_string::<i32>();
    let find = |bytes: &[u8]| memchr::memchr3(b'\n', b'\r', 1, bytes);
    if find(texts.value_data()).is_none() {
        return Arc::clone(array);
    }
    let (mut replaced, mut value) =
        (StringBuilder::with_capacity(texts.len(), texts.value_data().len()), String::new());
    for text in texts {
        let Some(mut rest) = text else {
            replaced.append_null();
            continue;
        };
        value.clear();
        while let Some(at) = find(rest.as_bytes()) {
            value.extend([&rest[..at], with]);
            rest = &rest[at + 1..];
        }
        value.push_str(rest);
        replaced.append_value(&value);
    }
    Arc::new(replaced.finish())
}
