//! Fields and JSON values to arrays of their columns' types. What does not fit is reported with its line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch, StringArray, StringBuilder, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::filter;
use arrow::datatypes::{DataType, Field};
use skep_error::{Error, Result};
use skep_types::{Column, Fitted, HiveType, arrow_schema, fit_each, quote_value};

use super::blocks::Block;
use super::tokens::{self, unless_null};
use super::{Fitting, Misfit, Rows};
use crate::adapt::find_name;
use crate::nested;

/// The values of one column.
pub(super) enum Source<'a> {
    /// Those of a nested type are JSON, as `skep sql` prints them.
    Fields(StringArray),
    Json(&'a [Option<&'a str>]),
}

impl Source<'_> {
    fn fit(&self, hive_type: &HiveType, round: bool) -> Result<Fitted> {
        match self {
            Self::Json(values) => fit_json(values, hive_type, round),
            Self::Fields(texts) if hive_type.is_nested() => fit_json(&Vec::from_iter(texts), hive_type, round),
            Self::Fields(texts) => fit_each(&(Arc::new(texts.clone()) as ArrayRef), hive_type, round),
        }
    }

    fn row(&self, row: usize) -> Source<'_> {
        match self {
            Self::Fields(texts) => Source::Fields(texts.slice(row, 1)),
            Self::Json(values) => Source::Json(&values[row..=row]),
        }
    }

    /// Whether the value starts with a zero or a sign that a number would not keep.
    fn is_code(&self, row: usize) -> bool {
        let text = match self {
            Self::Fields(texts) => texts.value(row),
            Self::Json(values) => values[row].unwrap_or_default().trim_start_matches('"'),
        };
        matches!(text.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..])
    }

    fn describe(&self, row: usize) -> String {
        match self {
            Self::Fields(texts) => quote_value(texts.value(row)),
            Self::Json(values) => {
                let json = values[row].unwrap_or_default();
                quote_value(&tokens::text(json).unwrap_or(json.into()))
            }
        }
    }
}

/// Makes a batch of some of a block's rows, a column at a time.
pub(super) struct Fitter<'a> {
    block: &'a Block,
    /// Where each row starts in the block.
    starts: Vec<usize>,
    fitting: Fitting,
    columns: Vec<&'a Column>,
    arrays: Vec<ArrayRef>,
    misfits: BTreeMap<usize, Misfit>,
    rounded: usize,
}

impl<'a> Fitter<'a> {
    pub(super) fn new(block: &'a Block, starts: Vec<usize>, fitting: Fitting) -> Self {
        Self { block, starts, fitting, columns: Vec::new(), arrays: Vec::new(), misfits: BTreeMap::new(), rounded: 0 }
    }

    pub(super) fn add(&mut self, column: &'a Column, source: Source) -> Result<()> {
        let Column { name, hive_type, .. } = column;
        let Fitted { array, misfits, rounded } = source.fit(hive_type, self.fitting.round)?;
        if self.fitting.keeps_codes && hive_type.is_numeric() {
            for row in (0..array.len()).filter(|&row| array.is_valid(row) && source.is_code(row)) {
                let (value, line) = (source.describe(row), self.block.line_at(self.starts[row]));
                let refusal =
                    Error::refused(format!("{name} = {value} would lose its start as {hive_type}, in line {line}"))
                        .hint("if the column holds codes, make it a string with ALTER TABLE ... CHANGE")
                        .hint(format!("or take the number: --add \"{name}=cast({name} as {hive_type})\""));
                self.misfits.entry(row).or_insert(Misfit { row, refusal, can_be_rounded: false });
            }
        }
        for row in misfits {
            self.misfits.entry(row).or_insert_with(|| {
                let (value, line) = (source.describe(row), self.block.line_at(self.starts[row]));
                let can_be_rounded = source.row(row).fit(hive_type, true).is_ok_and(|it| it.misfits.is_empty());
                let refusal = Error::refused(format!("{name} = {value} does not fit {hive_type}, in line {line}"))
                    .hint(format!("{}convert it: --add \"{name}=EXPRESSION\"", how_to_write(hive_type)));
                Misfit { row, refusal, can_be_rounded }
            });
        }
        self.rounded += rounded;
        self.columns.push(column);
        self.arrays.push(array);
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Rows> {
        let batch = RecordBatch::try_new(arrow_schema(self.columns), self.arrays).map_err(Error::internal)?;
        Ok(Rows { batch, misfits: self.misfits.into_values().collect(), rounded: self.rounded, empty_rows: 0 })
    }
}

fn how_to_write(hive_type: &HiveType) -> &'static str {
    match hive_type {
        HiveType::Date => "write dates as 2024-03-01, or ",
        HiveType::Timestamp => "write times as 2024-03-01 08:30:00, or ",
        _ if hive_type.is_numeric() => "write numbers as 1234.5, with no units or thousands separators, or ",
        _ => "",
    }
}

/// The misfits may be out of order, or repeat.
fn fit_json(values: &[Option<&str>], hive_type: &HiveType, round: bool) -> Result<Fitted> {
    let mut parts = Parts::default();
    let array: ArrayRef = match (hive_type, hive_type.to_arrow()) {
        (HiveType::Array(item), _) => {
            let items = parts.split(values, tokens::items);
            let items = parts.fit(&items.into_iter().map(unless_null).collect::<Vec<_>>(), item, round)?;
            let field = Arc::new(Field::new_list_field(item.to_arrow(), true));
            Arc::new(ListArray::try_new(field, parts.offsets(), items, parts.nulls()).map_err(Error::internal)?)
        }
        (HiveType::Map(key, value), _) => {
            let members = parts.split(values, tokens::members);
            let (keys, values): (Vec<_>, Vec<_>) = members.iter().map(|it| (Some(&*it.0), unless_null(it.1))).unzip();
            let keys = parts.adopt(fit_each(&(Arc::new(StringArray::from(keys)) as ArrayRef), key, false)?);
            let values = parts.fit(&values, value, round)?;
            // A key that does not fit has become NULL, which no map can hold. Its row is a misfit already.
            let has_key = arrow::compute::is_not_null(&keys).map_err(Error::internal)?;
            let [keys, values] = [keys, values].map(|array| filter(&array, &has_key).map_err(Error::internal));
            parts.rows = parts.rows.iter().zip(has_key.values()).filter(|it| it.1).map(|it| *it.0).collect();
            Arc::new(nested::map(hive_type, parts.offsets(), keys?, values?, parts.nulls())?)
        }
        (HiveType::Struct(declared), DataType::Struct(fields)) => {
            let members = parts.split(values, tokens::members);
            let mut columns = vec![vec![None; values.len()]; declared.len()];
            for ((key, json), &row) in members.iter().zip(&parts.rows) {
                match find_name(declared.iter().map(|(name, _)| name.as_str()), key) {
                    Some(index) if columns[index][row].is_none() => columns[index][row] = unless_null(json),
                    _ => parts.misfits.push(row),
                }
            }
            parts.rows = (0..values.len()).collect();
            let arrays = declared.iter().zip(columns).map(|((_, field), values)| parts.fit(&values, field, round));
            let arrays = arrays.collect::<Result<_>>()?;
            Arc::new(
                StructArray::try_new_with_length(fields, arrays, parts.nulls(), values.len())
                    .map_err(Error::internal)?,
            )
        }
        _ => return fit_scalars(values, hive_type, round),
    };
    Ok(Fitted { array, misfits: parts.misfits, rounded: parts.rounded })
}

fn fit_scalars(values: &[Option<&str>], hive_type: &HiveType, round: bool) -> Result<Fitted> {
    let bytes = values.iter().flatten().map(|json| json.len()).sum();
    let (mut texts, mut broken) = (StringBuilder::with_capacity(values.len(), bytes), Vec::new());
    for (row, json) in values.iter().enumerate() {
        let text: Option<Cow<str>> = json.and_then(tokens::text);
        broken.extend((json.is_some() && text.is_none()).then_some(row));
        texts.append_option(text);
    }
    let mut fitted = fit_each(&(Arc::new(texts.finish()) as ArrayRef), hive_type, round)?;
    fitted.misfits.append(&mut broken);
    Ok(fitted)
}

/// The items or members of a column of nested values.
#[derive(Default)]
struct Parts {
    /// The row that each part belongs to.
    rows: Vec<usize>,
    is_valid: Vec<bool>,
    misfits: Vec<usize>,
    rounded: usize,
}

impl Parts {
    fn split<'a, I: IntoIterator>(
        &mut self,
        values: &[Option<&'a str>],
        split: impl Fn(&'a str) -> Option<I>,
    ) -> Vec<I::Item> {
        let mut all = Vec::new();
        for (row, json) in values.iter().enumerate() {
            let parts = json.and_then(&split);
            self.misfits.extend((json.is_some() && parts.is_none()).then_some(row));
            self.is_valid.push(parts.is_some());
            all.extend(parts.into_iter().flatten());
            self.rows.resize(all.len(), row);
        }
        all
    }

    fn fit(&mut self, parts: &[Option<&str>], hive_type: &HiveType, round: bool) -> Result<ArrayRef> {
        Ok(self.adopt(fit_json(parts, hive_type, round)?))
    }

    fn adopt(&mut self, Fitted { array, misfits, rounded }: Fitted) -> ArrayRef {
        self.misfits.extend(misfits.into_iter().map(|part| self.rows[part]));
        self.rounded += rounded;
        array
    }

    fn offsets(&self) -> OffsetBuffer<i32> {
        let mut lengths = vec![0; self.is_valid.len()];
        self.rows.iter().for_each(|&row| lengths[row] += 1);
        OffsetBuffer::from_lengths(lengths)
    }

    fn nulls(&self) -> Option<NullBuffer> {
        Some(NullBuffer::from(&self.is_valid[..]))
    }
}
