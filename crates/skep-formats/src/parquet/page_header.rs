//! The header of a page. The numbers here are those of Parquet's Thrift definition.

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page;

use super::thrift::{Compact, Numbers, STRUCT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Data,
    Index,
    Dictionary,
    DataV2,
}

pub(super) struct PageHeader {
    pub(super) kind: Kind,
    pub(super) bytes: usize,
    pub(super) stored_bytes: usize,
    pub(super) checksum: Option<u32>,
    /// The fields of the header that is particular to the kind.
    details: Numbers,
}

impl PageHeader {
    /// The header that `bytes` start with, and its length.
    pub(super) fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        let (mut input, mut details) = (Compact(bytes), Numbers::default());
        let fields = input.numbers(|input, id| match id {
            5..=8 => input.numbers(|input, _| input.skip(STRUCT)).map(|numbers| details = numbers),
            _ => input.skip(STRUCT),
        })?;
        let header = Self {
            kind: *[Kind::Data, Kind::Index, Kind::Dictionary, Kind::DataV2].get(count(fields[1])? as usize)?,
            bytes: count(fields[2])? as usize,
            stored_bytes: count(fields[3])? as usize,
            checksum: fields[4].map(|checksum| checksum as u32),
            details,
        };
        Some((header, bytes.len() - input.0.len()))
    }

    /// How many bytes come before those that are compressed. `None` if none are.
    pub(super) fn unpacked_prefix(&self) -> Option<usize> {
        match (self.kind, self.details) {
            (Kind::DataV2, [.., Some(0)]) => None,
            (Kind::DataV2, [.., definitions, repetitions, _]) => {
                Some(count(definitions)? as usize + count(repetitions)? as usize)
            }
            _ => Some(0),
        }
    }

    pub(super) fn page(&self, buf: Bytes) -> Option<Page> {
        let (number, coding) = (|id: usize| count(self.details[id]), |id: usize| encoding(self.details[id]?));
        let num_values = number(1).filter(|_| buf.len() == self.bytes)?;
        Some(match self.kind {
            Kind::Dictionary => Page::DictionaryPage { buf, num_values, encoding: coding(2)?, is_sorted: false },
            Kind::DataV2 => Page::DataPageV2 {
                buf,
                num_values,
                num_nulls: number(2)?,
                num_rows: number(3)?,
                encoding: coding(4)?,
                def_levels_byte_len: number(5)?,
                rep_levels_byte_len: number(6)?,
                is_compressed: false,
                statistics: None,
            },
            Kind::Data | Kind::Index => Page::DataPage {
                buf,
                num_values,
                encoding: coding(2)?,
                def_level_encoding: coding(3)?,
                rep_level_encoding: coding(4)?,
                statistics: None,
            },
        })
    }
}

fn count(number: Option<i64>) -> Option<u32> {
    i32::try_from(number?).ok()?.try_into().ok()
}

fn encoding(number: i64) -> Option<Encoding> {
    Encoding::VARIANTS.iter().copied().find(|encoding| *encoding as i64 == number)
}
