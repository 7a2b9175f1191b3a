//! Avro files of other writers, made byte by byte, and ours as another library reads them.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, Decimal128Array, Int32Array, StringArray, TimestampMicrosecondArray};
use arrow::compute::concat_batches;
use proptest::prelude::*;
use proptest::sample::select;
use skep_error::Result;
use skep_formats::{Codec, FileFormat, Flaw, StoredAs};
use skep_types::Column;
use skep_types::HiveType::{self, Array, BigInt, Decimal, Int, Map, Struct, Timestamp};

use crate::files::{batch, columns, format, read, rows, seeded, whole, write};
use crate::local_files::imported;
use crate::values::{table, text_keyed};

fn long(value: i64) -> Vec<u8> {
    let (mut rest, mut bytes) = ((value << 1 ^ value >> 63) as u64, Vec::new());
    while rest > 0x7F {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    [bytes, vec![rest as u8]].concat()
}

fn sized(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(bytes.as_ref().len() as i64), bytes.as_ref()].concat()
}

fn record(fields: &str) -> String {
    format!(r#"{{"type":"record","name":"r","namespace":"shop","fields":[{fields}]}}"#)
}

/// A file of one row.
fn file(fields: &str, row: &[u8], marks: &[(&str, &str)]) -> Vec<u8> {
    let mut bytes =
        [b"Obj\x01".to_vec(), long(marks.len() as i64 + 1), sized("avro.schema"), sized(record(fields))].concat();
    bytes.extend(marks.iter().flat_map(|(key, value)| [sized(key), sized(value)].concat()));
    [bytes, long(0), vec![7; 16], long(1), sized(row), vec![7; 16]].concat()
}

fn field(schema: &str) -> String {
    format!(r#"{{"name":"V","type":{schema}}}"#)
}

fn avro() -> FileFormat {
    format(StoredAs::Avro, &[])
}

fn with_schema(fields: &str) -> FileFormat {
    format(StoredAs::Avro, &[("avro.schema.literal", &record(fields))])
}

fn declared(format: &FileFormat) -> Vec<Column> {
    let FileFormat::Avro(avro) = format else { unreachable!() };
    avro.declared_columns().unwrap().unwrap()
}

fn read_row(format: &FileFormat, bytes: &[u8], columns: &[Column]) -> Result<String> {
    Ok(rows(&read(format, whole("a", bytes), columns)?).concat())
}

#[test]
fn every_type_is_read_as_hive_maps_it_and_can_be_passed_over() {
    let logical = |plain: &str, name: &str| format!(r#"{{"type":"{plain}","logicalType":"{name}"}}"#);
    let fixed_decimal = r#"{"type":"fixed","name":"d","size":3,"logicalType":"decimal","precision":5,"scale":2}"#;
    let twice = r#"{"type":"record","name":"p","fields":[
        {"name":"A","type":{"type":"enum","name":"e","symbols":["x","y"]}},{"name":"b","type":["null","shop.e"]}]}"#;
    let cases: [(&str, Vec<u8>, &str, &str); 20] = [
        (r#""null""#, vec![], "void", "NULL"),
        (r#""boolean""#, vec![1], "boolean", "true"),
        (r#"["null","int"]"#, vec![2, 13], "int", "-7"),
        (r#"["long","null"]"#, [long(0), long(i64::MIN)].concat(), "bigint", "-9223372036854775808"),
        (r#"["float","null"]"#, long(1), "float", "NULL"),
        (r#"["double"]"#, [&[0][..], &2.5_f64.to_le_bytes()].concat(), "double", "2.5"),
        (r#"{"type":"fixed","name":"f","size":2}"#, b"ab".to_vec(), "binary", "ab"),
        (
            r#"{"type":"bytes","logicalType":"decimal","precision":"4","scale":"1"}"#,
            sized([0xE7]),
            "decimal(4,1)",
            "-2.5",
        ),
        (r#"{"type":"bytes","logicalType":"decimal","precision":2}"#, sized([100]), "decimal(2,0)", "NULL"),
        (fixed_decimal, vec![0xFF, 0xFF, 0x06], "decimal(5,2)", "-2.50"),
        (&logical("int", "date"), long(-1), "date", "1969-12-31"),
        (&logical("long", "timestamp-millis"), long(-1), "timestamp", "1969-12-31 23:59:59.999"),
        (&logical("long", "local-timestamp-millis"), long(1), "timestamp", "1970-01-01 00:00:00.001"),
        (&logical("long", "local-timestamp-micros"), long(1), "timestamp", "1970-01-01 00:00:00.000001"),
        (&logical("string", "uuid"), sized("华北"), "string", "华北"),
        (r#"{"type":"string","logicalType":"char","maxLength":4}"#, sized("ab  "), "char(4)", "ab"),
        (r#"{"type":"string","logicalType":"varchar","maxLength":1}"#, sized("华北"), "varchar(1)", "华"),
        // A block of two items with its size, then a block of one.
        (r#"{"type":"array","items":"int"}"#, vec![3, 4, 2, 4, 2, 6, 0], "array<int>", "[1,2,3]"),
        (r#"{"type":"map","values":["null","int"]}"#, vec![2, 2, b'k', 0, 0], "map<string,int>", r#"{"k":null}"#),
        (twice, vec![2, 2, 0], "struct<a:string,b:string>", r#"{"a":"y","b":"x"}"#),
    ];
    for (schema, value, hive_type, expected) in cases {
        let fields = format!(r#"{},{{"name":"last","type":"int"}}"#, field(schema));
        let (columns, bytes) = (declared(&with_schema(&fields)), file(&fields, &[value, long(9)].concat(), &[]));
        assert_eq!((columns[0].name.as_str(), columns[0].hive_type.to_string().as_str()), ("v", hive_type));
        assert_eq!(read_row(&avro(), &bytes, &columns).unwrap(), format!("{expected}|9"), "{schema}");
        assert_eq!(read_row(&avro(), &bytes, &columns[1..]).unwrap(), "9", "{schema}");
    }
}

#[test]
fn missing_fields_are_null_or_their_default_and_old_names_count() {
    let format = with_schema(
        r#"{"name":"id","type":"long","aliases":["old_id"]},
           {"name":"tags","type":{"type":"map","values":{"type":"array","items":"string"}},"default":{"k":["a"]}},
           {"name":"note","type":["string","null"],"default":"none"},
           {"name":"gone","type":["null","int"],"default":null},
           {"name":"p","type":{"type":"record","name":"p","fields":[
               {"name":"x","type":"double"},{"name":"y","type":"int","default":5}]}}"#,
    );
    let fields = r#"{"name":"p","type":{"type":"record","name":"p","fields":[{"name":"X","type":"int"}]}},
                    {"name":"old_id","type":"int"}"#;
    let (columns, bytes) = (declared(&format), file(fields, &[2, 4], &[]));
    assert_eq!(read_row(&format, &bytes, &columns).unwrap(), r#"2|{"k":["a"]}|none|NULL|{"x":1.0,"y":5}"#);
    assert_eq!(read_row(&avro(), &bytes, &columns).unwrap(), r#"NULL|NULL|NULL|NULL|{"x":1.0,"y":null}"#);
}

#[test]
fn hives_zone_and_calendar_are_undone() {
    let fields = r#"{"name":"c0","type":{"type":"long","logicalType":"timestamp-millis"}},
                    {"name":"c1","type":{"type":"int","logicalType":"date"}}"#;
    let marks = [("writer.time.zone", "Asia/Shanghai"), ("writer.proleptic", "false")];
    let bytes = file(fields, &[long(0), long(-141_428)].concat(), &marks);
    let row = read_row(&avro(), &bytes, &columns(&[Timestamp, HiveType::Date])).unwrap();
    assert_eq!(row, "1970-01-01 08:00:00|1582-10-04");
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let doubling = (0..40).map(|level| {
        let inner = if level == 0 { "null".to_owned() } else { format!("t{}", level - 1) };
        let pair = format!(r#"{{"name":"a","type":"{inner}"}},{{"name":"b","type":"{inner}"}}"#);
        field(&format!(r#"{{"type":"record","name":"t{level}","fields":[{pair}]}}"#))
    });
    let cases = [
        (file(&field(r#"["int","string"]"#), &[0, 0], &[]), Int, "uniontype"),
        (file(&field(r#"["null","r"]"#), &[0], &[]), Int, "contains itself"),
        (file(&doubling.collect::<Vec<_>>().join(","), &[], &[]), Int, "more than 200000 types"),
        (file(&field(r#""int""#), &[0], &[("avro.codec", "xz")]), Int, "codec 'xz'"),
        (file(&field(r#""long""#), &[0], &[]), Timestamp, "cannot be read as timestamp"),
        (file(&field(r#"{"type":"array","items":"int"}"#), &[0], &[]), Int, "holds array<int>"),
        (file(&field(r#""string""#), &sized([0xFF]), &[]), HiveType::String, "UTF-8"),
        (file(&field(r#"{"type":"array","items":"null"}"#), &long(1 << 40), &[]), Array(Int.into()), "damaged"),
        (b"1,a\n2,b\n".to_vec(), Int, "not a whole Avro file"),
    ];
    for (bytes, hive_type, expected) in cases {
        let error = read_row(&avro(), &bytes, &[Column::new("v", hive_type)]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn names_are_kept_or_refused() {
    let kept = [Column::new("订单_1", Int)];
    let bytes = write(&avro(), &kept, &[batch(&kept, vec![Arc::new(Int32Array::from(vec![7]))])]).unwrap();
    assert_eq!(read_row(&avro(), &bytes, &kept).unwrap(), "7");
    let refused = [
        (Column::new("a-b", Int), "`a-b`"),
        (Column::new("p", Struct(vec![("1st".into(), Int)])), "`1st`"),
        (Column::new("m", Map(Int.into(), Int.into())), "strings, not int"),
    ];
    for (column, expected) in refused {
        assert!(write(&avro(), &[column], &[]).unwrap_err().to_string().contains(expected));
    }
}

#[test]
fn files_follow_the_tables_own_schema_and_refuse_what_it_cannot_hold() {
    let format = with_schema(
        r#"{"name":"Kind","type":{"type":"enum","name":"e","symbols":["x","y"]}},
           {"name":"code","type":[{"type":"fixed","name":"f","size":1},"null"]},
           {"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
           {"name":"price","type":{"type":"fixed","name":"d","size":3,"logicalType":"decimal","precision":5}}"#,
    );
    let arrays: Vec<ArrayRef> = vec![
        Arc::new(StringArray::from(vec!["y", "z"])),
        Arc::new(BinaryArray::from_vec(vec![b"a", b"ab"])),
        Arc::new(TimestampMicrosecondArray::from(vec![-1000, 1])),
        Arc::new(Decimal128Array::from(vec![Some(-2), None]).with_data_type(Decimal(5, 0).to_arrow())),
    ];
    let columns = declared(&format);
    let batch = batch(&columns, arrays);
    let refused = format.unwritable(&columns, &batch).into_iter().map(|value| (value.row, value.column, value.reason));
    assert!(refused.eq((0..4).map(|column| (1, column, Flaw::OutsideSchema))));
    assert!(write(&format, &columns, std::slice::from_ref(&batch)).is_err());

    let bytes = write(&format.clone().with_codec(Codec::None), &columns, &[batch.slice(0, 1)]).unwrap();
    assert!(bytes[..bytes.len() - 16].ends_with(&[2, 0, b'a', 1, 0xFF, 0xFF, 0xFE]));
    assert_eq!(read_row(&avro(), &bytes, &columns).unwrap(), "y|a|1969-12-31 23:59:59.999|-2");

    let more = [&columns[..], &[Column::new("added", BigInt)]].concat();
    assert_eq!(write(&format, &more, &[]).unwrap_err().to_string(), "the Avro schema has no field added");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn another_library_reads_what_is_written(
        (columns, batch) in table().prop_map(text_keyed),
        codec in select(vec![Codec::None, Codec::Deflate, Codec::Snappy, Codec::Zstd, Codec::Bzip2]),
    ) {
        let bytes = write(&avro().with_codec(codec), &columns, std::slice::from_ref(&batch)).unwrap();
        let reader = arrow_avro::reader::ReaderBuilder::new().build(&bytes[..]).unwrap();
        let (schema, batches) = (reader.schema(), reader.map(Result::unwrap).collect::<Vec<_>>());
        let theirs = concat_batches(&schema, &batches).unwrap();
        let alike = theirs.columns().iter().zip(batch.columns());
        let alike = alike.map(|(theirs, ours)| arrow::compute::cast(theirs, ours.data_type()).unwrap());
        prop_assert_eq!(rows(&crate::files::batch(&columns, alike.collect())), rows(&batch));
    }
}

#[test]
fn an_import_refuses_nanoseconds() {
    let schema = field(r#"{"type":"long","logicalType":"timestamp-nanos"}"#);
    let import = |nanos| imported("a.avro", &file(&schema, &long(nanos), &[]));
    assert_eq!(import(1000), "v timestamp\n1970-01-01 00:00:00.000001");
    assert!(import(1001).contains("finer than a microsecond"));
}

#[test]
fn a_repeated_field_is_refused() {
    let twice = [field(r#""int""#), field(r#""int""#)].join(",");
    assert!(imported("a.avro", &file(&twice, &[2, 4], &[])).contains("have the name `V`"));
}
