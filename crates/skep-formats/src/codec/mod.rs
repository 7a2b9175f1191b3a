//! Compression codecs, by the names that Hadoop gives them, and files that are compressed as a whole.

mod ahead;
mod bzip2;
mod deflate;
mod hadoop;
mod input;
mod lzo;
mod lzop;
mod pool;
mod raw;
mod reader;
mod recognize;
mod writer;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};

pub use self::ahead::decompress_ahead;
pub(crate) use self::input::peek;
pub(crate) use self::raw::Raw;
pub(crate) use self::reader::decoder;
pub use self::reader::decompress;
pub use self::writer::{Compressor, compress};

/// Text is written with any of these. The other formats each take a few, and frame them in their own way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Codec {
    None,
    Gzip,
    /// With zlib's header and checksum. ORC calls it zlib.
    Deflate,
    Bzip2,
    Zstd,
    Snappy,
    Lz4,
    /// In the container of the `lzop` program.
    Lzo,
    /// LZO in Hadoop's blocks. Despite its suffix, it has nothing to do with deflate.
    LzoDeflate,
}

impl Codec {
    /// The table property that chooses the codec in any format. Spark has an option of this name.
    pub const PROPERTY: &str = "compression";

    pub const ALL: [Self; 9] = [
        Self::None,
        Self::Gzip,
        Self::Deflate,
        Self::Bzip2,
        Self::Zstd,
        Self::Snappy,
        Self::Lz4,
        Self::Lzo,
        Self::LzoDeflate,
    ];

    /// The codec that a file's suffix names.
    pub fn of_file(name: &str) -> Self {
        let suffix = name.rfind('.').map_or("", |dot| &name[dot..]);
        Self::ALL.into_iter().find(|codec| codec.suffix().eq_ignore_ascii_case(suffix)).unwrap_or(Self::None)
    }

    /// With its dot. Empty for `None`.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Gzip => ".gz",
            Self::Deflate => ".deflate",
            Self::Bzip2 => ".bz2",
            Self::Zstd => ".zst",
            Self::Snappy => ".snappy",
            Self::Lz4 => ".lz4",
            Self::Lzo => ".lzo",
            Self::LzoDeflate => ".lzo_deflate",
        }
    }
}

impl FromStr for Codec {
    type Err = Error;

    /// Takes a short name such as `gzip`, or a class such as `org.apache.hadoop.io.compress.GzipCodec`.
    fn from_str(name: &str) -> Result<Self> {
        let class = name.trim().rsplit('.').next().unwrap_or(name).to_ascii_lowercase();
        let names = Self::ALL.map(|codec| codec.to_string());
        let choices = format!("the codecs are {}", names.join(", "));
        match class.strip_suffix("codec").unwrap_or(&class) {
            "none" | "uncompressed" => Ok(Self::None),
            "gzip" | "gz" => Ok(Self::Gzip),
            "deflate" | "default" | "zlib" => Ok(Self::Deflate),
            "bzip2" | "bz2" => Ok(Self::Bzip2),
            "zstd" | "zstandard" | "zst" => Ok(Self::Zstd),
            "snappy" => Ok(Self::Snappy),
            "lz4" | "lz4_raw" => Ok(Self::Lz4),
            // The class that writes `.lzo` is LzopCodec.
            "lzo" if class == "lzocodec" => Ok(Self::LzoDeflate),
            "lzo" | "lzop" => Ok(Self::Lzo),
            "lzo_deflate" => Ok(Self::LzoDeflate),
            "brotli" | "xz" => {
                Err(Error::unsupported(format!("the compression codec `{name}` is not supported")).hint(choices))
            }
            short => {
                Err(Error::invalid(format!("`{name}` is not a compression codec")).suggest(short, names).hint(choices))
            }
        }
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
            Self::Bzip2 => "bzip2",
            Self::Zstd => "zstd",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
            Self::Lzo => "lzo",
            Self::LzoDeflate => "lzo_deflate",
        })
    }
}
