//! Strings and binary values, stored one after another or as positions in a dictionary.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, StringArray, new_null_array};
use arrow::buffer::Buffer;
use arrow::compute::take;
use arrow::datatypes::UInt32Type;
use orc_rust::proto::stream::Kind as Role;
use skep_error::{Error, Result};
use skep_types::HiveType;

use super::column::{Rows, Values, offsets};
use super::damaged;
use super::numbers::primitives;
use super::runs::Runs;
use super::stream::Stream;
use super::stripe::Stripe;
use crate::adapt::adapt;

/// `form` is `Binary`, `String`, or a `Char` for values whose padding is to go.
pub(super) fn open(stripe: &Stripe<'_>, id: u32, form: HiveType) -> Result<Box<dyn Values>> {
    let lengths = stripe.unsigned(id, Role::Length)?;
    let Some(size) = stripe.dictionary_size(id)? else {
        return Ok(Box::new(Direct { lengths, bytes: stripe.stream(id, Role::Data), form }));
    };
    let mut entries = Direct { lengths, bytes: stripe.stream(id, Role::DictionaryData), form };
    let dictionary = entries.read(&Rows::all(size))?;
    if !entries.is_spent()? {
        return Err(damaged("a dictionary is longer than it says"));
    }
    Ok(Box::new(Indexed { dictionary, positions: stripe.unsigned(id, Role::Data)? }))
}

struct Direct {
    lengths: Runs<i64>,
    bytes: Stream,
    form: HiveType,
}

impl Values for Direct {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let offsets = offsets(self.lengths.take(rows.values())?, rows)?;
        let bytes = Buffer::from_vec(self.bytes.take(offsets[rows.count] as usize)?.to_vec());
        let array = BinaryArray::try_new(offsets, bytes, rows.nulls.clone()).map_err(Error::internal)?;
        if self.form != HiveType::String {
            return adapt(&(Arc::new(array) as ArrayRef), &self.form);
        }
        let not_text = |_| Error::refused("a value is not valid UTF-8").hint("declare the column as BINARY");
        Ok(Arc::new(StringArray::try_from_binary(array).map_err(not_text)?))
    }

    fn is_spent(&mut self) -> Result<bool> {
        Ok(self.lengths.is_spent()? && self.bytes.is_spent()?)
    }
}

struct Indexed {
    dictionary: ArrayRef,
    positions: Runs<i64>,
}

impl Values for Indexed {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let positions = self.positions.take(rows.values())?;
        let Some(last) = positions.iter().map(|position| position.cast_unsigned()).max() else {
            return Ok(new_null_array(self.dictionary.data_type(), rows.count));
        };
        if last >= self.dictionary.len() as u64 {
            return Err(damaged("a value is not in its dictionary"));
        }
        let positions = primitives::<UInt32Type>(positions.iter().map(|&position| position as u32).collect(), rows);
        take(&self.dictionary, &positions, None).map_err(Error::invalid)
    }

    fn is_spent(&mut self) -> Result<bool> {
        self.positions.is_spent()
    }
}
