//! Table functions, which turn one row into many.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array};
use datafusion::logical_expr::Expr;
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, size_of_values};

use crate::Typed;
use crate::call::{Call, Parameter};
use crate::kernel::{self, nested};
use crate::registry::Builder::Table;
use crate::registry::Entry;
use crate::scalar::{collections, json};

pub(crate) const FUNCTIONS: &[Entry] = &[
    ("explode(collection)", "A row for each item of an array, or each key and value of a map.", Table(explode)),
    ("explode_json_array(json)", "A row for each item of a JSON array, as a string.", Table(explode_json_array)),
    ("posexplode(collection)", "As `explode`, with each position, from 0, first.", Table(posexplode)),
    ("inline(array)", "A row for each struct of an array, with a column for each field.", Table(inline)),
    ("stack(rows, value, ...)", "Lays the values out in so many rows.", Table(stack)),
    ("json_tuple(json, key, ...)", "One row, with the values of these keys of a JSON object.", Table(json_tuple)),
    (
        "parse_url_tuple(url, part, ...)",
        "One row, with these parts of a URL, such as `HOST` or `QUERY:id`.",
        Table(parse_url_tuple),
    ),
    ("replicate_rows(count[, value, ...])", "All the arguments, `count` times.", Table(replicate_rows)),
];

/// A call of a table function. Unnest `list`, then give the unnested column to [`Generator::outputs`].
#[derive(Debug, Clone)]
pub struct Generator {
    /// An array with an item for each row. It is empty or NULL where there are no rows.
    pub list: Expr,
    /// The columns of a row, under the names they have without `AS`.
    pub columns: Vec<Column>,
    /// Whether an item is a struct of the columns, rather than the one column itself.
    spreads: bool,
}

impl Generator {
    /// The value of each of [`Generator::columns`]. All are NULL where `item` is.
    pub fn outputs(&self, item: Expr) -> Result<Vec<Typed>> {
        let output = |(index, column): (usize, &Column)| match self.spreads {
            true => collections::field_at(item.clone(), index, column.hive_type.clone()),
            false => Ok(Typed::new(item.clone(), column.hive_type.clone())),
        };
        self.columns.iter().enumerate().map(output).collect()
    }

    /// From an array of structs.
    fn spreading(list: Expr, fields: &[(String, HiveType)]) -> Self {
        let columns = fields.iter().map(|(name, hive_type)| Column::new(name, hive_type.clone())).collect();
        Self { list, columns, spreads: true }
    }
}

fn explode(call: Call) -> Result<Generator> {
    match call.arg(0).hive_type.clone() {
        HiveType::Array(item) => {
            Ok(Generator { list: call.arg(0).expr.clone(), columns: vec![Column::new("col", *item)], spreads: false })
        }
        HiveType::Map(key, value) => spread(call, [("key", *key), ("value", *value)], |batch, item| {
            let maps = nested::Lists::of(&batch.array(0)?)?;
            let entries = maps.items.as_struct().columns().to_vec();
            maps.holding(batch.result(), nested::structs(item, entries, None)?)
        }),
        _ => Err(call.expected(0, "an array or a map")),
    }
}

fn explode_json_array(call: Call) -> Result<Generator> {
    let env = call.env;
    crate::lookup("explode")?.table(vec![json::parts::json_to_array(call)?], env)
}

fn posexplode(call: Call) -> Result<Generator> {
    let run = |batch: &kernel::Batch, item: &HiveType| {
        let lists = nested::Lists::of(&batch.array(0)?)?;
        let mut positions = vec![0; lists.items.len()];
        for row in 0..batch.rows {
            lists.range(row).into_iter().flatten().zip(0..).for_each(|(index, place)| positions[index] = place);
        }
        let mut columns: Vec<ArrayRef> = vec![Arc::new(Int32Array::from(positions))];
        match batch.raw(0).as_map_opt() {
            Some(_) => columns.extend_from_slice(lists.items.as_struct().columns()),
            None => columns.push(lists.items.clone()),
        }
        lists.holding(batch.result(), nested::structs(item, columns, None)?)
    };
    match call.arg(0).hive_type.clone() {
        HiveType::Array(item) => spread(call, [("pos", HiveType::Int), ("val", *item)], run),
        HiveType::Map(key, value) => spread(call, [("pos", HiveType::Int), ("key", *key), ("val", *value)], run),
        _ => Err(call.expected(0, "an array or a map")),
    }
}

/// A generator of these columns. `run` is also given the type of an item.
fn spread(
    call: Call,
    fields: impl IntoIterator<Item = (impl Into<String>, HiveType)>,
    run: fn(&kernel::Batch, &HiveType) -> Result<ArrayRef>,
) -> Result<Generator> {
    let fields: Vec<_> = fields.into_iter().map(|(name, hive_type)| (name.into(), hive_type)).collect();
    let item = HiveType::Struct(fields.clone());
    let list = call.kernel(&[Parameter::Any], HiveType::Array(item.clone().into()), move |batch| run(batch, &item))?;
    Ok(Generator::spreading(list.expr, &fields))
}

fn replicate_rows(mut call: Call) -> Result<Generator> {
    const MOST_COPIES: usize = 50_000_000;
    call.args[0] = call.coerce(0, Parameter::BigInt)?;
    let fields = call.args.iter().enumerate().map(|(index, arg)| (format!("col{index}"), arg.hive_type.clone()));
    let fields: Vec<_> = fields.collect();
    spread(call, fields, |batch, item| {
        let counts = batch.number::<i64>(0);
        let copies = |row| counts.at(row).and_then(|count| usize::try_from(count).ok()).unwrap_or(0);
        let all_copies = (0..batch.rows).map(copies).fold(0, usize::saturating_add);
        if all_copies > MOST_COPIES {
            return Err(Error::invalid(format!("one batch of rows would have more than {MOST_COPIES} copies")));
        }
        let rows = nested::structs(item, batch.arrays()?, None)?;
        let has_room = batch.make_room(&[], all_copies * (size_of_values(&rows) / batch.rows.max(1)));
        nested::chosen_lists(batch.result(), batch.rows, &rows, |row, chosen| {
            has_room?;
            chosen.resize(copies(row), row);
            Some(())
        })
    })
}

fn parse_url_tuple(call: Call) -> Result<Generator> {
    let part = |index: usize| {
        let mut args = vec![call.arg(0).clone(), call.arg(index).clone()];
        call.arg(index).constant().ok_or_else(|| call.expected(index, "a constant, such as 'HOST' or 'QUERY:id'"))?;
        if let Some(key) = call.arg(index).constant_text().and_then(|part| part.strip_prefix("QUERY:")) {
            args.splice(1.., [Typed::string("QUERY"), Typed::string(key)]);
        }
        Ok((format!("c{}", index - 1), crate::lookup("parse_url")?.scalar(args, call.env)?))
    };
    let row = collections::structure((1..call.len()).map(part).collect::<Result<_>>()?)?;
    let array = crate::lookup("array")?.scalar(vec![row], call.env)?;
    inline(call.with_args(vec![array]))
}

fn inline(call: Call) -> Result<Generator> {
    match call.item_type(0) {
        Ok(HiveType::Struct(fields)) => Ok(Generator::spreading(call.arg(0).expr.clone(), &fields)),
        _ => Err(call.expected(0, "an array of structs")),
    }
}

fn stack(call: Call) -> Result<Generator> {
    const MOST_ROWS: i64 = 10_000;
    let rows = call.constant_integer(0, 1..=MOST_ROWS)? as usize;
    let width = (call.len() - 1).div_ceil(rows);
    let cell = |row, column| call.args.get(1 + row * width + column).cloned().unwrap_or_else(Typed::null);
    let row =
        |row| collections::structure((0..width).map(|column| (format!("col{column}"), cell(row, column))).collect());
    let array = crate::lookup("array")?.scalar((0..rows).map(row).collect::<Result<_>>()?, call.env)?;
    inline(call.with_args(vec![array]))
}

fn json_tuple(call: Call) -> Result<Generator> {
    let fields: Vec<_> = (0..call.len() - 1).map(|index| (format!("c{index}"), HiveType::String)).collect();
    let item = HiveType::Struct(fields.clone());
    let list = call.kernel(&[Parameter::Text], HiveType::Array(item.clone().into()), move |batch| {
        nested::even_lists(batch.result(), 1, batch.rows, nested::structs(&item, json::members(batch)?, None)?)
    })?;
    Ok(Generator::spreading(list.expr, &fields))
}
