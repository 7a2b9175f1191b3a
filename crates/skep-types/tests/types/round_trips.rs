use chrono::DateTime;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skep_types::parse::Parsed;
use skep_types::{parse, print};

const YEARS_1_TO_9999: std::ops::Range<i64> = -62_135_596_800_000_000..253_402_300_800_000_000;

fn printed(print: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut text = Vec::new();
    print(&mut text);
    text
}

#[test]
fn every_group_of_four_digits_prints_in_both_halves() {
    for value in (0..10_000).flat_map(|four| [four, four * 10_000, four * 10_001]) {
        assert_eq!(printed(|out| print::integer(value, out)), value.to_string().as_bytes());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn integers_read_back(random: i64, shift in 0..64) {
        let value: i64 = random >> shift;
        let text = printed(|out| print::integer(value, out));
        prop_assert_eq!(&text, &value.to_string().into_bytes());
        prop_assert_eq!(parse::integer(&text), Some(Parsed { value, exact: true }));
    }

    #[test]
    fn doubles_read_back(value in proptest::num::f64::ANY) {
        let read: f64 = parse::floating(&printed(|out| print::floating(value, out))).unwrap();
        prop_assert!(read.to_bits() == value.to_bits() || (read.is_nan() && value.is_nan()));
    }

    #[test]
    fn decimals_read_back(random: i128, digits in 1..=38_u32, scale in 0..=38_u8) {
        let value = random % 10_i128.pow(digits);
        let text = printed(|out| print::decimal(value, scale, out));
        let length = value.unsigned_abs().to_string().len().max(usize::from(scale) + 1);
        prop_assert_eq!(text.len(), usize::from(value < 0) + length + usize::from(scale > 0));
        prop_assert_eq!(parse::decimal(&text, 38, scale), Some(Parsed { value, exact: true }));
    }

    #[test]
    fn timestamps_follow_the_calendar_and_read_back(value in YEARS_1_TO_9999) {
        let text = printed(|out| print::timestamp(value, out));
        let expected = DateTime::from_timestamp_micros(value).unwrap().format("%Y-%m-%d %H:%M:%S").to_string();
        prop_assert!(text.starts_with(expected.as_bytes()));
        prop_assert_eq!(parse::timestamp(&text), Some(Parsed { value, exact: true }));
    }

    #[test]
    fn a_date_is_exact_only_if_it_prints_the_same(year in 0..=9999, month in 0..20, day in 0..40) {
        let text = format!("{year:04}-{month:02}-{day:02}").into_bytes();
        let parsed = parse::date(&text).unwrap();
        prop_assert_eq!(parsed.exact, printed(|out| print::date(parsed.value, out)) == text);
    }

    #[test]
    fn no_text_causes_a_panic(text in "[-+0-9.eE :T]{0,45}") {
        let text = text.as_bytes();
        let integer = parse::integer::<i64>(text).and_then(Parsed::if_exact).map(i128::from);
        let decimal = parse::decimal(text, 38, 0).and_then(Parsed::if_exact);
        prop_assert!(integer.is_none() || integer == decimal);
        prop_assert!(parse::timestamp(text).is_none() || parse::floating::<f64>(text).is_none());
    }
}
