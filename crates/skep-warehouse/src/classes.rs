//! The Java classes by which Hive knows each format.

use skep_error::{Error, Result};
use skep_formats::{Properties, Serde, StoredAs};

use crate::Layout;

pub const WAY_OUT: &str = "use TEXTFILE, JSONFILE, PARQUET, ORC or AVRO";
/// The serde property that holds the class of a table's input format, if that reads nothing but `.lzo` files.
pub const LZO_INPUT_FORMAT: &str = "skep.lzo.input.format";
const LZO_INPUTS: [&str; 2] =
    ["com.hadoop.mapred.DeprecatedLzoTextInputFormat", "com.hadoop.mapreduce.LzoTextInputFormat"];
/// Hive takes these for its own class for text.
const OLD_TEXT_OUTPUTS: [&str; 2] =
    ["org.apache.hadoop.hive.ql.io.IgnoreKeyTextOutputFormat", "org.apache.hadoop.mapred.TextOutputFormat"];

pub struct Classes {
    pub serde: &'static str,
    pub input: &'static str,
    pub output: &'static str,
}

pub(crate) fn classes(stored_as: StoredAs) -> Classes {
    match stored_as {
        StoredAs::Text => Classes {
            serde: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
            input: "org.apache.hadoop.mapred.TextInputFormat",
            output: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
        },
        StoredAs::Lines(serde) => Classes { serde: serde.class(), ..classes(StoredAs::Text) },
        StoredAs::Parquet => Classes {
            serde: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
            input: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
            output: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
        },
        StoredAs::Orc => Classes {
            serde: "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
            input: "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
            output: "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
        },
        StoredAs::Avro => Classes {
            serde: "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
            input: "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
            output: "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
        },
    }
}

/// A layout's classes and serde properties, as Hive shows them.
pub fn shown(layout: &Layout) -> (Classes, Properties) {
    let (mut classes, mut properties) = (classes(layout.stored_as), layout.serde_properties.clone());
    if let Some(class) = properties.remove(LZO_INPUT_FORMAT) {
        classes.input = lzo_input(&class).unwrap_or(classes.input);
    }
    (classes, properties)
}

/// An input format that is not the usual one is kept among the serde properties, in place of any earlier one.
pub fn keep_input_format(class: Option<&str>, properties: &mut Properties) {
    properties.remove(LZO_INPUT_FORMAT);
    properties.extend(class.and_then(lzo_input).map(|class| (LZO_INPUT_FORMAT.to_owned(), class.to_owned())));
}

fn lzo_input(class: &str) -> Option<&'static str> {
    LZO_INPUTS.into_iter().find(|known| *known == class)
}

pub fn read_by(input: &str) -> Result<StoredAs> {
    match lzo_input(input) {
        Some(_) => Ok(StoredAs::Text),
        None => format_with(input, "input format", |classes| classes.input),
    }
}

pub fn written_by(output: &str) -> Result<StoredAs> {
    match OLD_TEXT_OUTPUTS.contains(&output) {
        true => Ok(StoredAs::Text),
        false => format_with(output, "output format", |classes| classes.output),
    }
}

/// The same files, read by the SerDe `class`.
pub fn with_serde(class: &str, stored_as: StoredAs) -> Result<StoredAs> {
    let of_lines = Serde::ALL.into_iter().find(|serde| serde.class() == class).map(StoredAs::Lines);
    let found = of_lines.map_or_else(|| format_with(class, "SerDe", |classes| classes.serde), Ok);
    let found = found.map_err(|error| error.suggest(class, Serde::ALL.map(Serde::class)))?;
    if found.container() == stored_as.container() {
        return Ok(found);
    }
    let hint = "name the format alone, with STORED AS or SET FILEFORMAT";
    Err(Error::invalid("this SerDe does not read the file format").hint(hint))
}

fn format_with(class: &str, role: &str, class_of: impl Fn(Classes) -> &'static str) -> Result<StoredAs> {
    let found = [StoredAs::Text, StoredAs::Parquet, StoredAs::Orc, StoredAs::Avro]
        .into_iter()
        .find(|format| class_of(classes(*format)) == class);
    found.ok_or_else(|| Error::unsupported(format!("the {role} {class} is not supported")).hint(WAY_OUT))
}
