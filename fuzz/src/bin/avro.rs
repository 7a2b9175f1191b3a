//! Avro files, and files that are compressed as a whole. The first byte chooses which.
#![no_main]

use std::io::{Read, Write};

use libfuzzer_sys::fuzz_target;
use skep_formats::{Codec, FileFormat, Properties, StoredAs, compress, decompress};
use skep_fuzz::{files, pick, sample, start_from};

/// A few bytes of bzip2 can truthfully stand for gigabytes.
const MAX_CONTENT_BYTES: u64 = 1 << 20;

fuzz_target!(init: start_from(valid), |input: &[u8]| match input {
    [0, file @ ..] => files::read(StoredAs::Avro, file),
    [codec @ ..0x80, file @ ..] => unpack(*pick(&Codec::ALL, *codec), file),
    [codec, content @ ..] => round_trip(*pick(&[Codec::Lzo, Codec::LzoDeflate, Codec::Bzip2], *codec), content),
    [] => {}
});

fn valid() -> Vec<Vec<u8>> {
    let avro = files::valid(StoredAs::Avro, &[Codec::Deflate, Codec::Snappy, Codec::Zstd, Codec::Bzip2]);
    let mut inputs: Vec<_> = avro.iter().map(|file| [&[0], &file[..]].concat()).collect();
    let text = sample::file(&FileFormat::new(StoredAs::Text, &Properties::new()).unwrap(), &[0, 1, 2], 9);
    for (choice, codec) in (0..).zip(Codec::ALL).skip(1) {
        inputs.push([vec![choice], packed(codec, &text), packed(codec, b"aaaaaaaaaa\n")].concat());
    }
    inputs.push([vec![0x80], text].concat());
    inputs
}

fn packed(codec: Codec, content: &[u8]) -> Vec<u8> {
    let mut compressor = compress(codec, Vec::new());
    compressor.write_all(content).unwrap();
    compressor.finish().unwrap()
}

fn content_of(reader: impl Read) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    reader.take(MAX_CONTENT_BYTES).read_to_end(&mut content).ok().map(|_| content)
}

fn unpacked(codec: Codec, file: &[u8]) -> Option<Vec<u8>> {
    content_of(decompress(&format!("file{}", codec.suffix()), file).ok()?)
}

fn unpack(codec: Codec, file: &[u8]) {
    if let (Some(ours), Codec::Bzip2) = (unpacked(codec, file), codec)
        && let Some(theirs) = content_of(bzip2::read::MultiBzDecoder::new(file))
    {
        assert_eq!(ours, theirs);
    }
}

fn round_trip(codec: Codec, content: &[u8]) {
    // Content that starts like a compressed file is refused.
    let content = [b"text", content].concat();
    assert_eq!(unpacked(codec, &packed(codec, &content)), Some(content));
}
