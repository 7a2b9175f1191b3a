//! ORC files put together by hand, to hold what only other writers make.

use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind as Role;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{
    ColumnEncoding, ColumnStatistics, CompressionKind, Footer, Metadata, PostScript, Stream, StripeFooter,
    StripeInformation, StripeStatistics, Type,
};
use prost::Message;
use skep_error::Result;
use skep_formats::StoredAs;
use skep_types::{Column, HiveType};

use crate::files::{format, read, rows, whole};

/// A file of one stripe. Integers are in the first run-length encoding unless a column says otherwise.
#[derive(Clone, Default)]
pub(super) struct Sketch {
    pub(super) postscript: PostScript,
    pub(super) footer: Footer,
    pub(super) stripe: StripeFooter,
    pub(super) statistics: Vec<ColumnStatistics>,
    streams: Vec<Vec<u8>>,
}

impl Sketch {
    pub(super) fn new(rows: u64) -> Self {
        let mut sketch = Self::default();
        sketch.postscript.magic = Some("ORC".into());
        sketch.footer.number_of_rows = Some(rows);
        sketch.footer.types.push(Type { kind: Some(Kind::Struct.into()), ..Type::default() });
        sketch.stripe.columns.push(ColumnEncoding::default());
        sketch
    }

    pub(super) fn column(self, name: &str, kind: Kind, streams: &[(Role, &[u8])]) -> Self {
        self.part_of(0, name, kind, streams)
    }

    pub(super) fn part_of(mut self, parent: usize, name: &str, kind: Kind, streams: &[(Role, &[u8])]) -> Self {
        let id = self.footer.types.len() as u32;
        let parent = &mut self.footer.types[parent];
        parent.subtypes.push(id);
        parent.field_names.extend((parent.kind() == Kind::Struct).then(|| name.to_owned()));
        self.footer.types.push(Type { kind: Some(kind.into()), ..Type::default() });
        self.stripe.columns.push(ColumnEncoding::default());
        for (role, bytes) in streams {
            self.stripe.streams.push(Stream { kind: Some((*role).into()), column: Some(id), length: None });
            self.streams.push(bytes.to_vec());
        }
        self
    }

    /// Of the last column.
    pub(super) fn encoded(mut self, kind: Encoding, dictionary_size: Option<u32>) -> Self {
        let encoding = ColumnEncoding { kind: Some(kind.into()), dictionary_size, bloom_encoding: None };
        *self.stripe.columns.last_mut().unwrap() = encoding;
        self
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        let Self { mut postscript, mut footer, mut stripe, statistics, streams } = self.clone();
        let (mut file, codec) = (b"ORC".to_vec(), postscript.compression());
        let mut put = |bytes: &[u8]| {
            let packed = pack(codec, bytes);
            file.extend(&packed);
            Some(packed.len() as u64)
        };
        stripe.streams.iter_mut().zip(&streams).for_each(|(stream, bytes)| stream.length = put(bytes));
        footer.stripes.push(StripeInformation {
            offset: Some(3),
            data_length: Some(stripe.streams.iter().map(Stream::length).sum()),
            footer_length: put(&stripe.encode_to_vec()),
            number_of_rows: footer.number_of_rows,
            ..StripeInformation::default()
        });
        let metadata = Metadata { stripe_stats: vec![StripeStatistics { col_stats: statistics }] };
        postscript.metadata_length = put(&metadata.encode_to_vec());
        postscript.footer_length = put(&footer.encode_to_vec());
        [file, postscript.encode_to_vec(), vec![postscript.encoded_len() as u8]].concat()
    }

    pub(super) fn read(&self, columns: &[(&str, HiveType)]) -> Result<Vec<String>> {
        read_named(&self.bytes(), columns)
    }
}

pub(super) fn read_named(bytes: &[u8], columns: &[(&str, HiveType)]) -> Result<Vec<String>> {
    let columns: Vec<_> = columns.iter().map(|(name, hive_type)| Column::new(*name, hive_type.clone())).collect();
    Ok(rows(&read(&format(StoredAs::Orc, &[]), whole("f", bytes), &columns)?))
}

/// LZO chunks of five bytes, so that values lie across them, and each is one run of literals and the end mark.
fn pack(codec: CompressionKind, bytes: &[u8]) -> Vec<u8> {
    if codec != CompressionKind::Lzo {
        return bytes.to_vec();
    }
    let chunk = |plain: &[u8]| {
        let length = plain.len() as u8;
        [&[(length + 4) << 1, 0, 0, length + 17], plain, &[0x11, 0, 0]].concat()
    };
    bytes.chunks(5).flat_map(chunk).collect()
}

pub(super) fn varints(values: &[i128]) -> Vec<u8> {
    values.iter().flat_map(|value| varint((value << 1 ^ value >> 127) as u128)).collect()
}

/// One run of literals.
pub(super) fn signed(values: &[i64]) -> Vec<u8> {
    unsigned(&values.iter().map(|value| value << 1 ^ value >> 63).collect::<Vec<_>>())
}

pub(super) fn unsigned(values: &[i64]) -> Vec<u8> {
    let header = (values.len() as u8).wrapping_neg();
    [header].into_iter().chain(values.iter().flat_map(|&value| varint((value as u64).into()))).collect()
}

fn varint(mut value: u128) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}
