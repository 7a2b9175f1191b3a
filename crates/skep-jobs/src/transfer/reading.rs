//! Reading one file for a copy: every value intact, or its row rejected.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::nullif;
use itertools::Itertools;
use skep_databases::{Piece, Unreadable};
use skep_engine::Batches;
use skep_error::{Context, Error, Result};
use skep_formats::local::{Fitting, Opened, Request, open_parts};
use skep_formats::{Checked, Dialect, Field, Fields, FileFormat, Quoting, Selection, Split, StoredAs, quote_delimiter};
use skep_types::{Column, HiveType, Printer, arrow_schema, fit_each};
use skep_warehouse::{Entry, Storage};

use super::Named;
use super::input::sound;
use super::owner::Owner;
use crate::sieve::Sieve;

const BATCH_ROWS: usize = 8192;

pub(super) struct DataFile {
    pub(super) entry: Entry,
    pub(super) owner: Option<Arc<Owner>>,
}

impl DataFile {
    pub(super) fn stored_as(&self, storage: &dyn Storage) -> Result<StoredAs> {
        let Entry { location, bytes, .. } = &self.entry;
        match &self.owner {
            Some(owner) => Ok(owner.layout.stored_as),
            None => {
                StoredAs::of_file(&mut storage.open(location)?, *bytes).context(|| format!("cannot read {location}"))
            }
        }
    }

    /// In the columns that the file declares.
    pub(super) fn open_typed(&self, storage: &dyn Storage, stored_as: StoredAs) -> Result<Opened> {
        let fitting = Fitting { round: false, keeps_codes: false };
        let request = Request { table: &[], computed: &[], columns: None, fitting, max_threads: 1, check: &|| Ok(()) };
        open_parts(stored_as, self.entry.location.is_shared(), 1, &|_| self.whole(storage), &request)
    }

    fn whole(&self, storage: &dyn Storage) -> Result<Split> {
        let Entry { location, bytes, .. } = &self.entry;
        let content = Box::new(storage.open(location)?);
        Ok(Split { name: location.name().to_owned(), content, bytes: *bytes, range: 0..*bytes })
    }
}

/// Shared by all the readers of a source.
pub(super) struct Reading {
    pub(super) storage: Arc<dyn Storage>,
    pub(super) sieve: Arc<Sieve>,
    pub(super) dialect: Dialect,
    pub(super) named: Named,
    pub(super) fields: Fields,
    /// The columns of the first file, if it declares any. They are found in the other files by name.
    pub(super) declared: Option<Vec<Column>>,
}

impl Reading {
    pub(super) fn open(self: &Arc<Self>, file: &DataFile) -> Result<Batches> {
        let location = file.entry.location.clone();
        let opened = match &file.owner {
            Some(owner) => match self.dialect_within(owner).context(|| &location)? {
                Some(dialect) => return self.records(file, &dialect),
                None => self.in_table(file, owner),
            },
            None => match file.stored_as(&*self.storage)? {
                StoredAs::Text => return self.records(file, &self.dialect),
                stored_as => self.typed(file, stored_as),
            },
        };
        let (stored, batches) = opened.context(|| &location)?;
        let (reading, mut passed) = (Arc::clone(self), 0);
        Ok(Box::new(batches.map(move |batch| {
            let batch = batch.context(|| &location)?;
            let mut piece = reading.fit(&batch, &stored).context(|| &location)?;
            for Unreadable { row, refusal, .. } in &mut piece.unreadable {
                *refusal = refusal.clone().context(format_args!("{location}, row {}", passed + *row + 1));
            }
            passed += batch.num_rows();
            reading.sieve.pass(piece)
        })))
    }

    /// A table's text is read as records only if the command says something of it that the table cannot.
    fn dialect_within(&self, Owner { table, layout, .. }: &Owner) -> Result<Option<Dialect>> {
        let FileFormat::Text(text) = table.format_of(layout)? else { return Ok(None) };
        let Some(own) = text.field_delimiter() else { return Ok(None) };
        if let Some(named) = self.named.delimiter.as_deref().filter(|named| *named != own) {
            return Err(Error::refused(format!(
                "the delimiter {} contradicts that of the table {}, which is {}",
                quote_delimiter(named),
                table.name,
                quote_delimiter(own)
            ))
            .hint("name the table's delimiter, or none"));
        }
        let (properties, dialect) = (table.properties_of(layout), &self.dialect);
        let lacks = |name: &str| !properties.contains_key(name);
        let says_more = dialect.quoting != Quoting::None
            || (dialect.escape.is_some() && lacks("escape.delim"))
            || (dialect.header.is_some() && lacks("skip.header.line.count"))
            || (dialect.charset.as_ref().is_some_and(|it| !it.replace('-', "").eq_ignore_ascii_case("utf8"))
                && lacks("serialization.encoding"));
        let null = properties.get("serialization.null.format").map_or("\\N", String::as_str);
        Ok((says_more && layout.stored_as == StoredAs::Text).then(|| Dialect {
            field_delimiter: String::from_utf8_lossy(own).into_owned(),
            null_string: self.named.null_string.clone().or_else(|| Some(null.to_owned())),
            null_other: self.named.null_non_string.clone().or_else(|| Some(null.to_owned())),
            header: dialect
                .header
                .clone()
                .or_else(|| properties.get("skip.header.line.count").filter(|it| it.trim() != "0").map(|_| Vec::new())),
            charset: properties.get("serialization.encoding").or(dialect.charset.as_ref()).cloned(),
            ..dialect.clone()
        }))
    }

    fn records(self: &Arc<Self>, file: &DataFile, dialect: &Dialect) -> Result<Batches> {
        let (location, reading) = (&file.entry.location, Arc::clone(self));
        let checked = dialect.read(&location.to_string(), self.storage.open(location)?, &self.fields)?;
        Ok(Box::new(checked.map(move |checked| {
            let Checked { batch, bad, .. } = checked?;
            if !bad.is_empty() {
                let texts: StringArray = bad.iter().map(|line| Some(&line.text)).collect();
                let (columns, values) = ([Column::new("line", HiveType::String)], [Printer::new(&texts)?]);
                reading.sieve.rows.fetch_add(bad.len() as u64, Ordering::Relaxed);
                for (row, line) in bad.iter().enumerate() {
                    reading.sieve.rejects.add(&columns, &values, row, line.error())?;
                }
            }
            reading.sieve.pass(sound(batch))
        })))
    }

    /// Text is read as strings, since a table's reader takes a value that is not of its type for NULL.
    fn in_table(&self, file: &DataFile, Owner { table, layout, .. }: &Owner) -> Result<(Vec<Stored>, Batches)> {
        let format = table.format_of(layout)?;
        let is_text = matches!(&format, FileFormat::Text(text) if text.field_delimiter().is_some());
        let places = self.places(&layout.columns, &table.name.to_string())?;
        let wanted = places.iter().copied().sorted().dedup().collect_vec();
        let is_raw = |column: &Column| is_text && !matches!(column.hive_type, HiveType::Binary | HiveType::Char(_));
        let as_read =
            |column: &Column| if is_raw(column) { Column::new(&column.name, HiveType::String) } else { column.clone() };
        let columns = layout.columns.iter().map(as_read).collect_vec();
        let selection =
            Selection::new(wanted.iter().map(|&place| (place, columns[place].clone())).collect(), BATCH_ROWS);
        let stored = places.iter().zip(&self.fields.wanted).map(|(place, field)| {
            let column = &layout.columns[*place];
            let mut nulls = Vec::from_iter(self.named.null_token(&field.column).filter(|_| is_text).map(str::to_owned));
            // Sqoop and DataX write NULL as these, and Hive reads them so.
            if is_raw(column) && !column.hive_type.is_text() {
                nulls.extend(["null".to_owned(), String::new()]);
            }
            Stored { place: wanted.partition_point(|it| it < place), nulls }
        });
        Ok((stored.collect(), format.read(file.whole(&*self.storage)?, &columns, &selection, &|_| None)?))
    }

    fn typed(&self, file: &DataFile, stored_as: StoredAs) -> Result<(Vec<Stored>, Batches)> {
        let Opened { columns, readers, .. } = file.open_typed(&*self.storage, stored_as)?;
        let stored = self.places(&columns, "the file")?.into_iter().map(|place| Stored { place, nulls: Vec::new() });
        Ok((stored.collect(), Box::new(readers.into_iter().flatten().map(|rows| Ok(rows?.batch)))))
    }

    /// Where each field is among the columns of `holder`.
    fn places(&self, columns: &[Column], holder: &str) -> Result<Vec<usize>> {
        let fewest = self.fields.wanted.iter().map(|field| field.index.saturating_add(1)).max().unwrap_or(0);
        if columns.len() < fewest || self.fields.count.is_some_and(|count| count != columns.len()) {
            let wanted = self.fields.count.unwrap_or(fewest);
            return Err(Error::refused(format!("{holder} has {} columns, where {wanted} are wanted", columns.len()))
                .hint(format!("its columns are {}", columns.iter().map(|column| &column.name).join(", "))));
        }
        let place = |field: &Field| {
            let first = self.declared.as_ref().and_then(|declared| declared.get(field.index));
            let by_name = first.and_then(|first| columns.iter().position(|column| column.is_named(&first.name)));
            by_name.unwrap_or(field.index)
        };
        Ok(self.fields.wanted.iter().map(place).collect())
    }

    fn fit(&self, batch: &RecordBatch, stored: &[Stored]) -> Result<Piece> {
        let (mut arrays, mut faults) = (Vec::new(), BTreeMap::new());
        for (field, Stored { place, nulls }) in self.fields.wanted.iter().zip(stored) {
            let Column { name, hive_type, .. } = &field.column;
            let values = without(batch.column(*place), nulls, !hive_type.is_text())?;
            let fitted = match values.as_string_opt() {
                Some(texts) if *hive_type != HiveType::String => field.parse(texts, self.dialect.spelling),
                _ => fit_each(&values, hive_type, false),
            };
            let (fitted, printer) = (fitted.context(|| format!("cannot read `{name}`"))?, Printer::new(&values)?);
            for row in fitted.misfits {
                let (value, number) = (printer.describe(row), field.index + 1);
                let refusal = || Error::refused(format!("{name} = {value} (field {number}) does not fit {hive_type}"));
                faults.entry(row).or_insert_with(refusal);
            }
            arrays.push(fitted.array);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let batch = RecordBatch::try_new_with_options(arrow_schema(&self.sieve.columns), arrays, &options);
        let unreadable = faults.into_iter().map(|(row, refusal)| Unreadable { row, refusal, can_be_rounded: false });
        Ok(Piece { unreadable: unreadable.collect(), ..sound(batch.map_err(Error::internal)?) })
    }
}

/// Where a field is in the batches of a file, and the texts that stand for NULL there.
struct Stored {
    place: usize,
    nulls: Vec<String>,
}

fn without(values: &ArrayRef, nulls: &[String], empty_too: bool) -> Result<ArrayRef> {
    let Some(texts) = values.as_string_opt::<i32>().filter(|_| empty_too || !nulls.is_empty()) else {
        return Ok(Arc::clone(values));
    };
    let is_null = |text: &str| (empty_too && text.is_empty()) || nulls.iter().any(|null| null == text);
    nullif(texts, &BooleanArray::from_unary(texts, is_null)).map_err(Error::internal)
}
