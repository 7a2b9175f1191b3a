//! Files that declare their own columns. They are read as a table's files are, in the types nearest their own.

use std::fs::File;

use skep_error::{Error, Result};
use skep_types::{Column, HiveType};

use super::names::{distinct_names, tidy, unnamed};
use super::{LocalFile, Opened, Request, RowReader, Rows};
use crate::clock::Times;
use crate::reader::Declared;
use crate::{FileFormat, Properties, Selection, Split, StoredAs, avro, orc, parquet};

const BATCH_ROWS: usize = 8192;

pub(super) fn open(file: &LocalFile, stored_as: StoredAs, request: &Request) -> Result<Opened> {
    let threads = file.threads(request) as u64;
    let part = |index: u64| -> Result<Split> {
        let (name, bytes) = (file.path.to_string_lossy().into_owned(), file.bytes);
        let range = bytes * index / threads..bytes * (index + 1) / threads;
        Ok(Split { name, content: Box::new(File::open(&file.path)?), bytes, range })
    };
    open_parts(stored_as, false, threads, &part, request)
}

/// Reads a Parquet, ORC or Avro file, wherever it is, with one reader for each of its `threads` parts.
pub fn open_parts(
    stored_as: StoredAs,
    is_shared: bool,
    threads: u64,
    part: &dyn Fn(u64) -> Result<Split>,
    request: &Request,
) -> Result<Opened> {
    let fields = declared(stored_as, part(0)?)?;
    if fields.is_empty() {
        return Err(Error::invalid("the file has no columns"));
    }
    let name = |(position, name): (usize, String)| if name.is_empty() { unnamed(position) } else { name };
    let names = fields.iter().map(|(name, _)| tidy(name)).enumerate().map(name).collect::<Vec<_>>();
    let found = distinct_names(&names).into_iter().map(|name| request.column(name, HiveType::Void));

    let (mut wanted, mut columns) = (Vec::new(), Vec::new());
    for (position, Column { name, .. }) in request.select(found.enumerate().collect())? {
        let (stored_name, stored) = &fields[position];
        let hive_type = stored.as_ref().and_then(for_table).ok_or_else(|| {
            Error::unsupported(format!("the column `{name}` has a type that Hive lacks"))
                .hint("leave it out with --columns")
        })?;
        // Only Avro is read by name. The others may repeat one.
        let key = if stored_as == StoredAs::Avro { stored_name } else { &name };
        wanted.push((position, Column::new(key, hive_type.clone())));
        columns.push(Column::new(name, hive_type));
    }
    let times = if request.fitting.round { Times::Cut } else { Times::Exact };
    if stored_as == StoredAs::Parquet && times == Times::Exact {
        parquet::refuse_fine_int96(part(0)?, wanted.iter().map(|(position, _)| *position))?;
    }

    let mut format = FileFormat::new(stored_as, &Properties::new())?.shared(is_shared);
    match &mut format {
        FileFormat::Parquet(parquet) => parquet.by_position = true,
        FileFormat::Orc(orc) => orc.by_position = true,
        FileFormat::Avro(_) | FileFormat::Text(_) => {}
    }
    let stored: Vec<_> = fields.iter().map(|(name, _)| Column::new(name, HiveType::Void)).collect();
    let selection = Selection { times, ..Selection::new(wanted, BATCH_ROWS) };
    let reader = |index| {
        let batches = format.read(part(index)?, &stored, &selection, &|_| None)?;
        let rows = |batch| Rows { batch, misfits: Vec::new(), rounded: 0, empty_rows: 0 };
        Ok(Box::new(batches.map(move |batch| batch.map(rows))) as RowReader)
    };
    Ok(Opened { columns, rows: None, readers: (0..threads).map(reader).collect::<Result<_>>()? })
}

fn declared(stored_as: StoredAs, file: Split) -> Result<Declared> {
    let fields = match stored_as {
        StoredAs::Orc => orc::declared(file),
        StoredAs::Avro => avro::declared(file),
        _ => parquet::declared(file),
    };
    // The advice that comes with an error is for a table's folder.
    fields.map_err(|error| Error::new(error.kind(), &error))
}

/// The columns of a table that would read this Parquet, ORC or Avro file.
pub fn declared_columns(stored_as: StoredAs, file: Split) -> Result<Vec<Column>> {
    let column =
        |(name, stored): (String, Option<HiveType>)| match stored.as_ref().and_then(for_table) {
            Some(hive_type) => Ok(Column::new(name.to_lowercase(), hive_type)),
            None => Err(Error::unsupported(format!("the column `{name}` has a type that Hive lacks"))
                .hint("declare the others")),
        };
    declared(stored_as, file)?.into_iter().map(column).collect()
}

/// A stored type as a table can declare it.
fn for_table(stored: &HiveType) -> Option<HiveType> {
    Some(match stored {
        // A length that a file declares need not be true of its values.
        HiveType::Void | HiveType::Varchar(_) | HiveType::Char(_) => HiveType::String,
        HiveType::Array(item) => HiveType::Array(for_table(item)?.into()),
        HiveType::Map(key, value) => HiveType::Map(for_table(key)?.into(), for_table(value)?.into()),
        HiveType::Struct(members) => {
            let names: Vec<_> = members.iter().map(|(name, _)| name.to_lowercase()).collect();
            let types = members.iter().map(|(_, member)| for_table(member)).collect::<Option<Vec<_>>>()?;
            (distinct_names(&names) == names).then(|| HiveType::Struct(names.into_iter().zip(types).collect()))?
        }
        scalar => scalar.clone(),
    })
}
