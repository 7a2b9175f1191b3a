//! ORC files.
#![no_main]

use libfuzzer_sys::fuzz_target;
use skep_formats::{Codec, StoredAs};
use skep_fuzz::{files, start_from};

const CODECS: [Codec; 5] = [Codec::Deflate, Codec::Snappy, Codec::Lzo, Codec::Lz4, Codec::Zstd];

fuzz_target!(init: start_from(|| files::valid(StoredAs::Orc, &CODECS)), |input: &[u8]| files::read(StoredAs::Orc, input));
