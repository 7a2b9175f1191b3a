//! Files that declare their own columns. They are read as a table's files are, in the types nearest their own.

use std::fs::File;

use arrow::datatypes::DataType;
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, MAX_DECIMAL_PRECISION};

use super::names::{distinct_names, tidy, unnamed};
use super::{LocalFile, Opened, Request, RowReader, Rows};
use crate::{FileFormat, Properties, Selection, Split, StoredAs, parquet};

const BATCH_ROWS: usize = 8192;

pub(super) fn open(file: &LocalFile, stored_as: StoredAs, request: &Request) -> Result<Opened> {
    let threads = file.threads(request) as u64;
    let part = |index: u64| -> Result<Split> {
        let (name, bytes) = (file.path.to_string_lossy().into_owned(), file.bytes);
        let range = bytes * index / threads..bytes * (index + 1) / threads;
        Ok(Split { name, content: Box::new(File::open(&file.path)?), bytes, range })
    };
    let fields = parquet::fields(part(0)?)?;
    let name = |(position, name): (usize, String)| if name.is_empty() { unnamed(position) } else { name };
    let names = fields.iter().map(|field| tidy(field.name())).enumerate().map(name).collect::<Vec<_>>();
    let found = distinct_names(&names).into_iter().map(|name| request.column(name, HiveType::Void));

    let (mut wanted, mut columns) = (Vec::new(), Vec::new());
    for (position, Column { name, .. }) in request.select(found.enumerate().collect())? {
        let stored = fields[position].data_type();
        let hive_type = nearest(stored).ok_or_else(|| {
            Error::unsupported(format!("the column `{name}` holds {stored}, for which Hive has no type"))
                .hint("leave it out with --columns")
        })?;
        wanted.push((position, Column::new(fields[position].name(), hive_type.clone())));
        columns.push(Column::new(name, hive_type));
    }
    if !request.round {
        parquet::refuse_nanoseconds(part(0)?, wanted.iter().map(|(position, _)| *position))?;
    }

    let format = FileFormat::new(stored_as, &Properties::new())?;
    let stored: Vec<_> = fields.iter().map(|field| Column::new(field.name(), HiveType::Void)).collect();
    let selection = Selection { wanted, batch_rows: BATCH_ROWS };
    let reader = |index| {
        let batches = format.read(part(index)?, &stored, &selection, &|_| None)?;
        let rows = |batch| Rows { batch, misfits: Vec::new(), rounded: 0, empty_rows: 0 };
        Ok(Box::new(batches.map(move |batch| batch.map(rows))) as RowReader)
    };
    Ok(Opened { columns, rows: None, readers: (0..threads).map(reader).collect::<Result<_>>()? })
}

/// The Hive type that holds every value of a stored one.
fn nearest(stored: &DataType) -> Option<HiveType> {
    Some(match stored {
        DataType::Boolean => HiveType::Boolean,
        DataType::Int8 => HiveType::TinyInt,
        DataType::Int16 | DataType::UInt8 => HiveType::SmallInt,
        DataType::Int32 | DataType::UInt16 => HiveType::Int,
        DataType::Int64 | DataType::UInt32 => HiveType::BigInt,
        DataType::UInt64 => HiveType::Decimal(20, 0),
        DataType::Float16 | DataType::Float32 => HiveType::Float,
        DataType::Float64 => HiveType::Double,
        &(DataType::Decimal128(precision @ ..=MAX_DECIMAL_PRECISION, scale @ 0..)
        | DataType::Decimal256(precision @ ..=MAX_DECIMAL_PRECISION, scale @ 0..)) => {
            HiveType::Decimal(precision, scale.cast_unsigned())
        }
        DataType::Null | DataType::Utf8 => HiveType::String,
        DataType::Binary | DataType::FixedSizeBinary(_) => HiveType::Binary,
        DataType::Date32 => HiveType::Date,
        DataType::Timestamp(..) => HiveType::Timestamp,
        DataType::List(item) => HiveType::Array(Box::new(nearest(item.data_type())?)),
        DataType::Map(entry, _) => {
            let HiveType::Struct(pair) = nearest(entry.data_type())? else { return None };
            let [(_, key), (_, value)] = pair.try_into().ok()?;
            HiveType::Map(Box::new(key), Box::new(value))
        }
        DataType::Struct(fields) => {
            let names: Vec<_> = fields.iter().map(|field| field.name().to_lowercase()).collect();
            let types = fields.iter().map(|field| nearest(field.data_type())).collect::<Option<Vec<_>>>()?;
            (distinct_names(&names) == names).then(|| HiveType::Struct(names.into_iter().zip(types).collect()))?
        }
        _ => return None,
    })
}
