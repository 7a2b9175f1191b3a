//! Reading a footer, and checking what the library would take on trust.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::datatypes::{DataType, Fields, Schema, TimeUnit};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::Type as Physical;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, RowGroupMetaData};
use skep_error::{Error, Result};

use super::source::Source;
use super::thrift::{Compact, LIST, STRUCT};
use super::{library_error, unsigned};
use crate::clock::{Clock, Shifted};
use crate::nested::map_leaves;

/// An array or a map takes two levels.
const MAX_DEPTH: usize = 2048;

pub(super) struct Footer {
    pub(super) metadata: ParquetMetaData,
    /// The Arrow types in which the columns are read.
    pub(super) schema: Schema,
    pub(super) clock: Clock,
}

impl Footer {
    pub(super) fn read(source: &Source, assumed_zone: &str) -> Result<Self> {
        let metadata = decode(source).map_err(|error| {
            error
                .context("it is not a whole Parquet file")
                .hint("move the file out of the table's folder, or declare the table in the format of its files")
        })?;
        check_row_counts(&metadata)?;
        let file = metadata.file_metadata();
        let mark = |key: &str| {
            let found = file.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
            Some(found.value.as_deref().unwrap_or_default())
        };
        // Impala stores the wall clock itself.
        let is_from_impala = file.created_by().is_some_and(|writer| writer.starts_with("impala"));
        Ok(Self {
            clock: Clock::new(mark, if is_from_impala { "UTC" } else { assumed_zone }, Shifted::Instants),
            schema: arrow_schema(&metadata)?,
            metadata,
        })
    }
}

fn decode(source: &Source) -> Result<ParquetMetaData> {
    let end = source.bytes().checked_sub(8).ok_or_else(|| Error::invalid("it is too short"))?;
    let tail = source.read(end, 8)?;
    let length = match tail.split_first_chunk() {
        Some((length, b"PAR1")) => u32::from_le_bytes(*length),
        Some((_, b"PARE")) => return Err(Error::unsupported("encrypted Parquet is not supported")),
        _ => return Err(Error::invalid("it does not end like one")),
    };
    let damaged = || Error::invalid("its footer is damaged");
    let bytes = source.read(end.checked_sub(length.into()).ok_or_else(damaged)?, length as usize)?;
    check_sizes(&mut Compact(&bytes)).ok_or_else(damaged)?;
    let metadata = ParquetMetaDataReader::decode_metadata(&bytes).map_err(library_error)?;
    let Some(schema) = unsigned::widened(metadata.file_metadata().schema_descr()).map_err(library_error)? else {
        return Ok(metadata);
    };
    let options = ParquetMetaDataOptions::new().with_schema(Arc::new(schema));
    ParquetMetaDataReader::decode_metadata_with_options(&bytes, Some(&options)).map_err(library_error)
}

/// The library makes room for as many row groups and members as the footer claims, and recurses as deep.
fn check_sizes(footer: &mut Compact<'_>) -> Option<()> {
    footer.fields(|footer, id, kind| match (id, kind) {
        (2, LIST) => check_schema(footer),
        (4, LIST) => footer.skip(kind),
        (2 | 4, _) => None,
        _ => footer.skip(kind),
    })
}

fn check_schema(footer: &mut Compact<'_>) -> Option<()> {
    let (elements, _) = footer.list()?;
    // For each group that is open, how many of its members are still to come.
    let mut open = vec![1];
    for _ in 0..elements {
        *open.last_mut()? -= 1;
        let members = footer.numbers(|footer, _| footer.skip(STRUCT))?[5].unwrap_or(0);
        open.push(u64::try_from(members).ok().filter(|_| open.len() <= MAX_DEPTH)?);
        while open.pop_if(|members| *members == 0).is_some() {}
    }
    open.is_empty().then_some(())
}

/// A count that reads no column goes by these numbers alone.
fn check_row_counts(metadata: &ParquetMetaData) -> Result<()> {
    let add = |total: i64, group: &RowGroupMetaData| {
        let mut flat = group.columns().iter().filter(|chunk| chunk.column_descr().max_rep_level() == 0);
        let agrees = group.num_rows() >= 0 && flat.all(|chunk| chunk.num_values() == group.num_rows());
        total.checked_add(group.num_rows()).filter(|_| agrees)
    };
    if metadata.row_groups().iter().try_fold(0, add) != Some(metadata.file_metadata().num_rows()) {
        return Err(Error::invalid("the file is damaged: the numbers of rows in its footer disagree"));
    }
    Ok(())
}

/// Hive goes by Parquet's own types, whatever Arrow types the writer had.
fn arrow_schema(metadata: &ParquetMetaData) -> Result<Schema> {
    let stored = metadata.file_metadata().schema_descr();
    let schema = parquet_to_arrow_schema(stored, None).map_err(library_error)?;
    // By default INT96 is read as nanoseconds, which reach only from the year 1677 to 2262.
    // Hive and Spark store instants in it.
    let mut leaves = stored.columns().iter();
    let mut in_micros = |leaf: &ArrayRef| match leaves.next().map(|leaf| leaf.physical_type()) {
        Some(Physical::INT96) => Ok(new_empty_array(&DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))),
        _ => Ok(Arc::clone(leaf)),
    };
    let fields = schema.fields().iter().map(|field| {
        let retyped = map_leaves(&new_empty_array(field.data_type()), &mut in_micros)?;
        Ok(field.as_ref().clone().with_data_type(retyped.data_type().clone()))
    });
    Ok(Schema::new(fields.collect::<Result<Fields>>()?))
}
