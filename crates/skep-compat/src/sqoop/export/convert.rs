//! What Sqoop makes of a value, where that is not what it looks like.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use skep_databases::SourceType;
use skep_error::{Error, Result};
use skep_formats::{Field, Spelling};
use skep_jobs::transfer::Input;
use skep_types::java::instants;
use skep_types::java::zone::Zone;
use skep_types::{Column, Fitted, HiveType, Printer, arrow_schema, fit_each};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Conversion {
    None,
    /// Text for a column of another type, where an empty field is NULL, and so is the token for such columns.
    Blank,
    /// Likewise, and the words for true and false are digits.
    Flag,
    /// Milliseconds since 1970, as Sqoop's Parquet and Avro hold times, to the machine's wall clock.
    Millis,
    MillisToTimeOfDay,
    MillisToUtc,
    /// From the machine's wall clock, for a column that has a zone.
    ToUtc,
    NearestFloat,
}

impl Conversion {
    /// The type to read a field as, and what then to do. `stored` is its type in a file that declares one.
    pub(super) fn of_field(
        stored: Option<&HiveType>,
        column: &HiveType,
        source_type: SourceType,
        round: bool,
    ) -> (HiveType, Self) {
        if let Some(conversion) = stored.and_then(|stored| Self::of_millis(stored, column, source_type)) {
            return (HiveType::BigInt, conversion);
        }
        match (column, source_type) {
            (_, SourceType::Instant) => (HiveType::Timestamp, Self::ToUtc),
            (_, SourceType::TinyInt1 { .. } | SourceType::Bit(2..)) => (HiveType::String, Self::Flag),
            (_, SourceType::Time | SourceType::WideDecimal) => (HiveType::String, Self::Blank),
            (HiveType::Float | HiveType::Double, _) => (column.clone(), Self::None),
            // A reader refuses the digits that the export is to round.
            _ if column.is_nested() || (round && (column.is_numeric() || column.is_temporal())) => {
                (HiveType::String, Self::Blank)
            }
            _ => (column.clone(), Self::None),
        }
    }

    /// For a column of a Hive table.
    pub(super) fn of_value(stored: &HiveType, column: &HiveType, source_type: SourceType) -> Self {
        Self::of_millis(stored, column, source_type).unwrap_or(match (column, source_type) {
            (HiveType::Float, _) if stored != column => Self::NearestFloat,
            (_, SourceType::Instant) => Self::ToUtc,
            _ => Self::None,
        })
    }

    fn of_millis(stored: &HiveType, column: &HiveType, source_type: SourceType) -> Option<Self> {
        match source_type {
            _ if *stored != HiveType::BigInt => None,
            SourceType::Time => Some(Self::MillisToTimeOfDay),
            SourceType::Instant => Some(Self::MillisToUtc),
            _ => column.is_temporal().then_some(Self::Millis),
        }
    }

    fn result(self) -> Option<HiveType> {
        match self {
            Self::None => None,
            Self::Blank | Self::Flag | Self::MillisToTimeOfDay => Some(HiveType::String),
            Self::Millis | Self::MillisToUtc | Self::ToUtc => Some(HiveType::Timestamp),
            Self::NearestFloat => Some(HiveType::Float),
        }
    }

    fn apply(self, values: &ArrayRef, name: &str, null: Option<&str>, zone: Zone) -> Result<ArrayRef> {
        let texts =
            || values.as_string::<i32>().iter().map(|text| text.filter(|it| !it.is_empty() && Some(*it) != null));
        Ok(match self {
            Self::None => Arc::clone(values),
            Self::Blank => Arc::new(texts().collect::<StringArray>()),
            Self::Flag => {
                let field = Field { index: 0, column: Column::new(name, HiveType::Boolean), time_pattern: None };
                let flags = field.parse(values.as_string(), Spelling::SQOOP)?.array;
                let digit = |(text, flag): (Option<_>, Option<bool>)| {
                    text.map(|text| flag.map_or(text, |it| if it { "1" } else { "0" }))
                };
                Arc::new(texts().zip(flags.as_boolean()).map(digit).collect::<StringArray>())
            }
            Self::Millis | Self::MillisToUtc => {
                let zone = if self == Self::Millis { zone } else { Zone::UTC };
                complete(values, instants::from_millis(values, zone).array, name, "a time in milliseconds")?
            }
            Self::MillisToTimeOfDay => {
                let printed = fit_each(&Self::Millis.apply(values, name, null, zone)?, &HiveType::String, false)?.array;
                let times = printed.as_string::<i32>().iter().map(|text| text?.strip_prefix("1970-01-01 "));
                complete(values, Arc::new(times.collect::<StringArray>()), name, "a time of day in milliseconds")?
            }
            Self::ToUtc => {
                let local = fit_each(values, &HiveType::Timestamp, false)?.array;
                complete(values, instants::to_utc(&local, zone).array, name, "a date and time")?
            }
            Self::NearestFloat => complete(values, fit_each(values, &HiveType::Float, false)?.array, name, "a float")?,
        })
    }
}

/// Refuses a value that has become NULL.
fn complete(values: &ArrayRef, converted: ArrayRef, name: &str, kind: &str) -> Result<ArrayRef> {
    match Fitted::of(values, Arc::clone(&converted)).misfits.first() {
        Some(&row) => Err(Error::refused(format!("{name} = {} is not {kind}", Printer::new(values)?.describe(row)))),
        None => Ok(converted),
    }
}

/// `null` is the token for NULL in columns that are not text.
pub(super) fn convert(
    input: Input<'_>,
    conversions: Vec<Conversion>,
    null: Option<String>,
    zone: Zone,
) -> Result<Input<'_>> {
    if conversions.iter().all(|conversion| *conversion == Conversion::None) {
        return Ok(input);
    }
    let converted = |(column, conversion): (Column, &Conversion)| {
        Column::new(column.name, conversion.result().unwrap_or(column.hive_type))
    };
    let columns: Vec<_> = input.columns().into_iter().zip(&conversions).map(converted).collect();
    let schema = arrow_schema(&columns);
    input.map(columns, move |batch, _| {
        let arrays = batch.columns().iter().zip(&conversions).zip(schema.fields());
        let arrays =
            arrays.map(|((values, conversion), field)| conversion.apply(values, field.name(), null.as_deref(), zone));
        RecordBatch::try_new(Arc::clone(&schema), arrays.collect::<Result<_>>()?).map_err(Error::internal)
    })
}
