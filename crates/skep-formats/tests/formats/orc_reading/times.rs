//! Dates and times come back as their writer spelled them.

use orc_rust::proto::CalendarKind;
use orc_rust::proto::stream::Kind::{Data, Secondary};
use orc_rust::proto::r#type::Kind;
use skep_types::HiveType::{Date, Timestamp};
use skep_types::parse;

use super::sketch::{Sketch, signed, unsigned};
use crate::local_files::imported;

const HALF_A_SECOND: i64 = 5 << 3 | 7;

/// Instants, given in UTC, as a writer stores them whose clock was `hours` ahead when 2015 began.
fn stored(kind: Kind, zone: &str, hours: i64, instants: &[(&str, i64)]) -> Sketch {
    let seconds = |time: &str| parse::timestamp(time.as_bytes()).unwrap().value / 1_000_000;
    let epoch = seconds("2015-01-01") - hours * 3600;
    let (wholes, fractions): (Vec<_>, Vec<_>) =
        instants.iter().map(|(time, fraction)| (seconds(time) - epoch, fraction)).unzip();
    let streams = [(Data, &signed(&wholes)[..]), (Secondary, &unsigned(&fractions))];
    Sketch::new(instants.len() as u64)
        .column("t", kind, &streams)
        .with(|it| it.stripe.writer_timezone = Some(zone.into()))
}

fn times(file: &Sketch) -> Vec<String> {
    file.read(&[("t", Timestamp)]).unwrap()
}

#[test]
fn the_writer_s_clock_is_restored_across_daylight_saving_in_any_year() {
    let cases = [
        ("2024-03-10 06:59:59", "2024-03-10 01:59:59"),
        ("2024-03-10 07:00:00", "2024-03-10 03:00:00"),
        ("2024-11-03 05:30:00", "2024-11-03 01:30:00"),
        ("2024-11-03 06:30:00", "2024-11-03 01:30:00"),
        ("9999-07-01 04:00:00", "9999-07-01 00:00:00"),
        ("0001-01-01 05:00:00", "0001-01-01 00:00:00"),
    ];
    let file = stored(Kind::Timestamp, "America/New_York", -5, &cases.map(|(instant, _)| (instant, 0)));
    assert_eq!(times(&file), cases.map(|(_, clock)| clock));
}

#[test]
fn only_java_forgets_the_local_mean_time() {
    let file = stored(Kind::Timestamp, "Asia/Shanghai", 8, &[("1850-01-01 00:00:00", 0)]);
    assert_eq!(times(&file), ["1850-01-01 08:00:00"]);
    assert_eq!(times(&file.with(|it| it.footer.writer = Some(1))), ["1850-01-01 08:05:43"]);
    // Ireland's legal standard time is its summer time.
    assert_eq!(times(&stored(Kind::Timestamp, "Europe/Dublin", 0, &[("1850-01-01", 0)])), ["1850-01-01 00:00:00"]);
}

#[test]
fn an_instant_is_read_in_utc_whatever_the_writer_s_zone() {
    let instants = [("2024-06-01 12:00:00", HALF_A_SECOND)];
    assert_eq!(times(&stored(Kind::TimestampInstant, "Atlantis", 0, &instants)), ["2024-06-01 12:00:00.5"]);
    let error = stored(Kind::Timestamp, "Atlantis", 0, &instants).read(&[("t", Timestamp)]).unwrap_err();
    assert!(error.to_string().contains("time zone 'Atlantis' is not known"), "{error}");
}

#[test]
fn fractions_before_1970_are_read_as_each_writer_means_them() {
    let second = "1960-01-01 00:00:05";
    let file =
        stored(Kind::Timestamp, "", 0, &[(second, HALF_A_SECOND), (second, 999_999 << 3), (second, -5 << 3 | 7)]);
    assert_eq!(times(&file), ["1960-01-01 00:00:04.5", "1960-01-01 00:00:05.000999", "1960-01-01 00:00:04.5"]);
}

#[test]
fn old_days_are_julian_where_the_footer_says_so() {
    let last_julian_day = parse::date(b"1582-10-14").unwrap().value.into();
    let file = stored(Kind::Timestamp, "UTC", 0, &[("1000-01-06 08:00:00", 0)]);
    let file = file.column("d", Kind::Date, &[(Data, &signed(&[last_julian_day]))]);
    let read_in = |calendar| {
        file.clone().with(|it| it.footer.set_calendar(calendar)).read(&[("t", Timestamp), ("d", Date)]).unwrap()
    };
    assert_eq!(read_in(CalendarKind::JulianGregorian), ["1000-01-01 08:00:00|1582-10-04"]);
    assert_eq!(read_in(CalendarKind::ProlepticGregorian), ["1000-01-06 08:00:00|1582-10-14"]);
}

#[test]
fn nanoseconds_are_cut_in_a_table_and_refused_in_an_import() {
    let file = |nanos: i64| stored(Kind::Timestamp, "UTC", 0, &[("2024-01-01", nanos << 3)]);
    assert_eq!(times(&file(1001)), ["2024-01-01 00:00:00.000001"]);
    assert_eq!(imported("a.orc", &file(1000).bytes()), "t timestamp\n2024-01-01 00:00:00.000001");
    assert!(imported("a.orc", &file(1001).bytes()).contains("finer than a microsecond"));
}
