//! `RegexSerDe`: each group of a pattern is a column.

use arrow::array::ArrayRef;
use fancy_regex::Regex;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};
use skep_types::HiveType;
use skep_types::java::regex::{compile_whole, gave_up};

use super::cells::Cells;
use super::syntax::{Block, LineParser};
use crate::format::is_true;
use crate::scalars::utf8;
use crate::{Properties, parse_scalars};

const PROPERTY: &str = "input.regex";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Pattern {
    source: String,
    ignores_case: bool,
}

impl Pattern {
    pub(super) fn new(properties: &Properties) -> Result<Self> {
        let source = properties.get(PROPERTY).cloned().ok_or_else(|| {
            Error::invalid("RegexSerDe has no pattern").hint("add WITH SERDEPROPERTIES ('input.regex'='...')")
        })?;
        let pattern = Self { source, ignores_case: is_true(properties, "input.regex.case.insensitive") };
        pattern.compiled().context(|| PROPERTY)?;
        Ok(pattern)
    }

    pub(super) fn read_only() -> Error {
        Error::unsupported("RegexSerDe only reads").hint("add files with LOAD DATA, or write to another table")
    }

    /// Each partition and file asks, and compiling takes longer than reading a small one.
    fn compiled(&self) -> Result<Regex> {
        static LAST: Mutex<Option<(Pattern, Regex)>> = Mutex::new(None);
        let mut last = LAST.lock();
        if let Some((_, regex)) = last.as_ref().filter(|(pattern, _)| pattern == self) {
            return Ok(regex.clone());
        }
        let regex = compile_whole(&self.source, self.ignores_case)?;
        *last = Some((self.clone(), regex.clone()));
        Ok(regex)
    }

    pub(super) fn parser(&self, leading: usize, stored: usize) -> Result<impl LineParser + use<>> {
        let regex = self.compiled()?;
        let groups = regex.captures_len() - 1;
        if groups != stored {
            return Err(Error::invalid(format!("{PROPERTY} has {groups} groups for {stored} columns"))
                .hint("give each column one group, and write any others as (?:...)"));
        }
        Ok(Parser { regex, cells: Cells::new(leading) })
    }
}

struct Parser {
    regex: Regex,
    cells: Cells,
}

impl LineParser for Parser {
    /// A line that does not match is a row of NULLs.
    fn split(&mut self, Block { bytes, lines }: Block<'_>) -> Result<()> {
        self.cells.reset(lines.len());
        if self.cells.width() == 0 {
            return Ok(());
        }
        for (row, line) in lines.iter().enumerate() {
            let Some(groups) = self.regex.captures(utf8(&bytes[line.clone()])?).map_err(gave_up)? else { continue };
            for column in 0..self.cells.width() {
                if let Some(group) = groups.get(column + 1) {
                    self.cells.set(row, column, line.start + group.start()..line.start + group.end());
                }
            }
        }
        Ok(())
    }

    /// This SerDe converts with Java's own `valueOf` methods.
    fn column(&self, bytes: &[u8], position: usize, hive_type: &HiveType) -> Result<ArrayRef> {
        let texts = self.cells.column(position).map(|range| range.map(|range| &bytes[range]));
        if *hive_type == HiveType::Boolean {
            let or_false = |text: &[u8]| if text.eq_ignore_ascii_case(b"true") { &b"true"[..] } else { b"false" };
            return parse_scalars(hive_type, texts.map(|text| text.map(or_false)));
        }
        let is_whole = hive_type.is_integer();
        parse_scalars(hive_type, texts.map(|text| text.filter(|text| !is_whole || !text.contains(&b'.'))))
    }
}
