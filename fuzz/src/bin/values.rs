//! The small languages. The first byte chooses one.
#![no_main]

use std::collections::BTreeMap;
use std::io::{BufReader, Cursor};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringArray};
use libfuzzer_sys::fuzz_target;
use skep_config::{Config, Connection};
use skep_fuzz::sample::{COLUMNS, PLAIN_COLUMNS};
use skep_fuzz::{pick, start_from, with_file};
use skep_thrift::{Received, Value, structs, transport};
use skep_types::java::date_pattern::DatePattern;
use skep_types::java::regex;
use skep_types::java::zone::Zone;
use skep_types::{HiveType, fit, fit_each, interval};

const THRIFT_CALL: &[u8] = b"\x80\x01\0\x01\0\0\0\x01m\0\0\0\x07\x0c\0\x01\x0b\0\x01\0\0\0\x01a\
    \x0f\0\x02\x0c\0\0\0\x01\x02\0\x01\x01\0\x0d\0\x03\x0b\x0a\0\0\0\x01\0\0\0\x01k\0\0\0\0\0\0\0\x05\0\0";
const SITE_FILE: &[u8] = b"<?xml version='1.0' encoding='GBK'?><configuration><!-- note -->\
    <property><name>fs.defaultFS</name><value>hdfs://${a}:8020</value><final>true</final></property>\
    <property name='a' value='localhost'/><property name='hive.metastore.uris' value='thrift://localhost:9083'/>\
    </configuration>";

/// Each with its valid inputs. Where there are several texts, a line break divides them.
type Language = (fn(&[u8]), &'static [&'static [u8]]);
const LANGUAGES: [Language; 7] = [
    (thrift_call, &[THRIFT_CALL]),
    (sasl_login, &[b"\x01\0\0\0\x05PLAIN\x05\0\0\0\x04\0u\0p"]),
    (value, &[b"-12.50", b"1.5e10", b"true", b"2024-03-01", b"2024-03-01 08:30:00.123", b"1-2", b"1 02:03:04.5"]),
    (
        date_pattern,
        &[b"yyyy-MM-dd'T'HH:mm:ss.SSS z\n2024-03-01T08:30:00.5 PST\nGMT+8", b"YYYYww EEE a\n202410 Mon PM\nPRC"],
    ),
    (java_regex, &[b"(?<a>\\d+)[^\\w-]\\Q.\\E\\p{Alpha}(b)?\n12 .x\n$1${a}\\$"]),
    (url, &[b"jdbc:mysql://u:p%40@localhost:3306/d?useSSL=false&password=x", b"postgres://[::1]/d", b"sqlite://a.db"]),
    (site_file, &[SITE_FILE]),
];

fuzz_target!(init: start_from(valid), |input: &[u8]| {
    if let [choice, rest @ ..] = input {
        pick(&LANGUAGES, *choice).0(rest);
    }
});

fn valid() -> Vec<Vec<u8>> {
    let chosen = (0..).zip(LANGUAGES);
    chosen.flat_map(|(choice, (_, inputs))| inputs.iter().map(move |input| [&[choice], *input].concat())).collect()
}

fn texts<const N: usize>(input: &[u8]) -> [&str; N] {
    let mut texts = str::from_utf8(input).unwrap_or_default().splitn(N, '\n');
    std::array::from_fn(|_| texts.next().unwrap_or_default())
}

structs! {
    struct Inner { 1 flag: bool, 2 bytes: Option<Box<[u8]>> }
    struct Outer { 1 name: String, 2 inner: Vec<Inner>, 3 map: BTreeMap<String, i64> }
}

fn thrift_call(mut input: &[u8]) {
    if let Ok(mut call) = Received::read(&mut input, 1 << 20)
        && let Ok(argument) = call.argument::<Outer>()
    {
        call.reply(Vec::new(), |writer| argument.write(writer)).unwrap();
    }
}

fn sasl_login(input: &[u8]) {
    drop(transport::accept_plain(&mut BufReader::new(Cursor::new(input.to_vec())), 1 << 10, |_| Ok(())));
}

/// Whatever fits a type must read back from its own text.
fn value(input: &[u8]) {
    interval::parse_months(input);
    interval::parse_micros(input);
    let text: ArrayRef = Arc::new(StringArray::from(texts::<1>(input).to_vec()));
    for column in &COLUMNS[..PLAIN_COLUMNS] {
        let value = fit_each(&text, &column.hive_type, true).unwrap().array;
        let printed = fit(&value, &HiveType::String).unwrap().unwrap();
        // As in Hive, a year after 9999 is printed with a sign, which is not read. No file takes such a year.
        if printed.as_string::<i32>().iter().flatten().any(|text| text.starts_with('+')) {
            continue;
        }
        assert_eq!(&fit(&printed, &column.hive_type).unwrap().unwrap(), &value);
    }
}

fn date_pattern(input: &[u8]) {
    let [pattern, text, zone] = texts(input);
    let Ok(pattern) = DatePattern::compile(pattern) else { return };
    let zone = Zone::find(zone).unwrap_or(Zone::UTC);
    for time in [pattern.parse(text, zone), pattern.parse_exactly(text), text.parse().ok()].into_iter().flatten() {
        pattern.format(time, zone, &mut Vec::new());
    }
}

fn java_regex(input: &[u8]) {
    let [pattern, text, replacement] = texts(input);
    if let Ok(regex) = regex::compile(pattern)
        && let Ok(Some(found)) = regex.captures(text)
    {
        drop(regex::expand(replacement, &found, &mut Vec::new()));
    }
}

fn url(input: &[u8]) {
    let [url] = texts(input);
    skep_config::without_passwords(url);
    drop(Connection::parse(url).map(|connection| connection.to_string()));
}

fn site_file(input: &[u8]) {
    // Such a file would have others opened, wherever they are.
    if !String::from_utf8_lossy(input).contains("XInclude") {
        drop(with_file("xml", input, |path| Config::default().add_file(path, "-conf")));
    }
}
