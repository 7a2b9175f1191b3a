//! Files that are compressed as a whole.

use std::io::{self, Cursor, Read, Write};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::Config;
use skep_error::{Error, Kind, Result};
use skep_formats::{Codec, compress, decompress, decompress_ahead};

use crate::files::seeded;

const CODECS: &[Codec] = Codec::ALL.split_at(1).1;
const IN_HADOOP_BLOCKS: [Codec; 3] = [Codec::Snappy, Codec::Lz4, Codec::LzoDeflate];

fn lines(count: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..count).flat_map(|row| format!("{row}\tcustomer {}\tpaid\n", random.u16(..)).into_bytes()).collect()
}

/// Each piece ends a block.
fn pack_pieces<'a>(codec: Codec, pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut compressor = compress(codec, Vec::new());
    for piece in pieces {
        compressor.write_all(piece).unwrap();
        compressor.flush_buffered().unwrap();
    }
    compressor.finish().unwrap()
}

fn pack(codec: Codec, content: &[u8]) -> Vec<u8> {
    pack_pieces(codec, [content])
}

fn unpack(codec: Codec, file: &[u8]) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    decompress_ahead(&format!("a{}", codec.suffix()), Cursor::new(file.to_vec()))?.read_to_end(&mut content)?;
    Ok(content)
}

fn length(bytes: &[u8]) -> [u8; 4] {
    (bytes.len() as u32).to_be_bytes()
}

fn standard_frames(content: &[u8]) -> [(Codec, Vec<u8>); 2] {
    let mut snappy = snap::write::FrameEncoder::new(Vec::new());
    snappy.write_all(content).unwrap();
    let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
    lz4.write_all(content).unwrap();
    [(Codec::Snappy, snappy.into_inner().unwrap()), (Codec::Lz4, lz4.finish().unwrap())]
}

fn contents() -> impl Strategy<Value = Vec<u8>> {
    let runs = prop::collection::vec((any::<u8>(), prop_oneof![4 => 1..6_usize, 1 => 1..600_usize]), 0..40);
    let pieces = (runs, 1..4_usize).prop_map(|(runs, times)| {
        runs.into_iter().flat_map(|(byte, count)| vec![byte; count]).collect::<Vec<_>>().repeat(times)
    });
    prop_oneof![pieces, (0..60_usize).prop_map(lines)]
}

proptest! {
    #![proptest_config(Config { cases: 400, ..seeded() })]

    #[test]
    fn joined_files_of_several_blocks_read_back(
        codec in select(CODECS),
        members in prop::collection::vec(prop::collection::vec(contents(), 0..3), 1..4),
    ) {
        let file: Vec<_> = members.iter().flat_map(|blocks| pack_pieces(codec, blocks.iter().map(Vec::as_slice))).collect();
        prop_assert_eq!(unpack(codec, &file).unwrap(), members.concat().concat());
    }

    #[test]
    fn a_changed_byte_is_noticed_or_harmless(codec in select(CODECS), at: Index, change in 1..=255_u8) {
        let content = lines(40);
        let mut file = pack_pieces(codec, content.chunks(300));
        *at.get_mut(&mut file) ^= change;
        match unpack(codec, &file) {
            // Hadoop's blocks have lengths, but no checksums.
            Ok(read) if IN_HADOOP_BLOCKS.contains(&codec) => prop_assert_eq!(read.len(), content.len()),
            Ok(read) => prop_assert_eq!(read, content),
            Err(error) => prop_assert_eq!(error.kind(), Kind::Invalid),
        }
    }

    #[test]
    fn noise_after_a_true_start_is_refused(
        codec in select(CODECS),
        kept in 1..48_usize,
        noise in prop::collection::vec(any::<u8>(), 20..200),
    ) {
        let file = [&pack(codec, &lines(40))[..kept], &noise].concat();
        prop_assert_eq!(unpack(codec, &file).unwrap_err().kind(), Kind::Invalid);
    }
}

#[test]
fn a_large_file_is_written_in_order_and_in_bounded_memory() {
    let content = lines(3000).repeat(28);
    let most = (4 * std::thread::available_parallelism().unwrap().get() + 2) << 20;
    for &codec in CODECS {
        let mut compressor = compress(codec, Vec::new());
        for piece in content.chunks(100_000) {
            compressor.write_all(piece).unwrap();
            assert!((1..=most).contains(&compressor.buffered_bytes()), "{codec}");
        }
        compressor.flush_buffered().unwrap();
        assert_eq!(compressor.buffered_bytes(), 0);
        assert!(unpack(codec, &compressor.finish().unwrap()).unwrap() == content, "{codec}");
    }
}

#[test]
fn blocks_join_into_one_stream() {
    let content = lines(100);
    let file = |codec| Cursor::new(pack_pieces(codec, content.chunks(200)));
    let readers: [Box<dyn Read>; 3] = [
        Box::new(flate2::read::GzDecoder::new(file(Codec::Gzip))),
        Box::new(flate2::read::ZlibDecoder::new(file(Codec::Deflate))),
        Box::new(bzip2::read::BzDecoder::new(file(Codec::Bzip2))),
    ];
    for reader in readers {
        assert_eq!(io::read_to_string(reader).unwrap().as_bytes(), content);
    }
}

#[test]
fn every_cut_fails_unless_the_format_cannot_tell() {
    let content = lines(12);
    let (first, second) = content.split_at(100);
    for &codec in CODECS {
        let file = pack_pieces(codec, [first, second]);
        let blocks_stand_alone = codec == Codec::Zstd || IN_HADOOP_BLOCKS.contains(&codec);
        let unnoticed: Vec<_> = (1..file.len()).filter(|&cut| unpack(codec, &file[..cut]).is_ok()).collect();
        assert_eq!(unnoticed, Vec::from_iter(blocks_stand_alone.then(|| pack(codec, first).len())), "{codec}");

        let joined = [pack(codec, first), pack(codec, second)].concat();
        let unnoticed: Vec<_> = (1..joined.len()).filter(|&cut| unpack(codec, &joined[..cut]).is_ok()).collect();
        assert_eq!(unnoticed, [pack(codec, first).len()], "{codec}");

        let error = unpack(codec, &file[..file.len() - 9]).unwrap_err();
        assert_eq!(error.to_string(), format!("its {codec} data is cut short"));
        for tail in [&b"trailing text\n"[..], &[0; 512]] {
            assert!(unpack(codec, &[&file, tail].concat()).is_err(), "{codec}");
        }
    }
}

#[test]
fn the_standard_frames_of_snappy_and_lz4_are_read() {
    let content = lines(20);
    for (codec, file) in standard_frames(&content) {
        assert_eq!(unpack(codec, &file.repeat(2)).unwrap(), content.repeat(2));
        // Ten bytes are a whole snappy stream.
        let mut cuts = (1..file.len()).filter(|&cut| (codec, cut) != (Codec::Snappy, 10));
        assert_eq!(cuts.find(|&cut| unpack(codec, &file[..cut]).is_ok()), None, "{codec}");
    }
}

#[test]
fn a_block_of_hadoop_may_have_several_chunks() {
    let content = lines(50);
    for codec in IN_HADOOP_BLOCKS {
        let chunks: Vec<_> = content.chunks(400).flat_map(|chunk| pack(codec, chunk).split_off(4)).collect();
        let file = [&length(&content)[..], &chunks, &[0; 4]].concat();
        assert_eq!(unpack(codec, &file).unwrap(), content);
        assert!(unpack(codec, &file[..pack(codec, &content[..400]).len()]).is_err());
    }
}

#[test]
fn chunks_of_noise_fit_the_buffers_of_hadoop() {
    let mut noise = vec![0; 500_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    for codec in IN_HADOOP_BLOCKS {
        let file = pack(codec, &noise);
        let field = |at: usize| u32::from_be_bytes(file[at..at + 4].try_into().unwrap());
        assert!(field(0) <= 218_422 && field(4) <= 256 << 10, "{codec}");
    }
    assert!(unpack(Codec::Lzo, &pack(Codec::Lzo, &noise)).unwrap() == noise);
}

#[test]
fn lzop_is_read_with_any_header_and_checksums() {
    let content = lines(30);
    let sums: [fn(&[u8]) -> u32; 2] = [adler2::adler32_slice, crc32fast::hash];
    for (is_old, choice) in [false, true].into_iter().flat_map(|is_old| (0..128).map(move |choice| (is_old, choice))) {
        let bits = [0x1, 0x100, 0x2, 0x200, 0x40, 0x800, 0x1000_u32];
        let flags: u32 = bits.iter().enumerate().map(|(at, bit)| bit * (choice >> at & 1)).sum();
        let has = |flag: u32| flags & flag != 0;
        let summed = |bytes: &[u8]| [bytes, &sums[usize::from(has(0x1000))](bytes).to_be_bytes()].concat();

        let mut header = if is_old { vec![9, 0, 0x10, 0, 1] } else { vec![0x10, 0x40, 0x20, 0xA0, 9, 0x40, 3, 9] };
        header.extend(flags.to_be_bytes());
        header.extend(if has(0x800) { &[0, 0, 0, 1][..] } else { &[] });
        header.extend(vec![0; if is_old { 8 } else { 12 }]);
        header.extend(b"\x05a.txt");
        let mut file = [&b"\x89LZO\0\r\n\x1A\n"[..], &summed(&header)].concat();
        file.extend(if has(0x40) { summed(b"\0\0\0\x02hi") } else { Vec::new() });

        let before = |at: usize| if has(0x800) && at > 0 { content[at - 1] } else { 0 };
        let filtered: Vec<_> = content.iter().enumerate().map(|(at, byte)| byte.wrapping_sub(before(at))).collect();
        let packed = lzokay::compress::compress(&filtered).unwrap();
        file.extend([length(&content), length(&packed)].concat());
        for (at, bytes) in [&content, &content, &packed, &packed].into_iter().enumerate() {
            file.extend(if has(bits[at]) { sums[at % 2](bytes).to_be_bytes().to_vec() } else { Vec::new() });
        }
        file.extend([&packed[..], &[0; 4]].concat());
        assert_eq!(unpack(Codec::Lzo, &file).unwrap(), content, "flags {flags:#x}");
    }
}

#[test]
fn matches_and_runs_of_any_length_and_distance_read_back() {
    let (mut random, mut content) = (fastrand::Rng::with_seed(3), vec![0]);
    while content.len() < 400_000 {
        let mut size = |bits| {
            let most = 1 << random.usize(..=bits);
            random.usize(1..=most)
        };
        let (fresh, distance, length) = (size(10) - 1, size(16).min(content.len()), size(11));
        content.extend(std::iter::repeat_with(|| random.u8(..)).take(fresh));
        (0..length).for_each(|_| content.push(content[content.len() - distance]));
    }
    for content in [content, b"abc".repeat(3000), vec![7; 300_000]] {
        for codec in [Codec::Bzip2, Codec::Lzo, Codec::LzoDeflate] {
            assert!(unpack(codec, &pack(codec, &content)).unwrap() == content, "{codec}");
        }
    }
}

#[test]
fn a_randomized_bzip2_block_is_read() {
    // Randomizing changes none of a block's first 600 bytes, so setting the flag is enough.
    let mut file = pack(Codec::Bzip2, &lines(5));
    file[14] |= 0x80;
    assert_eq!(unpack(Codec::Bzip2, &file).unwrap(), lines(5));
}

#[test]
fn a_bzip2_block_may_spell_a_mark() {
    // A block lists the bytes that it uses, with 16 bits for each group of 16 values.
    for mark in [0x3141_5926_5359_u64, 0x1772_4538_5090] {
        let content: Vec<_> = (0..48).filter(|at| mark >> (47 - at) & 1 == 1).map(|at| b' ' + at as u8).collect();
        assert_eq!(unpack(Codec::Bzip2, &pack(Codec::Bzip2, &content).repeat(2)).unwrap(), content.repeat(2));
    }
}

#[test]
fn a_wrong_or_missing_suffix_is_explained() {
    let content = lines(2000);
    let files = CODECS.iter().map(|&codec| (codec, pack(codec, &content))).chain(standard_frames(&content));
    for (codec, file) in files {
        let error = unpack(Codec::None, &file).unwrap_err();
        assert_eq!(error.to_string(), format!("it is compressed with {codec}, but its name does not say so"));
        assert!(error.hints()[0].ends_with(codec.suffix()));
        let error = unpack(codec, &content).unwrap_err();
        assert!(error.to_string().ends_with(&format!("but it is not compressed with {codec}")), "{error}");
        let error = unpack(Codec::Gzip, &pack(Codec::Gzip, &file)).unwrap_err();
        assert_eq!(error.to_string(), format!("it is compressed twice, first with {codec}"));
    }
    let error = unpack(Codec::Gzip, &pack(Codec::Zstd, &content)).unwrap_err();
    assert_eq!(error.to_string(), "its name ends with .gz, but it is compressed with zstd");
}

#[test]
fn text_that_begins_like_a_codec_is_text() {
    for start in ["x\x01", "x^", "BZh9", "\x01\x01\x01\x01\x01", "\0\0\0\0", "80"] {
        for content in [start.as_bytes().to_vec(), [start.as_bytes(), &lines(500)].concat()] {
            assert_eq!(unpack(Codec::None, &content).unwrap(), content);
        }
    }
}

#[test]
fn a_failing_disk_is_not_called_damage() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk failed"))
        }
    }
    for &codec in CODECS {
        let file = pack(codec, &lines(100));
        let read = decompress(codec.suffix(), file[..200].chain(Failing));
        let error = read.and_then(|content| io::read_to_string(content).map_err(Error::from)).unwrap_err();
        assert_eq!((error.kind(), error.to_string().as_str()), (Kind::External, "the disk failed"), "{codec}");
    }
}

#[test]
fn codecs_are_known_by_their_classes() {
    let suffix = |name: &str| name.parse::<Codec>().unwrap().suffix();
    let hadoop = ["Default", "Deflate", "Gzip", "BZip2", "ZStandard", "Snappy", "Lz4"];
    let suffixes = hadoop.map(|class| suffix(&format!("org.apache.hadoop.io.compress.{class}Codec")));
    assert_eq!(suffixes, [".deflate", ".deflate", ".gz", ".bz2", ".zst", ".snappy", ".lz4"]);
    let lzo = ["com.hadoop.compression.lzo.LzopCodec", "com.hadoop.compression.lzo.LzoCodec", "LZO"];
    assert_eq!(lzo.map(suffix), [".lzo", ".lzo_deflate", ".lzo"]);
}
