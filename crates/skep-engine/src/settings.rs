//! A session's variables, and the few Hive settings that change what skep does.

use std::collections::BTreeMap;
use std::env;

use skep_error::{Error, Result};
use skep_formats::{AvroFormat, Codec, FileFormat, OrcFormat, Properties};

const TIME_ZONE: [&str; 2] = ["hive.local.time.zone", "spark.sql.session.timeZone"];
const TEXT_CODEC: [&str; 2] = ["mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"];
const PARQUET_CODEC: &str = "parquet.compression";
const ORC_CODEC: [&str; 3] = ["orc.compress", "hive.exec.orc.default.compress", "spark.sql.orc.compression.codec"];

/// Keys carry Hive's prefixes, except `hiveconf:`, which a bare key means.
#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    values: BTreeMap<String, String>,
}

impl Settings {
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if key.starts_with("env:") {
            return Err(Error::invalid("the environment cannot be set").hint("write SET hivevar:NAME=VALUE"));
        }
        self.values.insert(without_default_prefix(key).to_owned(), value.to_owned());
        Ok(())
    }

    /// With no keys, forgets every setting. Variables stay, as they do in Hive.
    pub(crate) fn reset(&mut self, keys: &[String]) {
        self.values.retain(|key, _| match keys {
            [] => key.starts_with("hivevar:"),
            _ => !keys.iter().any(|reset| without_default_prefix(reset) == key),
        });
    }

    /// The value that `SET key` shows.
    pub(crate) fn get(&self, key: &str) -> Option<String> {
        match key.strip_prefix("env:") {
            Some(name) => env::var(name).ok(),
            None => self.values.get(without_default_prefix(key)).cloned(),
        }
    }

    /// The value of `${name}`, where a bare name means a variable rather than a setting.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        if name.contains(':') { self.get(name) } else { self.get(&format!("hivevar:{name}")) }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.iter()
    }

    /// `None` means the machine's own.
    pub(crate) fn time_zone(&self) -> Option<&str> {
        self.first_of(&TIME_ZONE).filter(|zone| !zone.eq_ignore_ascii_case("local"))
    }

    /// Hive's default is strict. Here a script has to ask for that.
    pub(crate) fn needs_static_partition(&self) -> bool {
        self.is("hive.exec.dynamic.partition.mode", "strict")
    }

    /// A format with the compression that the session asks for. A Parquet, ORC or Avro table's own choice wins.
    pub(crate) fn compress(&self, format: FileFormat, table_properties: &Properties) -> Result<FileFormat> {
        let codec = match format {
            FileFormat::Text(_) if self.is("hive.exec.compress.output", "true") => {
                Some(self.first_of(&TEXT_CODEC).map_or(Ok(Codec::Gzip), str::parse)?)
            }
            FileFormat::Parquet(_) if !table_properties.contains_key(PARQUET_CODEC) => {
                self.first_of(&[PARQUET_CODEC]).map(str::parse).transpose()?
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

    fn first_of(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.values.get(*key)).map(String::as_str)
    }

    pub(crate) fn is(&self, key: &str, value: &str) -> bool {
        self.first_of(&[key]).is_some_and(|set| set.eq_ignore_ascii_case(value))
    }
}

fn without_default_prefix(key: &str) -> &str {
    key.strip_prefix("hiveconf:").unwrap_or(key)
}
