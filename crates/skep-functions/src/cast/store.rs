//! The cast that INSERT applies.

use std::sync::Arc;

use skep_error::{Error, Result};
use skep_types::HiveType::{self, *};
use skep_types::Printer;

use super::{cast, means_the_same_in_arrow};
use crate::kernel::{self, Maker};
use crate::{Environment, Typed};

const WAY_OUT: &str = "or SET spark.sql.storeAssignmentPolicy=LEGACY to cast as Hive does";

/// A value for the column `name` of type `to`. Text that must not be cut stays a string, for the write to check.
pub fn store(value: Typed, name: &str, to: &HiveType, env: &Environment) -> Result<Typed> {
    let from = &value.hive_type;
    if !env.switches.safe_inserts || from == to {
        return cast(value, to, env);
    }
    if !is_safe(from, to) {
        let error = Error::invalid(format!("{from} cannot safely be cast to {to}"));
        return Err(error.hint(format!("write CAST(... AS {to})")).hint(WAY_OUT));
    }
    match to {
        Varchar(_) | Char(_) => cast(value, &String, env),
        _ if from.is_numeric() && to.is_numeric() && !means_the_same_in_arrow(from, to) && !to.is_floating() => {
            let origin = Maker::Store(name.to_owned(), to.clone()).of([&value], Some(env));
            origin.making(|| without_overflow(value, name, to, env))
        }
        _ => cast(value, to, env),
    }
}

fn is_safe(from: &HiveType, to: &HiveType) -> bool {
    match (from, to) {
        (Void, _) => true,
        (Array(from), Array(to)) => is_safe(from, to),
        (Map(from_key, from_value), Map(key, value)) => is_safe(from_key, key) && is_safe(from_value, value),
        (Struct(from), Struct(to)) => from.iter().zip(to).all(|((_, from), (_, to))| is_safe(from, to)),
        _ if to.is_text() => !from.is_nested(),
        // Spark knows a database's TINYINT(1) as a boolean.
        (Boolean, TinyInt) => true,
        _ => from == to || (from.is_numeric() && to.is_numeric()) || (from.is_temporal() && to.is_temporal()),
    }
}

/// A cast that overflows gives NULL, or a number that is further from the value than dropping a fraction explains.
fn without_overflow(value: Typed, name: &str, to: &HiveType, env: &Environment) -> Result<Typed> {
    let stored = cast(value.clone(), to, env)?;
    let (before, after) = (cast(value.clone(), &Double, env)?, cast(stored.clone(), &Double, env)?);
    let (args, target) = (vec![stored.expr, value.expr, before.expr, after.expr], to.clone());
    kernel::apply(&format!("storing in `{name}`"), args, to.clone(), move |batch| {
        let (before, after) = (batch.number::<f64>(2), batch.number::<f64>(3));
        let is_near = |before: f64, after: f64| {
            !target.is_integer() || (before - after).abs() < 1.0 + before.abs() * 1e-15 * f64::from(target == BigInt)
        };
        let overflows = |row| before.at(row).is_some_and(|before| !after.at(row).is_some_and(|it| is_near(before, it)));
        match (0..batch.rows).find(|&row| overflows(row)) {
            Some(row) => {
                let value = Printer::new(&batch.array(1)?)?.describe(row);
                Err(Error::refused(format!("{value} does not fit {target}")).hint("widen the column").hint(WAY_OUT))
            }
            None => Ok(Arc::clone(batch.raw(0))),
        }
    })
}
