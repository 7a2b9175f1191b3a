//! Intervals, and `+` and `-` on dates, timestamps and intervals.

use arrow::datatypes::ArrowNativeType;
use skep_error::{Error, Result};
use skep_hiveql::ast::{BinaryOp, IntervalUnit};
use skep_types::HiveType::{self, Date, IntervalDayTime, IntervalYearMonth, Timestamp, Void};
use skep_types::calendar::Civil;
use skep_types::quote_value;

use super::arithmetic::{Arithmetic, negate};
use crate::cast::refuse_nanoseconds;
use crate::kernel::{self, Maker};
use crate::scalar::calendar::months_later;
use crate::{Environment, Typed, cast};

/// `INTERVAL amount unit`.
pub fn interval(amount: Typed, unit: IntervalUnit, env: &Environment) -> Result<Typed> {
    Maker::Interval(unit).of([&amount], Some(env)).making(|| so_many(amount, unit, env))
}

fn so_many(amount: Typed, unit: IntervalUnit, env: &Environment) -> Result<Typed> {
    const MILLIONTHS: HiveType = HiveType::Decimal(24, 6);
    let (result, each) = match unit {
        IntervalUnit::YearToMonth => return read(amount, &IntervalYearMonth, "'1-11'", env),
        IntervalUnit::DayToSecond => return read(amount, &IntervalDayTime, "'1 23:59:59.5'", env),
        IntervalUnit::Year => (IntervalYearMonth, 12),
        IntervalUnit::Month => (IntervalYearMonth, 1),
        IntervalUnit::Day => (IntervalDayTime, 86_400),
        IntervalUnit::Hour => (IntervalDayTime, 3600),
        IntervalUnit::Minute => (IntervalDayTime, 60),
        IntervalUnit::Second => (IntervalDayTime, 1),
    };
    if crate::coercion::number_type(&amount.hive_type).is_none() {
        return Err(Error::invalid(format!("an INTERVAL needs a number, not {}", amount.hive_type)));
    }
    refuse_nanoseconds(&amount)?;
    let (args, in_months) = (vec![read(amount, &MILLIONTHS, "3", env)?.expr], result == IntervalYearMonth);
    kernel::apply(&format!("{unit:?}s").to_lowercase(), args, result, move |batch| {
        let millionths = batch.number::<i128>(0);
        match in_months {
            true => batch.numbers(|row| i32::try_from(millionths.at(row)? / 1_000_000 * each).ok()),
            false => batch.numbers(|row| i64::try_from(millionths.at(row)? * each).ok()),
        }
    })
}

/// A cast, except that a constant must be readable.
fn read(amount: Typed, to: &HiveType, example: &str, env: &Environment) -> Result<Typed> {
    let value = cast(amount.clone(), to, env)?;
    match amount.constant_text() {
        Some(text) if value.constant().is_some_and(|value| value.is_null()) => {
            Err(Error::invalid(format!("{} is not a valid interval", quote_value(text)))
                .hint(format!("write one such as {example}")))
        }
        _ => Ok(value),
    }
}

/// `base + INTERVAL amount unit`, or with `-`. Spark gives a date for a date and days, and Hive a timestamp.
pub fn shift(op: BinaryOp, base: Typed, amount: Typed, unit: IntervalUnit, env: &Environment) -> Result<Typed> {
    let stays_date = env.switches.spark_calendar && base.hive_type == Date && unit == IntervalUnit::Day;
    let moved = super::binary(op, base, interval(amount, unit, env)?, env)?;
    if stays_date { cast(moved, &Date, env) } else { Ok(moved) }
}

/// Whether `left op right` is for [`arithmetic`] here.
pub(super) fn applies(op: Arithmetic, left: &HiveType, right: &HiveType, env: &Environment) -> bool {
    match op {
        // Spark's difference of two times is of another type.
        Arithmetic::Subtract if left.is_temporal() && right.is_temporal() => !env.switches.spark_calendar,
        Arithmetic::Add | Arithmetic::Subtract => left.is_interval() || right.is_interval(),
        _ => false,
    }
}

pub(super) fn arithmetic(op: Arithmetic, left: Typed, right: Typed, env: &Environment) -> Result<Typed> {
    let is_time = |of: &HiveType| of.is_temporal() || of.is_text() || *of == Void;
    let (adds, types) = (op == Arithmetic::Add, (left.hive_type.clone(), right.hive_type.clone()));
    let time = |value| cast(value, &Timestamp, env);
    let added = |interval| if adds { Ok(interval) } else { negate(interval, env) };
    match &types {
        (IntervalYearMonth, IntervalYearMonth) => {
            combine("+", left, added(right)?, IntervalYearMonth, i32::checked_add)
        }
        (IntervalDayTime, IntervalDayTime) => combine("+", left, added(right)?, IntervalDayTime, i64::checked_add),
        (base, IntervalDayTime) if is_time(base) => {
            combine("+", time(left)?, added(right)?, Timestamp, i64::checked_add)
        }
        (base, IntervalYearMonth) if is_time(base) => {
            let moved = combine("+", time(left)?, added(right)?, Timestamp, |time: i64, months: i32| {
                Some(months_later(Civil::from_micros(time), months.into())?.micros())
            })?;
            if *base == Date { cast(moved, &Date, env) } else { Ok(moved) }
        }
        (_, base) if adds && is_time(base) => arithmetic(op, right, left, env),
        (Date | Timestamp, Date | Timestamp) => {
            combine("-", time(left)?, time(right)?, IntervalDayTime, i64::checked_sub)
        }
        (left, right) => Err(Error::invalid(format!("`{}` cannot take {left} and {right}", op.symbol()))
            .hint("an INTERVAL needs a date, a timestamp or an interval of its own kind")),
    }
}

fn combine<A: ArrowNativeType, B: ArrowNativeType>(
    symbol: &str,
    left: Typed,
    right: Typed,
    result: HiveType,
    compute: impl Fn(A, B) -> Option<A> + Send + Sync + 'static,
) -> Result<Typed> {
    kernel::apply(symbol, vec![left.expr, right.expr], result, move |batch| {
        let (left, right) = (batch.number::<A>(0), batch.number::<B>(1));
        batch.numbers(|row| compute(left.at(row)?, right.at(row)?))
    })
}
