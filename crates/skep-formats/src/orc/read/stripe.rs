//! Finding the streams of a column in a stripe.

use std::collections::HashMap;
use std::ops::Range;

use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind as Role;
use orc_rust::proto::{StripeFooter, StripeInformation};
use skep_error::Result;

use super::damaged;
use super::integers::{run_v1, run_v2};
use super::runs::{Bits, Runs};
use super::stream::Stream;
use super::tail::{Tail, footer_of};
use crate::clock::Times;

/// Columns are known by their `id`, which is their position among the file's types.
pub(super) struct Stripe<'a> {
    pub(super) tail: &'a Tail,
    pub(super) times: Times,
    footer: StripeFooter,
    places: HashMap<(u32, i32), Range<u64>>,
}

impl<'a> Stripe<'a> {
    pub(super) fn open(tail: &'a Tail, stripe: &StripeInformation, times: Times) -> Result<Self> {
        let footer: StripeFooter = tail.chunks.message(footer_of(stripe))?;
        let (mut places, mut start) = (HashMap::new(), stripe.offset());
        for stream in &footer.streams {
            let end = start.saturating_add(stream.length());
            places.insert((stream.column(), stream.kind.unwrap_or_default()), start..end);
            start = end;
        }
        if start != footer_of(stripe).start {
            return Err(damaged("the streams of a stripe do not fill it"));
        }
        Ok(Self { tail, times, footer, places })
    }

    /// The zone that the writer's clock was in. Writers before Hive 1.2 do not say.
    pub(super) fn zone_name(&self) -> &str {
        self.footer.writer_timezone()
    }

    /// Writers may leave out a stream that is empty.
    pub(super) fn stream(&self, id: u32, role: Role) -> Stream {
        Stream::new(&self.tail.chunks, self.place(id, role))
    }

    /// Which values are not NULL, unless none is.
    pub(super) fn presence(&self, id: u32) -> Option<Bits> {
        (!self.place(id, Role::Present).is_empty()).then(|| Bits::new(self.stream(id, Role::Present)))
    }

    pub(super) fn signed(&self, id: u32, role: Role) -> Result<Runs<i64>> {
        self.integers::<true>(id, role)
    }

    pub(super) fn unsigned(&self, id: u32, role: Role) -> Result<Runs<i64>> {
        self.integers::<false>(id, role)
    }

    /// `None` unless the column's values are positions in a dictionary.
    pub(super) fn dictionary_size(&self, id: u32) -> Result<Option<usize>> {
        let has_dictionary = matches!(self.encoding(id)?, Encoding::Dictionary | Encoding::DictionaryV2);
        Ok(has_dictionary.then(|| self.footer.columns[id as usize].dictionary_size() as usize))
    }

    /// What the column's values take in the file.
    pub(super) fn stored_bytes(&self, id: u32) -> u64 {
        let place = self.place(id, Role::Data);
        place.end - place.start
    }

    fn integers<const SIGNED: bool>(&self, id: u32, role: Role) -> Result<Runs<i64>> {
        let read_run = match self.encoding(id)? {
            Encoding::Direct | Encoding::Dictionary => run_v1::<SIGNED>,
            Encoding::DirectV2 | Encoding::DictionaryV2 => run_v2::<SIGNED>,
        };
        Ok(Runs::new(self.stream(id, role), read_run))
    }

    fn encoding(&self, id: u32) -> Result<Encoding> {
        let known = self.footer.columns.get(id as usize).and_then(|it| it.kind.unwrap_or_default().try_into().ok());
        known.ok_or_else(|| damaged("a column has no known encoding"))
    }

    fn place(&self, id: u32, role: Role) -> Range<u64> {
        self.places.get(&(id, role.into())).cloned().unwrap_or_default()
    }
}
