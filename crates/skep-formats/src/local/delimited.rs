//! CSV and TSV files: their delimiter, their header and their rows.

use std::sync::Arc;

use arrow::array::{BinaryBuilder, StringArray};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, quote_value};

use super::blocks::{Block, Blocks};
use super::guess::Guess;
use super::names::{distinct_names, tidy, unnamed};
use super::records::{Records, count_line_breaks, cut, is_line_break, without_empty_rows};
use super::values::{Fitter, Source};
use super::{Fitting, LocalFile, MAX_COLUMNS, Opened, Request, Rows, too_many_columns};

const USUAL_DELIMITERS: [u8; 4] = *b",;\t|";

/// What the first lines say of the rest.
struct Layout {
    delimiter: u8,
    /// As they are written. Without a header, all are empty.
    headings: Vec<String>,
    /// The line of the header, or else of the first row.
    first_line: u64,
    has_header: bool,
    /// Excel leaves the empty columns after the last heading out of some rows.
    fewest_fields: usize,
    /// Some programs quote every field, and so write an empty cell as `""`.
    quotes_all: bool,
    /// Where the rows start in the first block.
    body: usize,
}

pub(super) fn open(file: &LocalFile, usual_delimiter: u8, request: &Request) -> Result<Opened> {
    let layout = Arc::new(Layout::read(file, usual_delimiter)?);
    let names = layout.names(request);
    let (mut guesses, mut rows) = (vec![Guess::Nothing; names.len()], None);
    if names.iter().any(|name| request.needs_guess(name)) {
        let merge = |(found, count): (Vec<Guess>, u64)| {
            guesses.iter_mut().zip(found).for_each(|(guess, found)| guess.merge(found));
            *rows.get_or_insert(0) += count;
            (request.check)()
        };
        layout.blocks(file)?.survey(file.threads(request), |block| layout.guess(block), merge)?;
        layout.check_header(&guesses, file.options.has_header.is_some())?;
    }

    let mut found = Vec::new();
    for (position, (name, guess)) in names.into_iter().zip(guesses).enumerate() {
        let is_unknown = tidy(&layout.headings[position]).is_empty() && request.known(&name).is_none();
        if is_unknown && guess == Guess::Nothing && (layout.has_header || !request.table.is_empty()) {
            continue;
        }
        if is_unknown && !layout.has_header && !request.table.is_empty() {
            return Err(Error::refused(format!("the rows have more fields than the table's {position} columns"))
                .hint("without a header, fields fill the table's columns in order"));
        }
        found.push((position, request.column(name, guess.hive_type())));
    }
    let wanted = request.select(found)?;
    let (columns, fitting): (Vec<_>, _) = (wanted.iter().map(|(_, column)| column.clone()).collect(), request.fitting);
    let blocks = layout.blocks(file)?;
    Ok(Opened::of_blocks(columns, rows, blocks, file.threads(request), move |block| {
        layout.rows(block, &wanted, fitting)
    }))
}

impl Layout {
    fn read(file: &LocalFile, usual_delimiter: u8) -> Result<Self> {
        let text = file.text()?;
        let (declared, start) = declared_delimiter(text.start());
        let named = file.options.delimiter.or(declared);
        let delimiter = named.unwrap_or(usual_delimiter);
        if named.is_none() {
            check_delimiter(text.start(), delimiter)?;
        }
        let has_header = file.options.has_header.unwrap_or(true);
        let empty = || Error::invalid("the file is empty");
        let block = text.blocks(move |text| cut(text, delimiter)).next().ok_or_else(empty)??;
        let mut records = Records::new(&block, block.text.as_bytes(), start, delimiter);
        loop {
            match records.advance()? {
                true if has_header && records.is_blank() => {}
                true => break,
                false => return Err(empty()),
            }
        }
        if records.width() > MAX_COLUMNS {
            return Err(too_many_columns());
        }
        let heading =
            |field: Option<&[u8]>| String::from_utf8_lossy(field.filter(|_| has_header).unwrap_or(b"")).into();
        let headings: Vec<String> = records.fields().map(heading).collect();
        let fewest_fields = headings.iter().rposition(|it| !it.is_empty()).map_or(headings.len(), |last| last + 1);
        let quotes_all = has_header && records.is_needlessly_quoted();
        let body = if has_header { records.end } else { start };
        Ok(Self { delimiter, headings, first_line: records.line(), has_header, fewest_fields, quotes_all, body })
    }

    fn blocks(&self, file: &LocalFile) -> Result<Blocks> {
        let delimiter = self.delimiter;
        Ok(file.text()?.blocks(move |text| cut(text, delimiter)))
    }

    /// Without a header, they are the table's. Those that the import computes are passed over if the rows are short.
    fn names(&self, request: &Request) -> Vec<String> {
        let mut in_order: Vec<_> = request.table.iter().filter(|_| !self.has_header).collect();
        if in_order.iter().filter(|column| !request.is_computed(column)).count() >= self.headings.len() {
            in_order.retain(|column| !request.is_computed(column));
        }
        let name = |(position, heading): (usize, &String)| match (in_order.get(position), tidy(heading)) {
            (Some(column), _) => column.name.clone(),
            (None, name) if name.is_empty() => unnamed(position),
            (None, name) => name,
        };
        distinct_names(&self.headings.iter().enumerate().map(name).collect::<Vec<_>>())
    }

    /// Refuses a header that is probably a title, or the first row.
    fn check_header(&self, guesses: &[Guess], is_settled: bool) -> Result<()> {
        if is_settled {
            return Ok(());
        }
        let (line, columns) = (self.first_line, || self.headings.iter().zip(guesses));
        let insist = "or, if it is the header, add --header";
        let named = columns().filter(|(heading, _)| !heading.is_empty()).count();
        let unnamed = columns().skip(1).filter(|(heading, it)| heading.is_empty() && **it != Guess::Nothing).count();
        if unnamed > named {
            return Err(Error::refused(format!("line {line} names few of the columns, as a title would"))
                .hint("remove the lines above the header")
                .hint(insist));
        }
        let is_value = |(heading, guess): (&String, &Guess)| {
            let mut both = *guess;
            both.merge(Guess::of_field(heading.as_bytes()));
            both != Guess::Text
        };
        let typed =
            || columns().filter(|(heading, it)| !heading.is_empty() && !matches!(it, Guess::Nothing | Guess::Text));
        match typed().next() {
            Some((heading, _)) if typed().all(is_value) => Err(Error::refused(format!(
                "line {line} looks like a row, not a header: it holds {}",
                quote_value(heading)
            ))
            .hint("if the file has no header, add --no-header")
            .hint(insist)),
            _ => Ok(()),
        }
    }

    /// Gives `take` each field with its position. Returns where each row starts, and how many empty ones end the file.
    #[inline]
    fn for_each_field(&self, block: &Block, mut take: impl FnMut(usize, Option<&[u8]>)) -> Result<(Vec<usize>, usize)> {
        let (whole, width) = (block.text.as_bytes(), self.headings.len());
        let text = without_empty_rows(whole, self.delimiter);
        let mut records = Records::new(block, text, if block.is_first { self.body } else { 0 }, self.delimiter);
        let (mut starts, mut previous_end) = (Vec::new(), records.end);
        let mut follows_row = self.has_header || !block.is_first;
        while records.advance()? {
            if width == 1 {
                // With one column, a blank line is how NULL is written.
                for _ in usize::from(follows_row)..count_line_breaks(&text[previous_end..records.start]) {
                    starts.push(previous_end);
                    take(0, None);
                }
                (previous_end, follows_row) = (records.end, true);
            }
            if !(self.fewest_fields..=width).contains(&records.width()) {
                if records.is_blank() {
                    continue;
                }
                return Err(self.wrong_width(&records));
            }
            starts.push(records.start);
            records.fields().enumerate().for_each(|(position, field)| take(position, field));
            (records.width()..width).for_each(|position| take(position, None));
        }
        let tail = &whole[text.len()..];
        let empty_rows = match width {
            1 => count_line_breaks(tail).saturating_sub(1),
            _ => tail.split(is_line_break).filter(|row| !row.is_empty()).count(),
        };
        Ok((starts, empty_rows))
    }

    fn wrong_width(&self, records: &Records) -> Error {
        let (found, width, first) = (records.width(), self.headings.len(), self.first_line);
        let fields = if found == 1 { "field" } else { "fields" };
        let model = if self.has_header { format!("the header in line {first}") } else { format!("line {first}") };
        let error = Error::invalid(format!("line {} has {found} {fields}, but {model} has {width}", records.line()));
        match found > width {
            true if width == 1 => error.hint("remove any title above the header, and check the --delimiter"),
            true => error.hint("put a value that holds the delimiter in double quotes"),
            false => {
                error.hint("give every row all its fields, and put a value that holds a line break in double quotes")
            }
        }
    }

    /// A guess for each column, and the number of rows.
    fn guess(&self, block: &Block) -> Result<(Vec<Guess>, u64)> {
        let mut guesses = vec![Guess::Nothing; self.headings.len()];
        let (starts, _) = self.for_each_field(block, |position, field| match (&mut guesses[position], field) {
            (Guess::Text, _) | (_, None) => {}
            (_, Some([])) if self.quotes_all => {}
            (guess, Some(field)) => guess.merge(Guess::of_field(field)),
        })?;
        Ok((guesses, starts.len() as u64))
    }

    fn rows(&self, block: &Block, wanted: &[(usize, Column)], fitting: Fitting) -> Result<Vec<Rows>> {
        let mut builders: Vec<_> = self.headings.iter().map(|_| None).collect();
        let share = block.text.len() / builders.len();
        for (position, Column { hive_type, .. }) in wanted {
            let keeps_all = hive_type.is_text() || *hive_type == HiveType::Binary;
            builders[*position] = Some((BinaryBuilder::with_capacity(share / 8, share), keeps_all));
        }
        let (starts, empty_rows) = self.for_each_field(block, |position, field| match &mut builders[position] {
            Some((texts, true)) => texts.append_option(field),
            // Spaces around a number or a date mean nothing, and only text can be empty.
            Some((texts, false)) => texts.append_option(field.map(<[u8]>::trim_ascii).filter(|it| !it.is_empty())),
            None => {}
        })?;
        let mut fitter = Fitter::new(block, starts, fitting);
        for (position, column) in wanted {
            let Some((texts, _)) = &mut builders[*position] else { continue };
            let texts = StringArray::try_from_binary(texts.finish()).map_err(Error::internal)?;
            fitter.add(column, Source::Fields(texts))?;
        }
        Ok(vec![Rows { empty_rows, ..fitter.finish()? }])
    }
}

/// The delimiter that Excel's `sep=;` line names, and where the next line starts.
fn declared_delimiter(text: &str) -> (Option<u8>, usize) {
    let line = text.split(['\r', '\n']).next().unwrap_or_default();
    match line.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => {
            let rest = text[line.len()..].trim_start_matches(['\r', '\n']);
            (Some(*delimiter), text.len() - rest.len())
        }
        _ => (None, 0),
    }
}

/// Refuses a file whose first line is divided by something else, and would load as one column.
fn check_delimiter(text: &str, delimiter: u8) -> Result<()> {
    let unquoted = text.trim_start_matches(['\r', '\n']).split('"').step_by(2).flat_map(str::bytes);
    let line: Vec<u8> = unquoted.take_while(|byte| !is_line_break(byte)).collect();
    let count = |wanted: u8| memchr::memchr_iter(wanted, &line).count();
    let others = USUAL_DELIMITERS.into_iter().chain([1]).filter(|&other| other != delimiter);
    match others.max_by_key(|&other| count(other)).filter(|&other| count(other) >= count(delimiter).max(1)) {
        Some(other) => {
            let [other, delimiter] = [other, delimiter].map(|byte| format!("'{}'", byte.escape_ascii()));
            Err(Error::refused(format!(
                "the fields of the first line seem to be divided by {other}, not by {delimiter}"
            ))
            .hint(format!("add --delimiter {other}, or --delimiter {delimiter} if that is right after all")))
        }
        None => Ok(()),
    }
}
