//! The statements that read a selection.

use std::sync::Arc;

use skep_error::{Context, Error, Result};

use super::session::{Dialect, Field, Session, Shape, find_name};
use super::{Description, Floor, Selection, Since, fragment};

/// When an index finds fewer than one row in this many, reading them costs less than cutting the table into ranges.
const SELECTIVE: u64 = 16;

/// A selection whose names have been found.
pub(super) struct Scan {
    pub(super) shape: Arc<Shape>,
    dialect: &'static Dialect,
    /// Places in the shape's fields.
    selected: Vec<usize>,
    /// A row must meet all of them.
    conditions: Vec<String>,
}

impl Scan {
    pub(super) fn new(shape: Arc<Shape>, dialect: &'static Dialect, selection: &Selection) -> Result<Self> {
        let selected = match &selection.columns {
            Some(names) => find_columns(&shape, names)?,
            None => (0..shape.fields.len()).collect(),
        };
        let condition = selection.condition.as_deref().map(|condition| fragment::trim(condition, dialect.lexis));
        let condition = condition.transpose().context(|| format!("cannot use the condition on {}", shape.name))?;
        Ok(Self { shape, dialect, selected, conditions: condition.into_iter().map(str::to_owned).collect() })
    }

    pub(super) fn description(&self) -> Description {
        let among_selected = |key: &Vec<usize>| -> Option<Vec<usize>> {
            key.iter().map(|part| self.selected.iter().position(|place| place == part)).collect()
        };
        Description {
            columns: self.fields().map(|field| field.column.clone()).collect(),
            source_types: self.fields().map(|field| field.source_type).collect(),
            comment: self.shape.comment.clone(),
            key: self.shape.keys.iter().find_map(among_selected).unwrap_or_default(),
            estimated_rows: self.shape.estimated_rows,
        }
    }

    /// Whether to read in ranges, if there are connections for them.
    pub(super) fn should_split(&self, session: &mut dyn Session) -> Result<bool> {
        // A subquery may read other tables, on which the connections need not agree.
        let has_subquery = |condition: &String| fragment::may_hold_subquery(condition);
        if (self.shape.split_key.is_empty() && self.shape.pages.is_none()) || self.conditions.iter().any(has_subquery) {
            return Ok(false);
        }
        if self.conditions.is_empty() {
            return Ok(true);
        }
        let examined = session.rows_examined(&self.statement(&[])).context(|| self.failure())?;
        Ok(examined.zip(self.shape.estimated_rows).is_none_or(|(examined, all)| examined >= all / SELECTIVE))
    }

    pub(super) fn failure(&self) -> String {
        format!("cannot read {}", self.shape.name)
    }

    /// `greatest(a, b) >= x` would use no index, and lose the rows in which one of them is NULL.
    pub(super) fn keep_since(&mut self, since: &Since) -> Result<()> {
        let fields: Option<Vec<_>> = since.columns.iter().map(|&place| self.fields().nth(place)).collect();
        let fields = fields.filter(|fields| !fields.is_empty());
        let fields = fields.ok_or_else(|| Error::internal("the cursor's columns are not among those selected"))?;
        if let Floor::Number(number) = &since.floor
            && !is_number(number)
        {
            return Err(Error::invalid(format!("the cursor {number} is not a number")));
        }
        let reached: Vec<_> = fields.iter().map(|field| (self.dialect.reaches)(field, &since.floor)).collect();
        let null: Vec<_> = fields.iter().map(|field| (self.dialect.is_null)(field)).collect();
        self.conditions.push(format!("({}) OR (({}))", reached.join(") OR ("), null.join(") AND (")));
        Ok(())
    }

    /// Selects the rows that are also in `range`.
    pub(super) fn statement(&self, range: &[String]) -> String {
        let conditions: Vec<_> = self.conditions.iter().chain(range).map(String::as_str).collect();
        let is_whole = self.selected.iter().copied().eq(0..self.shape.fields.len())
            && self.fields().all(|field| field.conversion.is_none());
        // Wrapping can make the server store the result first, and drop its ORDER BY.
        if let Some(query) = self.shape.query.as_ref().filter(|_| is_whole && conditions.is_empty()) {
            return query.clone();
        }
        let list: Vec<_> = self.fields().map(|field| field.conversion.as_deref().unwrap_or(&field.quoted)).collect();
        self.select(&list.join(", "), &conditions)
    }

    /// Selects one value about all the rows, as text.
    pub(super) fn aggregate(&self, expression: &str) -> String {
        self.select_text([expression])
    }

    /// Selects any one row, as text.
    pub(super) fn any_row(&self) -> String {
        format!("{} LIMIT 1", self.select_text(self.fields().map(|field| field.quoted.as_str())))
    }

    fn select_text<'a>(&self, expressions: impl IntoIterator<Item = &'a str>) -> String {
        let text = if self.dialect.lexis == fragment::Lexis::MySql { "CHAR" } else { "TEXT" };
        let list: Vec<_> = expressions.into_iter().map(|expression| format!("CAST({expression} AS {text})")).collect();
        let conditions: Vec<_> = self.conditions.iter().map(String::as_str).collect();
        self.select(&list.join(", "), &conditions)
    }

    fn select(&self, list: &str, conditions: &[&str]) -> String {
        let select = format!("SELECT {list} FROM {}", self.shape.from);
        if conditions.is_empty() { select } else { format!("{select} WHERE ({})", conditions.join(") AND (")) }
    }

    /// Has the source check the conditions, without reading a row.
    pub(super) fn trial(&self) -> String {
        format!("{} LIMIT 0", self.statement(&[]))
    }

    fn fields(&self) -> impl Iterator<Item = &Field> {
        self.selected.iter().filter_map(|&place| self.shape.fields.get(place))
    }
}

fn find_columns(shape: &Shape, wanted: &[String]) -> Result<Vec<usize>> {
    if wanted.is_empty() {
        return Err(Error::invalid(format!("no column of {} is selected", shape.name)));
    }
    let names = || shape.fields.iter().map(|field| field.column.name.as_str());
    let mut places = Vec::new();
    for name in wanted {
        let Some(place) = find_name(name, names()).and_then(|found| names().position(|name| name == found)) else {
            return Err(Error::not_found(format!("{} has no column {name}", shape.name)).suggest(name, names()));
        };
        if places.contains(&place) {
            return Err(Error::invalid(format!("column {name} of {} is selected twice", shape.name)));
        }
        places.push(place);
    }
    Ok(places)
}

pub(super) fn is_number(text: &str) -> bool {
    let mut parts = text.strip_prefix('-').unwrap_or(text).splitn(2, '.');
    parts.all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
