//! Just enough of Thrift's compact protocol to check a footer and to read the header of a page.

use crate::varint;

const MAX_DEPTH: u8 = 32;

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
pub(super) const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
pub(super) const STRUCT: u8 = 12;

/// What is left to read. Every method gives `None` if the bytes are cut short or make no sense.
pub(super) struct Compact<'a>(pub(super) &'a [u8]);

impl Compact<'_> {
    pub(super) fn varint(&mut self) -> Option<u64> {
        varint::take(&mut self.0)
    }

    pub(super) fn pass(&mut self, bytes: u64) -> Option<()> {
        self.0.split_off(..usize::try_from(bytes).ok()?).map(drop)
    }

    fn zigzag(&mut self) -> Option<i64> {
        self.varint().map(varint::unzigzag)
    }

    /// Has `read` take each field of a struct, given its id and its kind.
    pub(super) fn fields(&mut self, mut read: impl FnMut(&mut Self, i64, u8) -> Option<()>) -> Option<()> {
        let mut id = 0_i64;
        while let header @ 1.. = *self.0.split_off_first()? {
            id = if header >> 4 == 0 { self.zigzag()? } else { id.checked_add((header >> 4).into())? };
            read(self, id, header & 0x0F)?;
        }
        Some(())
    }

    /// The integers and booleans of a struct, by id. `inner` takes its structs.
    pub(super) fn numbers(&mut self, mut inner: impl FnMut(&mut Self, i64) -> Option<()>) -> Option<Numbers> {
        let mut numbers = Numbers::default();
        self.fields(|this, id, kind| {
            let number = match kind {
                TRUE | FALSE => (kind == TRUE).into(),
                I16..=I64 => this.zigzag()?,
                STRUCT => return inner(this, id),
                _ => return this.skip(kind),
            };
            numbers.get_mut(id as usize).into_iter().for_each(|slot| *slot = Some(number));
            Some(())
        })?;
        Some(numbers)
    }

    /// The length of a list, and the kind of its items.
    pub(super) fn list(&mut self) -> Option<(u64, u8)> {
        let header = *self.0.split_off_first()?;
        Some((if header >> 4 == 0x0F { self.varint()? } else { (header >> 4).into() }, header & 0x0F))
    }

    /// Passes over the value of a field.
    pub(super) fn skip(&mut self, kind: u8) -> Option<()> {
        self.skip_field(kind, MAX_DEPTH)
    }

    fn skip_field(&mut self, kind: u8, depth: u8) -> Option<()> {
        if matches!(kind, TRUE | FALSE) { Some(()) } else { self.skip_item(kind, depth.checked_sub(1)?) }
    }

    fn skip_item(&mut self, kind: u8, depth: u8) -> Option<()> {
        match kind {
            TRUE | FALSE | BYTE => self.pass(1),
            I16..=I64 => self.varint().map(drop),
            DOUBLE => self.pass(8),
            BINARY => self.varint().and_then(|length| self.pass(length)),
            LIST | SET => {
                let (length, item) = self.list()?;
                (0..length).try_for_each(|_| self.skip_item(item, depth.checked_sub(1)?))
            }
            MAP => {
                let length = self.varint()?;
                let kinds = if length == 0 { 0 } else { *self.0.split_off_first()? };
                let mut entries = (0..length).flat_map(|_| [kinds >> 4, kinds & 0x0F]);
                entries.try_for_each(|kind| self.skip_item(kind, depth.checked_sub(1)?))
            }
            STRUCT => self.fields(|this, _, kind| this.skip_field(kind, depth)),
            _ => None,
        }
    }
}

pub(super) type Numbers = [Option<i64>; 8];
