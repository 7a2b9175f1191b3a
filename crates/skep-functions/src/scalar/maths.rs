//! Mathematical functions and random numbers.

use std::f64::consts;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::ArrayRef;
use arrow::datatypes::{ArrowNativeType, i256};
use skep_error::{Error, Result};
use skep_hiveql::ast::BinaryOp;
use skep_types::HiveType;

use crate::call::Call;
use crate::call::Parameter::{Any, BigInt, Double, Int};
use crate::coercion::{cast_all, digits, wider_number};
use crate::java_random::JavaRandom;
use crate::kernel::Batch;
use crate::operators::arithmetic::negate;
use crate::operators::binary;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Typed, cast, kernel};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("abs(number)", "The absolute value.", Scalar(abs)),
    ("sign(number)", "-1, 0 or 1.", Scalar(sign)),
    ("positive(number)", "The number itself.", Scalar(|call| call.number(0))),
    ("negative(number)", "The number with its sign changed.", Scalar(|call| negate(call.number(0)?, call.env))),
    ("mod(number, divisor)", "The same as `number % divisor`.", Scalar(|call| modulo(&call, call.number(0)?))),
    ("pmod(number, divisor)", "The remainder that has the sign of the divisor.", Scalar(pmod)),
    ("pow|power(base, exponent)", "A power.", Scalar(|call| of_two(call, |base, exponent| Some(base.powf(exponent))))),
    ("sqrt(number)", "The square root. NULL below 0.", Scalar(|call| of_one(call, |x| (x >= 0.0).then(|| x.sqrt())))),
    ("cbrt(number)", "The cube root.", Scalar(|call| total(call, f64::cbrt))),
    ("exp(number)", "e to this power.", Scalar(|call| total(call, f64::exp))),
    ("ln(number)", "The natural logarithm. NULL from 0 down.", Scalar(|call| logarithm(call, f64::ln))),
    ("log2(number)", "The logarithm to base 2.", Scalar(|call| logarithm(call, |x| x.ln() / consts::LN_2))),
    ("log10(number)", "The logarithm to base 10.", Scalar(|call| logarithm(call, f64::log10))),
    ("log(base[, number])", "The logarithm to a base. With one argument, the same as `ln`.", Scalar(log)),
    ("sin(radians)", "The sine.", Scalar(|call| total(call, f64::sin))),
    ("cos(radians)", "The cosine.", Scalar(|call| total(call, f64::cos))),
    ("tan(radians)", "The tangent.", Scalar(|call| total(call, f64::tan))),
    ("asin(number)", "The arc sine. NULL beyond -1 and 1.", Scalar(|call| arc(call, f64::asin))),
    ("acos(number)", "The arc cosine. NULL beyond -1 and 1.", Scalar(|call| arc(call, f64::acos))),
    ("atan(number)", "The arc tangent.", Scalar(|call| total(call, f64::atan))),
    ("degrees(radians)", "An angle in degrees.", Scalar(|call| total(call, degrees))),
    ("radians(degrees)", "An angle in radians.", Scalar(|call| total(call, radians))),
    ("pi()", "The number π.", Scalar(|_| Ok(Typed::double(consts::PI)))),
    ("e()", "The number e.", Scalar(|_| Ok(Typed::double(consts::E)))),
    ("factorial(number)", "The factorial of 0 to 20.", Scalar(factorial)),
    ("shiftleft(number, bits)", "Shifted left.", Scalar(|call| shift(call, |value, bits, _| value << bits))),
    ("shiftright(number, bits)", "Shifted right, keeping the sign.",
        Scalar(|call| shift(call, |value, bits, _| value >> bits))),
    ("shiftrightunsigned(number, bits)", "Shifted right, filling with zeros.",
        Scalar(|call| shift(call, |value, bits, ones| ((value.cast_unsigned() & ones) >> bits).cast_signed()))),
    ("row_sequence()", "1 for the first row that it is computed for, 2 for the next, and so on.", Scalar(row_sequence)),
    ("width_bucket(number, start, end, buckets)", "Which of so many equal ranges a number is in, from 1. 0 is before them.",
        Scalar(width_bucket)),
    ("rand([seed])", "A random number from 0 up to 1, for each row.", Scalar(rand)),
];

fn of_one(call: Call, compute: impl Fn(f64) -> Option<f64> + Send + Sync + 'static) -> Result<Typed> {
    call.kernel(&[Double], HiveType::Double, move |batch| {
        let numbers = batch.number::<f64>(0);
        batch.numbers(|row| compute(numbers.at(row)?).map(positive_nan))
    })
}

fn of_two(call: Call, compute: fn(f64, f64) -> Option<f64>) -> Result<Typed> {
    call.kernel(&[Double], HiveType::Double, move |batch| {
        let (left, right) = (batch.number::<f64>(0), batch.number::<f64>(1));
        batch.numbers(|row| compute(left.at(row)?, right.at(row)?).map(positive_nan))
    })
}

/// In Hive every NaN is the greatest number. In Arrow one with the sign bit set is the least.
fn positive_nan(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

fn total(call: Call, compute: fn(f64) -> f64) -> Result<Typed> {
    of_one(call, move |number| Some(compute(number)))
}

fn arc(call: Call, compute: fn(f64) -> f64) -> Result<Typed> {
    let gives_nan = call.env.switches.arcs_give_nan;
    of_one(call, move |number| (gives_nan || number.is_nan() || number.abs() <= 1.0).then(|| compute(number)))
}

// These two keep Java 8's order of steps, which decides the last digit.
fn degrees(radians: f64) -> f64 {
    radians * 180.0 / consts::PI
}

fn radians(degrees: f64) -> f64 {
    degrees / 180.0 * consts::PI
}

fn logarithm(call: Call, compute: fn(f64) -> f64) -> Result<Typed> {
    of_one(call, move |number| (number > 0.0).then(|| compute(number)))
}

fn log(call: Call) -> Result<Typed> {
    match call.len() {
        1 => logarithm(call, f64::ln),
        _ => of_two(call, |base, number| (base > 1.0 && number > 0.0).then(|| number.ln() / base.ln())),
    }
}

fn abs(call: Call) -> Result<Typed> {
    match call.number(0)?.hive_type {
        decimal @ HiveType::Decimal(..) => call.kernel(&[Any], decimal, |batch| {
            let numbers = batch.number::<i128>(0);
            batch.numbers(|row| Some(numbers.at(row)?.wrapping_abs()))
        }),
        HiveType::Float | HiveType::Double => of_one(call, |number| Some(number.abs())),
        _ => call.kernel(&[BigInt], int_or_bigint(&call), |batch| {
            let numbers = batch.number::<i64>(0);
            batch.integers(|row| Some(numbers.at(row)?.wrapping_abs()))
        }),
    }
}

/// Java computes on nothing narrower than an int.
fn int_or_bigint(call: &Call) -> HiveType {
    if call.arg(0).hive_type == HiveType::BigInt { HiveType::BigInt } else { HiveType::Int }
}

fn sign(call: Call) -> Result<Typed> {
    let (env, exact) = (call.env, matches!(call.arg(0).hive_type, HiveType::Decimal(..)));
    let sign = of_one(call, |number| Some(f64::from(i8::from(number > 0.0) - i8::from(number < 0.0))))?;
    if exact { cast(sign, &HiveType::Int, env) } else { Ok(sign) }
}

fn modulo(call: &Call, number: Typed) -> Result<Typed> {
    binary(BinaryOp::Modulo, number, call.number(1)?, call.env)
}

fn pmod(call: Call) -> Result<Typed> {
    modulo(&call, binary(BinaryOp::Add, modulo(&call, call.number(0)?)?, call.number(1)?, call.env)?)
}

fn factorial(call: Call) -> Result<Typed> {
    call.kernel(&[BigInt], HiveType::BigInt, |batch| {
        let numbers = batch.number::<i64>(0);
        batch.numbers(|row| {
            numbers.at(row).filter(|last| (0..=20).contains(last)).map(|last| (1..=last).product::<i64>())
        })
    })
}

fn width_bucket(call: Call) -> Result<Typed> {
    let given = (0..3).filter(|&index| call.arg(index).hive_type != HiveType::Void).map(|index| call.number(index));
    let common = given
        .collect::<Result<Vec<_>>>()?
        .iter()
        .fold(HiveType::Int, |common, it| wider_number(&common, &it.hive_type));
    let held = digits(&common).map_or(HiveType::Double, |(precision, scale)| HiveType::Decimal(precision, scale));
    let args = [cast_all(call.args[..3].to_vec(), &held, call.env)?, vec![call.coerce(3, Int)?]].concat();
    call.with_args(args).kernel(&[], HiveType::Int, move |batch| match held {
        HiveType::Double => buckets(batch, |[number, start, end]: [f64; 3], count| {
            (f64::from(count) * (number - start) / (end - start)) as i32
        }),
        _ => buckets(batch, |bounds: [i128; 3], count| {
            let [number, start, end] = bounds.map(i256::from_i128);
            (i256::from(count) * (number - start) / (end - start)).as_i128() as i32
        }),
    })
}

/// `passed` gives the number of whole buckets before a number that is within the bounds.
fn buckets<N: ArrowNativeType>(batch: &Batch, passed: impl Fn([N; 3], i32) -> i32) -> Result<ArrayRef> {
    let ([numbers, starts, ends], counts) = ([0, 1, 2].map(|index| batch.number::<N>(index)), batch.number::<i32>(3));
    batch.numbers(|row| {
        let (number, start, end, count) = (numbers.at(row)?, starts.at(row)?, ends.at(row)?, counts.at(row)?);
        if count < 1 || start == end {
            return batch.check(Err(Error::invalid("it needs at least one bucket, and an end that is not its start")));
        }
        let (is_before, is_past) =
            if start < end { (number < start, number >= end) } else { (number > start, number <= end) };
        Some(match (is_before, is_past) {
            (true, _) => 0,
            (_, true) => count.saturating_add(1),
            _ => passed([number, start, end], count).saturating_add(1),
        })
    })
}

/// `shift` is also given a mask of the bits that the type has.
fn shift(call: Call, shift: fn(i64, u32, u64) -> i64) -> Result<Typed> {
    let result = int_or_bigint(&call);
    let width = if result == HiveType::BigInt { i64::BITS } else { i32::BITS };
    call.kernel(&[BigInt, Int], result, move |batch| {
        let (numbers, bits, ones) = (batch.number::<i64>(0), batch.number::<i32>(1), u64::MAX >> (u64::BITS - width));
        batch.integers(|row| Some(shift(numbers.at(row)?, bits.at(row)?.cast_unsigned() % width, ones)))
    })
}

fn rand(call: Call) -> Result<Typed> {
    if call.len() == 0 {
        return Ok(kernel::volatile("rand", Vec::new(), HiveType::Double, |batch| {
            let mut random = fastrand::Rng::new();
            batch.numbers(|_| Some(random.f64()))
        }));
    }
    let seed = call.coerce(0, BigInt)?;
    let constant = seed.constant_integer().ok_or_else(|| call.expected(0, "a constant integer"))?;
    let random = JavaRandom::new(constant);
    Ok(kernel::volatile("rand", vec![seed.expr], HiveType::Double, move |batch| {
        batch.numbers(|_| Some(random.next_double()))
    }))
}

fn row_sequence(_: Call) -> Result<Typed> {
    let count = AtomicU64::new(0);
    Ok(kernel::volatile("row_sequence", Vec::new(), HiveType::BigInt, move |batch| {
        let before = count.fetch_add(batch.rows as u64, Ordering::Relaxed);
        batch.numbers(|row| Some((before + row as u64 + 1).cast_signed()))
    }))
}
