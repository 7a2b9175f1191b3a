//! JSON files: one array of objects, or objects one after another.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::Deserializer;
use skep_error::{Error, Result};
use skep_types::{Column, quote_value};

use super::blocks::Block;
use super::names::{tidy, unnamed};
use super::shape::{Shape, field};
use super::tokens::{Members, cut, unless_null};
use super::values::{Fitter, Source};
use super::{Fitting, LocalFile, MAX_COLUMNS, Opened, Request, Rows, too_many_columns};

/// The most values, NULL included, that are held for one batch.
const BATCH_VALUES: usize = 1 << 20;

type Keys = IndexMap<String, Shape>;

pub(super) fn open(file: &LocalFile, request: &Request) -> Result<Opened> {
    let text = file.text()?;
    let is_array = text.start().trim_ascii_start().starts_with('[');
    let (mut keys, mut rows) = (Keys::new(), 0);
    let merge = |(found, count): (Keys, u64)| {
        found.into_iter().for_each(|(key, shape)| keys.entry(key).or_default().merge(shape));
        rows += count;
        if keys.len() > MAX_COLUMNS { Err(too_many_columns()) } else { (request.check)() }
    };
    text.blocks(cut).survey(file.threads(request), |block| survey(block, is_array), merge)?;

    // Keys that differ only in case, in different objects, are one column.
    let (mut shapes, mut positions) = (Keys::new(), Vec::new());
    for (key, shape) in keys {
        let name = Some(tidy(&key)).filter(|name| !name.is_empty()).unwrap_or_else(|| unnamed(shapes.len()));
        let entry = shapes.entry(name);
        positions.push((key, entry.index()));
        entry.or_default().merge(shape);
    }
    if rows == 0 {
        let unfilled = request.table.iter().filter(|column| !request.is_computed(column));
        shapes.extend(unfilled.map(|column| (column.name.clone(), Shape::default())));
    }
    if shapes.is_empty() {
        return Err(Error::invalid("the file has no keys to name columns by"));
    }
    let found = shapes.into_iter().map(|(name, shape)| request.column(name, shape.hive_type()));
    let (wanted, columns): (Vec<_>, Vec<_>) = request.select(found.enumerate().collect())?.into_iter().unzip();
    let places = positions.into_iter().map(|(key, position)| (key, wanted.iter().position(|&it| it == position)));
    let reader = Reader { is_array, places: places.collect(), columns: columns.clone(), fitting: request.fitting };
    let blocks = file.text()?.blocks(cut);
    Ok(Opened::of_blocks(columns, Some(rows), blocks, file.threads(request), move |block| reader.rows(block)))
}

/// The shape at each key, and the number of rows.
fn survey(block: &Block, is_array: bool) -> Result<(Keys, u64)> {
    let (mut keys, mut rows) = (Keys::new(), 0);
    for_each_object(block, is_array, |_, members| {
        rows += 1;
        for (index, (key, json)) in members.iter().enumerate() {
            // Most objects have their keys in the same order, which spares a search.
            match keys.get_index_mut(index) {
                Some((known, shape)) if known == key => shape.see(json, 0),
                _ => field(&mut keys, key).see(json, 0),
            }
        }
        Ok(())
    })?;
    Ok((keys, rows))
}

struct Reader {
    is_array: bool,
    /// For each key, its place in `columns`, if it is wanted.
    places: IndexMap<String, Option<usize>>,
    columns: Vec<Column>,
    fitting: Fitting,
}

impl Reader {
    fn rows(&self, block: &Block) -> Result<Vec<Rows>> {
        let (mut batches, mut starts) = (Vec::new(), Vec::new());
        let mut values = vec![Vec::new(); self.columns.len()];
        for_each_object(block, self.is_array, |start, members| {
            let row = starts.len();
            for (index, (key, json)) in members.iter().enumerate() {
                let at_index = self.places.get_index(index).filter(|(known, _)| *known == key);
                let place = at_index.map(|(_, place)| place).or_else(|| self.places.get(&**key));
                let Some(place) = *place.ok_or_else(|| Error::invalid("the file changed while it was read"))? else {
                    continue;
                };
                if values[place].len() > row {
                    let (line, key) = (block.line_at(start), quote_value(key));
                    return Err(Error::refused(format!("the object in line {line} has the key {key} twice"))
                        .hint("rename one of them; keys that differ only in case name the same column"));
                }
                values[place].push(unless_null(json));
            }
            starts.push(start);
            values.iter_mut().for_each(|column| column.resize(row + 1, None));
            if starts.len() * values.len() >= BATCH_VALUES {
                batches.push(self.batch(block, std::mem::take(&mut starts), &mut values)?);
            }
            Ok(())
        })?;
        batches.push(self.batch(block, starts, &mut values)?);
        Ok(batches)
    }

    fn batch(&self, block: &Block, starts: Vec<usize>, values: &mut [Vec<Option<&str>>]) -> Result<Rows> {
        let mut fitter = Fitter::new(block, starts, self.fitting);
        for (column, values) in self.columns.iter().zip(values) {
            fitter.add(column, Source::Json(values))?;
            values.clear();
        }
        fitter.finish()
    }
}

/// What may come next, between the objects.
#[derive(Clone, Copy)]
enum Next {
    ArrayStart,
    FirstItem,
    Item,
    Comma,
    Object,
    Nothing,
}

/// Gives `take` each object, with where it starts.
fn for_each_object<'a>(
    block: &'a Block,
    is_array: bool,
    mut take: impl FnMut(usize, &[(Cow<'a, str>, &'a str)]) -> Result<()>,
) -> Result<()> {
    let after_object = if is_array { Next::Comma } else { Next::Object };
    let mut next = if is_array && block.is_first { Next::ArrayStart } else { after_object };
    let mut rest = block.text.trim_ascii_start();
    while let Some(first) = rest.bytes().next() {
        let (start, mut length) = (block.text.len() - rest.len(), 1);
        next = match (next, first) {
            (Next::ArrayStart, b'[') => Next::FirstItem,
            (Next::Comma, b',') => Next::Item,
            (Next::FirstItem | Next::Comma, b']') => Next::Nothing,
            (Next::FirstItem | Next::Item | Next::Object, b'{') => {
                let mut objects = Deserializer::from_str(rest).into_iter();
                if let Some(object) = objects.next() {
                    let Members(members) = object.map_err(|error| malformed(block, start, &error))?;
                    take(start, &members)?;
                    length = objects.byte_offset();
                }
                after_object
            }
            _ => return Err(unexpected(block, start, next)),
        };
        rest = rest[length..].trim_ascii_start();
    }
    match next {
        Next::Object | Next::Nothing => Ok(()),
        _ if !block.is_last => Ok(()),
        _ => {
            let line = block.line_at(block.text.trim_ascii_end().len());
            Err(Error::invalid(format!("the file ends in line {line}, before its array is closed"))
                .hint("it may have been cut short: copy it again"))
        }
    }
}

fn unexpected(block: &Block, start: usize, next: Next) -> Error {
    let wanted = match next {
        Next::Comma => "`,` or `]`",
        Next::Nothing => "the end of the file",
        _ => "an object",
    };
    let found = quote_value(block.text[start..].lines().next().unwrap_or_default());
    Error::invalid(format!("line {} has {found} where {wanted} should be", block.line_at(start)))
        .hint("a JSON file is one array of objects, or one object on each line")
}

fn malformed(block: &Block, start: usize, error: &serde_json::Error) -> Error {
    // The library counts lines from the start of the object.
    let (first, message) = (block.line_at(start), error.to_string());
    let cause = message.split(" at line ").next().unwrap_or_default();
    Error::invalid(match first + error.line().saturating_sub(1) as u64 {
        _ if error.is_eof() => format!("the object that starts in line {first} is never closed"),
        line if line == first => format!("line {line} is not valid JSON: {cause}"),
        line => format!("line {line} is not valid JSON: {cause}, in the object that starts in line {first}"),
    })
}
