//! Booleans, integers and floating-point numbers.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, PrimitiveArray};
use arrow::datatypes::{ArrowPrimitiveType, Int8Type};
use orc_rust::proto::stream::Kind as Role;
use skep_error::Result;

use super::column::{Rows, Values};
use super::damaged;
use super::runs::{Bits, Runs, byte_run};
use super::stream::Stream;
use super::stripe::Stripe;

/// An array of `rows`, from the values of those that are not NULL.
pub(super) fn primitives<T: ArrowPrimitiveType>(values: Vec<T::Native>, rows: &Rows) -> PrimitiveArray<T> {
    PrimitiveArray::new(rows.spread(values).into(), rows.nulls.clone())
}

pub(super) struct Booleans(Bits);

impl Booleans {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32) -> Self {
        Self(Bits::new(stripe.stream(id, Role::Data)))
    }
}

impl Values for Booleans {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        Ok(Arc::new(BooleanArray::new(rows.spread_bits(self.0.take(rows.values())?), rows.nulls.clone())))
    }

    fn is_spent(&mut self) -> Result<bool> {
        self.0.is_spent()
    }
}

pub(super) struct TinyInts(Runs<u8>);

impl TinyInts {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32) -> Self {
        Self(Runs::new(stripe.stream(id, Role::Data), byte_run))
    }
}

impl Values for TinyInts {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let values = self.0.take(rows.values())?.iter().map(|byte| byte.cast_signed());
        Ok(Arc::new(primitives::<Int8Type>(values.collect(), rows)))
    }

    fn is_spent(&mut self) -> Result<bool> {
        self.0.is_spent()
    }
}

pub(super) struct Integers<T>(Runs<i64>, PhantomData<fn() -> T>);

impl<T> Integers<T> {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32) -> Result<Self> {
        Ok(Self(stripe.signed(id, Role::Data)?, PhantomData))
    }
}

impl<T: ArrowPrimitiveType<Native: TryFrom<i64>>> Values for Integers<T> {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let mut all_fit = true;
        let values = self.0.take(rows.values())?.iter().map(|&value| {
            let narrow = T::Native::try_from(value);
            all_fit &= narrow.is_ok();
            narrow.unwrap_or_default()
        });
        let array = primitives::<T>(values.collect(), rows);
        if all_fit { Ok(Arc::new(array)) } else { Err(damaged("a value is too large for its type")) }
    }

    fn is_spent(&mut self) -> Result<bool> {
        self.0.is_spent()
    }
}

pub(super) struct Floats<T>(Stream, PhantomData<fn() -> T>);

impl<T> Floats<T> {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32) -> Self {
        Self(stripe.stream(id, Role::Data), PhantomData)
    }
}

impl<T: ArrowPrimitiveType<Native: LittleEndian>> Values for Floats<T> {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let bytes = self.0.take(rows.values() * size_of::<T::Native>())?;
        Ok(Arc::new(primitives::<T>(T::Native::all_in(bytes), rows)))
    }

    fn is_spent(&mut self) -> Result<bool> {
        self.0.is_spent()
    }
}

trait LittleEndian: Sized {
    fn all_in(bytes: &[u8]) -> Vec<Self>;
}

impl LittleEndian for f32 {
    fn all_in(bytes: &[u8]) -> Vec<Self> {
        bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes).collect()
    }
}

impl LittleEndian for f64 {
    fn all_in(bytes: &[u8]) -> Vec<Self> {
        bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes).collect()
    }
}
