//! Compression codecs, by the names that Hadoop and Parquet give them.

use std::fmt;
use std::str::FromStr;

use skep_error::{Error, Result};

/// Parquet is written with any of these, and text with `None` or `Gzip`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Codec {
    None,
    Gzip,
    Snappy,
    Zstd,
}

impl FromStr for Codec {
    type Err = Error;

    /// Takes a short name such as `gzip`, or a class such as `org.apache.hadoop.io.compress.GzipCodec`.
    fn from_str(name: &str) -> Result<Self> {
        let class = name.trim().rsplit('.').next().unwrap_or(name).to_ascii_lowercase();
        match class.strip_suffix("codec").unwrap_or(&class) {
            "none" | "uncompressed" => Ok(Self::None),
            "gzip" | "gz" => Ok(Self::Gzip),
            "snappy" => Ok(Self::Snappy),
            "zstd" | "zstandard" => Ok(Self::Zstd),
            "lzo" | "lzop" | "lz4" | "lz4_raw" | "bzip2" | "brotli" | "deflate" | "default" => {
                Err(Error::unsupported(format!("the compression codec `{name}` is not supported"))
                    .hint("use gzip for text, and snappy, gzip or zstd for Parquet"))
            }
            short => Err(Error::invalid(format!("`{name}` is not a compression codec"))
                .suggest(short, ["uncompressed", "gzip", "snappy", "zstd"])),
        }
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Snappy => "snappy",
            Self::Zstd => "zstd",
        })
    }
}
