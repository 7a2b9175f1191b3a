//! Arrays, maps and structs.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use arrow::compute::interleave;
use arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, lit};
use itertools::Itertools;
use skep_error::{Context, Error, Result};
use skep_types::HiveType;

use crate::call::Call;
use crate::coercion::{common_type, comparison_type, number_type, solid, unify};
use crate::kernel::nested::{self, Lists};
use crate::kernel::{self, Maker};
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Environment, Typed, cast};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("array([item, ...])", "An array of these items.", Scalar(array)),
    ("map([key, value, ...])", "A map of these keys and values. A pair with a NULL key is left out.", Scalar(map)),
    ("struct(value, ...)", "A struct whose fields are named `col1`, `col2` and so on.", Scalar(numbered_struct)),
    ("named_struct(name, value, ...)", "A struct of these names and values.", Scalar(named_struct)),
    ("size(collection)", "The number of items in an array or a map. -1 for NULL.", Scalar(size)),
    ("array_contains(array, value)", "Whether an array holds a value.", Scalar(array_contains)),
    ("sort_array(array)", "The items in ascending order.", Scalar(sort_array)),
    ("sort_array_by(array, field, ...)", "Structs in the order of these fields. A last `'DESC'` reverses it.",
        Scalar(sort_array_by)),
    ("index(collection, key)", "The same as `collection[key]`.",
        Scalar(|call| subscript(call.arg(0).clone(), call.arg(1).clone(), call.env))),
    ("map_keys(map)", "An array of the keys.", Scalar(|call| map_side(call, 0))),
    ("map_values(map)", "An array of the values.", Scalar(|call| map_side(call, 1))),
];

/// The items of an empty collection, or of one of bare NULLs, are void, so that they go with those of any other.
fn array(call: Call) -> Result<Typed> {
    let (items, item) = unify(call.args.clone(), call.env).context(|| "the items of array do not have one type")?;
    let item_type = item.to_arrow();
    call.with_args(items).kernel(&[], HiveType::Array(item.into()), move |batch| {
        let items = row_by_row(&batch.arrays()?, &item_type)?;
        nested::even_lists(batch.result(), batch.arity(), batch.rows, items)
    })
}

/// The values of columns of one type, row after row.
fn row_by_row(columns: &[ArrayRef], data_type: &DataType) -> Result<ArrayRef> {
    let Some(first) = columns.first() else { return Ok(new_empty_array(data_type)) };
    let places: Vec<_> = (0..first.len()).flat_map(|row| (0..columns.len()).map(move |column| (column, row))).collect();
    interleave(&columns.iter().map(AsRef::as_ref).collect_vec(), &places).map_err(Error::internal)
}

fn map(call: Call) -> Result<Typed> {
    if !call.len().is_multiple_of(2) {
        return Err(call.miscounted("an even number of arguments"));
    }
    let (keys, values): (Vec<_>, Vec<_>) = call.args.iter().cloned().tuples::<(_, _)>().unzip();
    let (keys, key) = unify(keys, call.env).context(|| "the keys of map do not have one type")?;
    let (values, value) = unify(values, call.env).context(|| "the values of map do not have one type")?;
    if key.is_nested() {
        return Err(call.expected(0, "a simple value"));
    }
    let (key_type, value_type, width) = (key.to_arrow(), value.to_arrow(), keys.len());
    call.with_args([keys, values].concat()).kernel(&[], HiveType::Map(key.into(), value.into()), move |batch| {
        let arrays = batch.arrays()?;
        let keys = row_by_row(&arrays[..width], &key_type)?;
        let (compare, known) = (nested::comparator(&keys, &keys)?, keys.logical_nulls());
        let entries = nested::entries(keys, row_by_row(&arrays[width..], &value_type)?)?;
        nested::chosen_lists(batch.result(), batch.rows, &entries, |row, kept| {
            let pairs = row * width..(row + 1) * width;
            for index in pairs.filter(|&index| known.as_ref().is_none_or(|known| known.is_valid(index))) {
                // A repeated key keeps its first place and its last value.
                match kept.iter_mut().find(|earlier| compare(**earlier, index).is_eq()) {
                    Some(earlier) => *earlier = index,
                    None => kept.push(index),
                }
            }
            Some(())
        })
    })
}

pub(crate) fn structure(fields: Vec<(String, Typed)>) -> Result<Typed> {
    let names = fields.iter().map(|(name, _)| name.clone()).collect_vec();
    let name = format!("struct<{}>", names.join(","));
    let origin = Maker::Structure(names).of(fields.iter().map(|(_, value)| value), None);
    let (types, args) = fields.into_iter().map(|(name, value)| ((name, value.hive_type), value.expr)).unzip();
    let result = HiveType::Struct(types);
    origin.making(|| {
        kernel::apply(&name, args, result.clone(), move |batch| nested::structs(&result, batch.arrays()?, None))
    })
}

fn numbered_struct(call: Call) -> Result<Typed> {
    structure((1..).map(|number| format!("col{number}")).zip(call.args).collect())
}

fn named_struct(call: Call) -> Result<Typed> {
    if !call.len().is_multiple_of(2) {
        return Err(call.miscounted("an even number of arguments"));
    }
    let field = |index| {
        let name = call.arg(index).constant_text().ok_or_else(|| call.expected(index, "a constant string"))?;
        Ok((name.to_lowercase(), call.arg(index + 1).clone()))
    };
    structure((0..call.len()).step_by(2).map(field).collect::<Result<_>>()?)
}

fn size(call: Call) -> Result<Typed> {
    match call.arg(0).hive_type {
        HiveType::Void => Ok(Typed::int(-1)),
        HiveType::Array(_) | HiveType::Map(..) => call.kernel(&[], HiveType::Int, |batch| {
            let lists = Lists::of(batch.raw(0))?;
            batch.numbers(|row| Some(lists.range(row).map_or(-1, |items| items.len() as i32)))
        }),
        _ => Err(call.expected(0, "an array or a map")),
    }
}

fn array_contains(call: Call) -> Result<Typed> {
    let item = call.item_type(0)?;
    let common = solid(comparison_type(&item, &call.arg(1).hive_type).map_err(|_| call.expected(1, &item))?);
    let array = cast(call.arg(0).clone(), &HiveType::Array(common.clone().into()), call.env)?;
    let value = cast(call.arg(1).clone(), &common, call.env)?;
    call.with_args(vec![array, value]).kernel(&[], HiveType::Boolean, |batch| {
        let lists = Lists::of(batch.raw(0))?;
        let find = finder(batch, &lists, &lists.items)?;
        // Hive answers false, not NULL, when either argument is NULL.
        batch.booleans(|row| Some(find(row).is_some()))
    })
}

/// Finds a row's second argument among its part of `items`.
fn finder(batch: &kernel::Batch, lists: &Lists, items: &ArrayRef) -> Result<impl Fn(usize) -> Option<usize>> {
    let (compare, places) = (nested::comparator(items, batch.raw(1))?, batch.places(1));
    Ok(move |row| {
        let wanted = places.at(row)?;
        lists.range(row)?.find(|&index| compare(index, wanted).is_eq())
    })
}

fn sort_array(call: Call) -> Result<Typed> {
    call.kernel(&[], HiveType::Array(call.item_type(0)?.into()), |batch| {
        let lists = Lists::of(batch.raw(0))?;
        let compare = nested::comparator(&lists.items, &lists.items)?;
        nested::chosen_lists(batch.result(), batch.rows, &lists.items, |row, items| {
            items.extend(lists.range(row)?);
            items.sort_unstable_by(|&left, &right| compare(left, right));
            Some(())
        })
    })
}

fn sort_array_by(call: Call) -> Result<Typed> {
    let HiveType::Struct(fields) = call.item_type(0)? else { return Err(call.expected(0, "an array of structs")) };
    let name = |index| call.arg(index).constant_text().ok_or_else(|| call.expected(index, "a constant string"));
    let mut names: Vec<_> =
        (1..call.len()).map(|index| Ok::<_, Error>(name(index)?.trim().to_lowercase())).try_collect()?;
    let has_several = names.len() > 1;
    let descends =
        names.pop_if(|last| has_several && (last == "asc" || last == "desc")).is_some_and(|last| last == "desc");
    let keys: Vec<_> = names.iter().map(|name| field_index(&fields, name)).try_collect()?;
    call.kernel(&[], call.arg(0).hive_type.clone(), move |batch| {
        let lists = Lists::of(batch.raw(0))?;
        let by_field = |&index| child(&lists.items, index).and_then(|key| nested::comparator(&key, &key));
        let keys: Vec<_> = keys.iter().map(by_field).try_collect()?;
        let compare =
            |left, right| keys.iter().fold(Ordering::Equal, |order, key| order.then_with(|| key(left, right)));
        nested::chosen_lists(batch.result(), batch.rows, &lists.items, |row, items| {
            items.extend(lists.range(row)?);
            items.sort_by(|&left, &right| if descends { compare(right, left) } else { compare(left, right) });
            Some(())
        })
    })
}

fn field_index(fields: &[(String, HiveType)], name: &str) -> Result<usize> {
    fields.iter().position(|(own, _)| own.to_lowercase() == name.to_lowercase()).ok_or_else(|| {
        let whole = HiveType::Struct(fields.to_vec());
        Error::not_found(format!("{whole} has no field `{name}`")).suggest(name, fields.iter().map(|(name, _)| name))
    })
}

fn map_side(call: Call, side: usize) -> Result<Typed> {
    let HiveType::Map(key, value) = &call.arg(0).hive_type else { return Err(call.expected(0, "a map")) };
    let keeps_null = call.env.switches.spark_strings;
    call.kernel(&[], HiveType::Array([key, value][side].clone()), move |batch| {
        let maps = Lists::of(batch.raw(0))?;
        if keeps_null || batch.raw(0).null_count() == 0 {
            return maps.holding(batch.result(), maps.side(side).clone());
        }
        // Hive gives an empty array for NULL.
        nested::chosen_lists(batch.result(), batch.rows, maps.side(side), |row, items| {
            items.extend(maps.range(row).unwrap_or_default());
            Some(())
        })
    })
}

/// `array[index]`, from 0, or `map[key]`. NULL if there is no such item.
pub fn subscript(base: Typed, index: Typed, env: &Environment) -> Result<Typed> {
    Maker::Subscript.of([&base, &index], Some(env)).making(|| match &base.hive_type {
        HiveType::Array(item) => {
            if number_type(&index.hive_type).is_none() {
                return Err(Error::invalid(format!(
                    "the index of an array must be an integer, not {}",
                    index.hive_type
                )));
            }
            let args = vec![base.expr, cast(index, &HiveType::BigInt, env)?.expr];
            kernel::apply("item", args, (**item).clone(), |batch| {
                let (lists, indices) = (Lists::of(batch.raw(0))?, batch.number::<i64>(1));
                nested::chosen(batch.rows, &lists.items, |row| lists.range(row)?.nth(indices.at(row)?.try_into().ok()?))
            })
        }
        HiveType::Map(key, value) => {
            let common = common_type(key, &index.hive_type)
                .map(solid)
                .ok_or_else(|| Error::invalid(format!("the keys of this map are {key}, not {}", index.hive_type)))?;
            let value = value.clone();
            let map = cast(base, &HiveType::Map(common.clone().into(), value.clone()), env)?;
            kernel::apply("value", vec![map.expr, cast(index, &common, env)?.expr], *value, |batch| {
                let maps = Lists::of(batch.raw(0))?;
                nested::chosen(batch.rows, maps.side(1), finder(batch, &maps, maps.side(0))?)
            })
        }
        other => Err(Error::invalid(format!("[] needs an array or a map, not {other}"))),
    })
}

/// `struct.name`. Of an array of structs, an array of that field.
pub fn field(base: Typed, name: &str) -> Result<Typed> {
    let (inner, in_array) = match &base.hive_type {
        HiveType::Array(item) => (&**item, true),
        other => (other, false),
    };
    let HiveType::Struct(fields) = inner else {
        return Err(Error::invalid(format!("`.{name}` needs a struct, not {}", base.hive_type)));
    };
    let index = field_index(fields, name)?;
    let (_, hive_type) = &fields[index];
    if !in_array {
        return field_at(base.expr, index, hive_type.clone());
    }
    let origin = Maker::Field(name.to_owned()).of([&base], None);
    let args = vec![base.expr, lit(index as i64)];
    origin.making(|| {
        kernel::apply("fields", args, HiveType::Array(hive_type.clone().into()), move |batch| {
            let lists = Lists::of(&batch.array(0)?)?;
            lists.holding(batch.result(), child(&lists.items, index)?)
        })
    })
}

pub(crate) fn field_at(base: Expr, index: usize, hive_type: HiveType) -> Result<Typed> {
    let (origin, args) = (Maker::FieldAt(index, hive_type.clone()).of([], None), vec![base, lit(index as i64)]);
    origin.making(|| kernel::apply("field", args, hive_type, move |batch| child(&batch.array(0)?, index)))
}

/// A field's own array says nothing about the rows where the whole struct is NULL.
fn child(structs: &ArrayRef, index: usize) -> Result<ArrayRef> {
    let column = structs.as_struct().column(index);
    match structs.null_count() {
        0 => Ok(column.clone()),
        _ => nested::chosen(structs.len(), column, |row| structs.is_valid(row).then_some(row)),
    }
}
