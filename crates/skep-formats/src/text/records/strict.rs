//! Reading records for a copy that must not lose any: what cannot be read exactly is handed back.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use arrow::array::{BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use skep_error::{Context, Error, Result};
use skep_types::java::date_pattern::DatePattern;
use skep_types::{Column, arrow_schema, quote_value};

use super::split::Splitter;
use super::{Dialect, Records, values};
use crate::decompress_ahead;
use crate::flaw::quote_delimiter;
use crate::scalars::utf8;
use crate::text::charset::Charset;
use crate::text::is_line_break;
use crate::text::lines::{BLOCK_BYTES, Lines};

const BATCH_ROWS: usize = 8192;
const MAX_FIELDS: usize = 100_000;
/// The first is the likeliest, since text seldom holds it for another reason.
const USUAL_DELIMITERS: [u8; 5] = *b"\x01\t|,;";

/// What to take from each record.
#[derive(Debug, Clone)]
pub struct Fields {
    pub wanted: Vec<Field>,
    /// How many fields a record must have. With `None`, it may have more than are wanted.
    pub count: Option<usize>,
}

#[derive(Debug, Clone)]
pub struct Field {
    /// From 0.
    pub index: usize,
    pub column: Column,
    /// How a date or timestamp is spelt, if not in the usual way.
    pub time_pattern: Option<DatePattern>,
}

impl Fields {
    /// Each record has exactly these, in this order.
    pub fn all(columns: &[Column]) -> Self {
        let field = |(index, column): (usize, &Column)| Field { index, column: column.clone(), time_pattern: None };
        Self { wanted: columns.iter().enumerate().map(field).collect(), count: Some(columns.len()) }
    }
}

/// Some records: the sound ones as rows, and the others in the order of their lines.
pub struct Checked {
    pub batch: RecordBatch,
    /// The line that each row starts in.
    pub lines: Vec<u64>,
    pub bad: Vec<BadLine>,
}

/// The caller stops at the first error. Errors name the file.
pub type CheckedBatches = Box<dyn Iterator<Item = Result<Checked>> + Send>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BadLine {
    pub file: String,
    /// From 1, counting the header.
    pub line: u64,
    /// The name of the column at fault, if it is one column's.
    pub column: Option<String>,
    pub reason: String,
    /// The record as it is written.
    pub text: String,
}

impl BadLine {
    pub fn error(&self) -> Error {
        Error::refused(&self.reason).context(format_args!("{}, line {}", self.file, self.line))
    }
}

impl Dialect {
    /// Reads the whole file `name`. Blank lines are passed over, unless the records have only one field.
    pub fn read(&self, name: &str, input: impl Read + Send + 'static, fields: &Fields) -> Result<CheckedBatches> {
        fields.wanted.iter().try_for_each(|field| Records::check_column(&field.column))?;
        let mut reader = Reader::open(self, name, input, fields.clone()).context(|| name)?;
        Ok(Box::new(std::iter::from_fn(move || reader.next().context(|| &reader.file).transpose())))
    }

    /// How many fields the first record has, or `None` if the file has no record.
    pub fn count_fields(&self, name: &str, input: impl Read + Send + 'static) -> Result<Option<usize>> {
        let nothing = Fields { wanted: Vec::new(), count: None };
        Reader::open(self, name, input, nothing).and_then(Reader::count_fields).context(|| name)
    }
}

struct Reader {
    file: String,
    lines: Lines<Box<dyn Read + Send>>,
    /// The lines before the next record.
    passed: u64,
    splitter: Splitter,
    fields: Fields,
    charset: &'static str,
    /// Whether any record so far had more than one field.
    is_divided: bool,
}

/// Why a record is bad, and in which column.
type Fault = (Option<String>, String);

impl Reader {
    fn open(dialect: &Dialect, name: &str, input: impl Read + Send + 'static, fields: Fields) -> Result<Self> {
        let (format, records) = (dialect.text_format()?, Records::new(dialect)?);
        let input = format.checked_input(decompress_ahead(&records.packed_name(name), input)?)?;
        let mut lines = Lines::new(input, 0, BLOCK_BYTES).framed(records.framing());
        let passed = lines.skip(format.header_lines)? as u64;
        let leading = fields.wanted.iter().map(|field| field.index.saturating_add(1)).max().unwrap_or(0);
        if leading > MAX_FIELDS {
            return Err(Error::unsupported(format!("a field's index must be below {MAX_FIELDS}")));
        }
        let (splitter, charset) = (Splitter::new(&records, leading), format.charset.map_or("UTF-8", Charset::name));
        Ok(Self { file: name.to_owned(), lines, passed, splitter, fields, charset, is_divided: false })
    }

    /// The next records that are in the buffer together. None is the end.
    fn take(&mut self) -> Result<Vec<Range<usize>>> {
        let most = BATCH_ROWS.min(BLOCK_BYTES / self.splitter.cells.width().max(1));
        let mut found = Vec::new();
        while found.len() < most {
            if let Some(record) = self.lines.next_buffered() {
                found.push(record);
            } else if !found.is_empty() || !self.lines.refill()? {
                break;
            }
        }
        self.splitter.reset(found.len());
        Ok(found)
    }

    fn count_fields(mut self) -> Result<Option<usize>> {
        let mut count = None;
        while let found @ [_, ..] = &self.take()?[..] {
            if let Some(record) = found.iter().find(|record| !record.is_empty()) {
                let count = self.splitter.add(self.lines.buffer(), record.clone(), 0);
                return count.map(Some).map_err(|broken| Error::invalid(broken.fault).context("its first record"));
            }
            count = Some(1);
        }
        Ok(count)
    }

    fn next(&mut self) -> Result<Option<Checked>> {
        let found = self.take()?;
        if found.is_empty() {
            return Ok(None);
        }
        let (numbers, mut keep) = (self.number(&found), vec![true; found.len()]);
        let mut faults = self.split(&found, &numbers, &mut keep)?;
        let (bytes, mut arrays) = (self.lines.buffer(), Vec::new());
        for field in &self.fields.wanted {
            let Column { name, hive_type, .. } = &field.column;
            let texts = || self.splitter.texts(bytes, field.index, hive_type);
            let fitted = values::fit(field, self.splitter.records.spelling(), texts())?;
            let texts: Vec<_> = if fitted.misfits.is_empty() { Vec::new() } else { texts().collect() };
            for row in fitted.misfits {
                let value = quote_value(&String::from_utf8_lossy(texts[row].unwrap_or_default()));
                let reason = format!("{name} = {value} (field {}) does not fit {hive_type}", field.index + 1);
                faults.entry(row).or_insert((Some(name.clone()), reason));
            }
            arrays.push(fitted.array);
        }
        let schema = arrow_schema(self.fields.wanted.iter().map(|field| &field.column));
        let options = RecordBatchOptions::new().with_row_count(Some(found.len()));
        let batch = RecordBatch::try_new_with_options(schema, arrays, &options).map_err(Error::internal)?;
        let bad = faults.into_iter().map(|(row, (column, reason))| {
            keep[row] = false;
            let text = String::from_utf8_lossy(&bytes[found[row].clone()]).into_owned();
            BadLine { file: self.file.clone(), line: numbers[row], column, reason, text }
        });
        let bad = bad.collect();
        let lines = numbers.into_iter().zip(&keep).filter_map(|(line, &keep)| keep.then_some(line)).collect();
        let batch = filter_record_batch(&batch, &BooleanArray::from(keep)).map_err(Error::internal)?;
        Ok(Some(Checked { batch, lines, bad }))
    }

    /// The line that each record starts in.
    fn number(&mut self, found: &[Range<usize>]) -> Vec<u64> {
        let records = &self.splitter.records;
        let holds_breaks = records.ends_at_line_breaks() && records.escape.or(records.quote).is_some();
        let number = |record: &Range<usize>| {
            let first = self.passed + 1;
            let text = if holds_breaks { &self.lines.buffer()[record.clone()] } else { &[] };
            self.passed = first + memchr::memchr_iter(b'\n', text).count() as u64;
            first
        };
        found.iter().map(number).collect()
    }

    /// Finds the fields. A record that is blank or bad as a whole is left with none.
    fn split(&mut self, found: &[Range<usize>], numbers: &[u64], keep: &mut [bool]) -> Result<BTreeMap<usize, Fault>> {
        let (bytes, mut faults) = (self.lines.buffer(), BTreeMap::new());
        let fewest = self.fields.count.unwrap_or(0).max(self.splitter.cells.width());
        let all_is_text = utf8(&bytes[found[0].start..found[found.len() - 1].end]).is_ok();
        let (mut miscounted, mut blank) = (Vec::new(), Vec::new());
        for (row, record) in found.iter().enumerate() {
            let text = &bytes[record.clone()];
            match self.splitter.add(bytes, record.clone(), row) {
                _ if !all_is_text && utf8(text).is_err() => {
                    faults.insert(row, (None, format!("the line is not valid {}", self.charset)));
                }
                Ok(_) if text.iter().copied().all(is_line_break) => blank.push(row),
                Ok(count) => {
                    self.is_divided |= count > 1;
                    if count < fewest || self.fields.count.is_some_and(|wanted| count > wanted) {
                        miscounted.push((row, count));
                    }
                }
                // It may have swallowed any number of sound lines, so it cannot be set aside as one.
                Err(broken) if self.splitter.records.holds_ending(text) => {
                    return Err(Error::invalid(broken.fault).context(format_args!("line {}", numbers[row])));
                }
                Err(broken) => {
                    let field = self.fields.wanted.iter().find(|field| field.index == broken.field);
                    let reason = format!("in field {}, {}", broken.field + 1, broken.fault);
                    faults.insert(row, (field.map(|field| field.column.name.clone()), reason));
                }
            }
        }
        for (row, count) in miscounted {
            let (plural, least) = (if count == 1 { "" } else { "s" }, self.fields.count.map_or("at least ", |_| ""));
            let mut reason = format!("the line has {count} field{plural}, where {least}{fewest} belong");
            if !self.is_divided {
                reason += &wrong_delimiter(self.splitter.records.delimiter(), &bytes[found[row].clone()], fewest);
            }
            faults.insert(row, (None, reason));
        }
        if fewest > 1 || (self.is_divided && self.fields.count.is_none()) {
            blank.into_iter().for_each(|row| keep[row] = false);
        }
        (0..found.len())
            .filter(|row| !keep[*row])
            .chain(faults.keys().copied())
            .for_each(|row| self.splitter.cells.clear_row(row));
        Ok(faults)
    }
}

/// What to add to the complaint about a line, when no line has the delimiter.
fn wrong_delimiter(used: &[u8], line: &[u8], fields: usize) -> String {
    let count = |delimiter| memchr::memchr_iter(delimiter, line).count();
    let others = || USUAL_DELIMITERS.into_iter().filter(|&other| [other] != used && count(other) > 0);
    let likely = others().find(|&other| count(other) + 1 == fields).or_else(|| others().next());
    let guess =
        likely.map_or(String::new(), |other| format!(", and the file seems to use {}", quote_delimiter(&[other])));
    format!(": the delimiter {} looks wrong{guess}", quote_delimiter(used))
}
