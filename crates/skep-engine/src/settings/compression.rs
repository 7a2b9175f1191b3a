//! Which codec a write uses.

use skep_error::{Context, Error, Result};
use skep_formats::{AvroFormat, Codec, FileFormat, OrcFormat, Properties};

use super::Settings;

pub(super) const TEXT_CODEC: [&str; 2] =
    ["mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"];
pub(super) const COMPRESS_TEXT: &str = "hive.exec.compress.output";
/// Other table properties by which people choose the codec of text.
const TEXT_TABLE_CODEC: [&str; 2] = ["compression.codec", "write.compression"];
const PARQUET_CODEC: [&str; 2] = ["parquet.compression", "spark.sql.parquet.compression.codec"];
const ORC_CODEC: [&str; 3] = ["orc.compress", "hive.exec.orc.default.compress", "spark.sql.orc.compression.codec"];

impl Settings {
    /// A format with the compression that the table asks for, or else the session.
    pub(crate) fn compress(&self, format: FileFormat, table_properties: &Properties) -> Result<FileFormat> {
        let codec = match format {
            FileFormat::Text(_) => Some(self.text_codec(table_properties)?),
            _ if table_properties.contains_key(Codec::PROPERTY) => codec_in(table_properties, &[Codec::PROPERTY])?,
            FileFormat::Parquet(_) if !table_properties.contains_key(PARQUET_CODEC[0]) => {
                self.first_of(&PARQUET_CODEC).map(str::parse).transpose()?
            }
            FileFormat::Orc(_) if !table_properties.contains_key(ORC_CODEC[0]) => {
                self.first_of(&ORC_CODEC).map(OrcFormat::codec_named).transpose()?
            }
            FileFormat::Avro(_) if !table_properties.contains_key(AvroFormat::CODEC) => {
                self.first_of(&[AvroFormat::CODEC]).map(AvroFormat::codec_named).transpose()?
            }
            _ => None,
        };
        Ok(codec.into_iter().fold(format, FileFormat::with_codec))
    }

    fn text_codec(&self, table: &Properties) -> Result<Codec> {
        let switch = table.get(COMPRESS_TEXT).map(|value| value.eq_ignore_ascii_case("true"));
        let hadoop_keys: &[&str] = if switch == Some(false) { &[] } else { &TEXT_CODEC };
        let own = codec_in(table, &[&[Codec::PROPERTY], &TEXT_TABLE_CODEC[..], hadoop_keys].concat())?;
        match (own, table.get(skep_warehouse::classes::LZO_INPUT_FORMAT)) {
            (None | Some(Codec::Lzo), Some(_)) => Ok(Codec::Lzo),
            (Some(codec), Some(class)) => {
                Err(Error::refused(format!("{class} reads only .lzo files, and the codec asked for is {codec}"))
                    .hint("choose the codec lzo, or change the table with SET FILEFORMAT TEXTFILE"))
            }
            (Some(codec), None) => Ok(codec),
            (None, None) if switch.unwrap_or_else(|| self.is(COMPRESS_TEXT, "true")) => {
                Ok(codec_in(&self.values, &TEXT_CODEC)?.unwrap_or(Codec::Gzip))
            }
            (None, None) => Ok(Codec::None),
        }
    }
}

/// The codec that the first of these keys names.
fn codec_in(values: &Properties, keys: &[&str]) -> Result<Option<Codec>> {
    let found = keys.iter().find_map(|key| values.get_key_value(*key));
    found.map(|(key, name)| name.parse::<Codec>().context(|| key)).transpose()
}
