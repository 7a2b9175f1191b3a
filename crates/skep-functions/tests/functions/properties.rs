//! Laws that hold for any value. Calls on constants are folded, so these run the kernels without a plan.

use std::sync::LazyLock;

use chrono::DateTime;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::lit;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use regex::Regex;
use skep_functions::{FunctionKind, Typed, cast, functions, lookup, operators};
use skep_hiveql::ast::BinaryOp;
use skep_types::HiveType;

use crate::evaluate::environment;

fn call(name: &str, args: &[Typed]) -> Typed {
    lookup(name).unwrap().scalar(args.to_vec(), &environment()).unwrap()
}

fn through(value: &Typed, between: &HiveType) -> Typed {
    cast(cast(value.clone(), between, &environment()).unwrap(), &value.hive_type, &environment()).unwrap()
}

/// From the year 1 to 9999.
fn seconds() -> impl Strategy<Value = i64> {
    -62_135_596_800_i64..253_402_200_000
}

fn decimal() -> impl Strategy<Value = Typed> {
    (1_u8..=38).prop_flat_map(|precision| {
        let most = 10_i128.pow(precision.into()) - 1;
        let unscaled = prop_oneof![-most..=most, Just(most), Just(-most)];
        (unscaled, 0..=precision).prop_map(move |(unscaled, scale)| Typed::decimal(unscaled, precision, scale))
    })
}

fn is_large_int(hive_type: &HiveType) -> bool {
    matches!(hive_type, HiveType::Decimal(precision, scale) if (5..14).contains(&(precision - scale)))
}

fn any_value() -> impl Strategy<Value = Typed> {
    prop_oneof![
        Just(Typed::null()),
        any::<bool>().prop_map(Typed::boolean),
        (-3..40).prop_map(Typed::int),
        select(vec![i64::MIN, i32::MIN.into(), i64::MAX]).prop_map(Typed::bigint),
        select(vec![f64::NAN, f64::MIN, f64::NEG_INFINITY, 5e-324, -0.0, 2.5]).prop_map(Typed::double),
        decimal().prop_filter("a count of billions is slow", |value| !is_large_int(&value.hive_type)),
        "[-0-9yMdDwWYEaZ'$.*(\\[\\]\\\\{}\":北 ]{0,6}".prop_map(Typed::string),
        select(vec![i32::MIN, 0, i32::MAX]).prop_map(Typed::date),
        select(vec![i64::MIN, 0, i64::MAX]).prop_map(Typed::timestamp),
        Just(call("array", &[Typed::int(1), Typed::null()])),
        Just(call("map", &[])),
    ]
}

static URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?s)^(?<PROTOCOL>[a-zA-Z][a-zA-Z0-9+.-]*):",
        r"(?://(?<AUTHORITY>(?:(?<USERINFO>[^@/?#]*)@)?(?<HOST>\[[^\]]*\]|[^:/?#]*)(?::[0-9]*)?))?",
        r"(?<FILE>(?<PATH>[^?#]*)(?:\?(?<QUERY>[^#]*))?)(?:#(?<REF>.*))?$",
    ))
    .unwrap()
});

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn date_patterns_write_what_chrono_writes(seconds in seconds()) {
        let pattern = Typed::string("yyyy-MM-dd HH:mm:ss DDD EEE MMMM hh a u");
        let expected = DateTime::from_timestamp(seconds, 0).unwrap().format("%F %T %j %a %B %I %p %u").to_string();
        let written = call("date_format", &[Typed::timestamp(seconds * 1_000_000), pattern]);
        prop_assert_eq!(written, Typed::string(expected));
    }

    #[test]
    fn date_patterns_read_what_they_write(
        // Since 1992 the zone of these tests has shown no time twice.
        seconds in 700_000_000_i64..253_402_200_000,
        pattern in select(&[
            "yyyyMMddHHmmss", "y-M-d H:m:s Z", "EEEE, MMM d yyyy h:mm:ss a", "yyyy D k m s XXX", "YYYY w u HHmmss",
        ][..]),
    ) {
        let text = call("from_unixtime", &[Typed::bigint(seconds), Typed::string(pattern)]);
        prop_assert_eq!(call("unix_timestamp", &[text, Typed::string(pattern)]), Typed::bigint(seconds));
    }

    #[test]
    fn the_parts_of_a_url_are_those_of_its_grammar(
        urls in prop::collection::vec(r"(h[1+北]?://|h://u@\[?|[h1]?:/?)[a8:/?#@\[\]北 ]{0,12}", 20),
    ) {
        for url in urls {
            let found = URL.captures(url.trim());
            for part in URL.capture_names().flatten() {
                let expected = found.as_ref().and_then(|found| found.name(part)).map(|text| text.as_str().to_owned());
                let given = call("parse_url", &[Typed::string(&url), Typed::string(part)]);
                prop_assert_eq!(given.expr, lit(ScalarValue::Utf8(expected)), "{} of {}", part, url);
            }
        }
    }

    #[test]
    fn values_survive_a_cast_to_string(value in prop_oneof![
        decimal(),
        any::<i64>().prop_map(Typed::bigint),
        any::<f64>().prop_map(Typed::double),
        (seconds(), 0..1_000_000_i64).prop_map(|(seconds, micros)| Typed::timestamp(seconds * 1_000_000 + micros)),
    ]) {
        prop_assert_eq!(through(&value, &HiveType::String), value);
    }

    #[test]
    fn a_decimal_casts_as_its_text_does(value in decimal(), other in decimal()) {
        let text = cast(value.clone(), &HiveType::String, &environment()).unwrap();
        for to in [other.hive_type, HiveType::Double, HiveType::BigInt] {
            let cast = |value: &Typed| cast(value.clone(), &to, &environment()).unwrap();
            prop_assert_eq!(cast(&value), cast(&text));
        }
    }

    #[test]
    fn a_double_rounds_as_its_decimal_does(unscaled in -99_999_999_i128..99_999_999, digits in -2..5) {
        let as_double = |value| cast(value, &HiveType::Double, &environment()).unwrap();
        let (decimal, digits) = (Typed::decimal(unscaled * 5, 9, 3), Typed::int(digits));
        let rounded = call("round", &[decimal.clone(), digits.clone()]);
        prop_assert_eq!(call("round", &[as_double(decimal), digits]), as_double(rounded));
    }

    #[test]
    fn any_call_gives_an_error_or_its_declared_type(args in prop::collection::vec(any_value(), 0..4)) {
        use BinaryOp::*;
        let env = &environment();
        let scalars = functions().filter(|function| function.kind() == FunctionKind::Scalar);
        let mut results: Vec<_> = scalars.map(|function| function.scalar(args.clone(), env)).collect();
        if let [left, right, ..] = args.as_slice() {
            let ops = [Add, Subtract, Multiply, Divide, IntegerDivide, Modulo, BitXor, Less];
            results.extend(ops.map(|op| operators::binary(op, left.clone(), right.clone(), env)));
            results.push(cast(left.clone(), &right.hive_type, env));
        }
        for value in results.into_iter().flatten() {
            prop_assert!(value.constant().is_none_or(|constant| constant.data_type() == value.hive_type.to_arrow()));
        }
    }
}
