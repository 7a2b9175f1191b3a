//! Reading the arguments of a function and building its results, in typed loops.
//!
//! A row's closure gives `None` for NULL, so `?` on an argument passes its NULL on.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryArray, BooleanArray, NullBufferBuilder, StringArray, UInt32Array,
    make_array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::take;
use arrow::datatypes::{ArrowNativeType, DataType};
use skep_error::{Error, Result};
use skep_types::size_of_values;

use super::Run;

/// Arrow counts the bytes of a string array in 32 bits.
const MOST_BYTES: usize = i32::MAX as usize;

/// The arguments of one call for some rows. A constant is an array of one value.
pub(crate) struct Batch<'a> {
    args: Vec<ArrayRef>,
    pub rows: usize,
    result: &'a DataType,
    failure: OnceCell<Error>,
    most_bytes: Cell<usize>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(args: Vec<ArrayRef>, rows: usize, result: &'a DataType) -> Self {
        Self { args, rows, result, failure: OnceCell::new(), most_bytes: Cell::new(MOST_BYTES) }
    }

    /// Leaves the results less room. The arguments must fit in twice that, since many functions copy them all.
    pub(crate) fn limit_to(&self, bytes: usize) -> Result<()> {
        self.most_bytes.set(bytes);
        self.require_room(self.args.iter().map(size_of_values).sum::<usize>() / 2)
    }

    fn require_room(&self, bytes: usize) -> Result<()> {
        if bytes > self.most_bytes.get() { Err(self.too_long()) } else { Ok(()) }
    }

    #[cold]
    fn too_long(&self) -> Error {
        match self.most_bytes.get() {
            MOST_BYTES => Error::invalid("the strings of one batch of rows would take more than 2 GB"),
            most => Error::refused(format!("one batch of values would take more than a client's {} MB", most >> 20)),
        }
    }

    pub(super) fn run(self, run: &dyn Run) -> Result<ArrayRef> {
        let values = run(&self);
        self.failure.into_inner().map_or(values, Err)
    }

    pub(crate) fn result(&self) -> &'a DataType {
        self.result
    }

    pub(crate) fn arity(&self) -> usize {
        self.args.len()
    }

    /// Lets a row fail the whole call. The first error is the one reported.
    pub(crate) fn check<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure.set(error)).ok()
    }

    /// An argument as it came. Find a row in it with [`Batch::places`].
    pub(crate) fn raw(&self, index: usize) -> &ArrayRef {
        &self.args[index]
    }

    pub(crate) fn places(&self, index: usize) -> Places {
        Places::of(self.raw(index))
    }

    /// An argument with a value for each row, even if it is constant.
    pub(crate) fn array(&self, index: usize) -> Result<ArrayRef> {
        match self.raw(index) {
            array if array.len() == self.rows => Ok(Arc::clone(array)),
            constant => {
                self.require_room(size_of_values(constant).saturating_mul(self.rows))?;
                take(constant, &UInt32Array::from_value(0, self.rows), None).map_err(Error::internal)
            }
        }
    }

    pub(crate) fn arrays(&self) -> Result<Vec<ArrayRef>> {
        let constants = self.args.iter().filter(|array| array.len() != self.rows);
        self.require_room(constants.map(size_of_values).sum::<usize>().saturating_mul(self.rows))?;
        (0..self.arity()).map(|index| self.array(index)).collect()
    }

    pub(crate) fn text(&self, index: usize) -> Texts<'_> {
        Texts { places: self.places(index), array: self.raw(index).as_string() }
    }

    pub(crate) fn bytes(&self, index: usize) -> Bytes<'_> {
        Bytes { places: self.places(index), array: self.raw(index).as_binary() }
    }

    /// A number, a date or a timestamp, as the native type `N` that holds it.
    pub(crate) fn number<N: ArrowNativeType>(&self, index: usize) -> Numbers<N> {
        let data = self.raw(index).to_data();
        let values = ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len());
        Numbers { places: self.places(index), values }
    }

    pub(crate) fn booleans(&self, value: impl FnMut(usize) -> Option<bool>) -> Result<ArrayRef> {
        Ok(Arc::new((0..self.rows).map(value).collect::<BooleanArray>()))
    }

    /// Results of the native type that holds the result type.
    pub(crate) fn numbers<N: ArrowNativeType>(&self, mut value: impl FnMut(usize) -> Option<N>) -> Result<ArrayRef> {
        let mut nulls = NullBufferBuilder::new(self.rows);
        let values = (0..self.rows).map(|row| {
            let value = value(row);
            nulls.append(value.is_some());
            value.unwrap_or_default()
        });
        let data = ArrayData::builder(self.result.clone()).len(self.rows).add_buffer(values.collect::<Vec<_>>().into());
        data.nulls(nulls.finish()).build().map(make_array).map_err(Error::internal)
    }

    /// Results of any integer type, wrapped to its width.
    pub(crate) fn integers(&self, mut value: impl FnMut(usize) -> Option<i64>) -> Result<ArrayRef> {
        match self.result {
            DataType::Int8 => self.numbers(|row| Some(value(row)? as i8)),
            DataType::Int16 => self.numbers(|row| Some(value(row)? as i16)),
            DataType::Int32 => self.numbers(|row| Some(value(row)? as i32)),
            _ => self.numbers(value),
        }
    }

    /// Results of type float or double.
    pub(crate) fn floats(&self, mut value: impl FnMut(usize) -> Option<f64>) -> Result<ArrayRef> {
        match self.result {
            DataType::Float32 => self.numbers(|row| Some(value(row)? as f32)),
            _ => self.numbers(value),
        }
    }

    /// Results of type string or binary. `write` appends a row's value to what earlier rows wrote.
    pub(crate) fn written(&self, mut write: impl FnMut(usize, &mut Vec<u8>) -> Option<()>) -> Result<ArrayRef> {
        let (mut bytes, mut nulls) = (Vec::new(), NullBufferBuilder::new(self.rows));
        let mut offsets = Vec::with_capacity(self.rows + 1);
        offsets.push(0);
        for row in 0..self.rows {
            let start = bytes.len();
            let valid = write(row, &mut bytes).is_some();
            if !valid {
                bytes.truncate(start);
            }
            nulls.append(valid);
            self.require_room(bytes.len())?;
            offsets.push(bytes.len() as i32);
        }
        let array = BinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls.finish());
        Ok(match self.result {
            DataType::Binary => Arc::new(array),
            _ => Arc::new(StringArray::try_from_binary(array).map_err(Error::internal)?),
        })
    }

    /// String results that are parts of other strings.
    pub(crate) fn slices<'t>(&self, mut value: impl FnMut(usize) -> Option<&'t str>) -> Result<ArrayRef> {
        self.written(|row, out| value(row).map(|text| out.extend_from_slice(text.as_bytes())))
    }

    /// Fails the call unless `out` can take so many more bytes. For values far longer than their arguments.
    pub(crate) fn make_room(&self, out: &[u8], more: usize) -> Option<()> {
        self.check(self.require_room(out.len().saturating_add(more)))
    }
}

/// Where each row's value is in an argument.
pub(crate) struct Places {
    /// Zero for a constant, so that every row reads its one value without a branch.
    mask: usize,
    nulls: Option<NullBuffer>,
}

impl Places {
    pub(super) fn of(array: &dyn Array) -> Self {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        Self { mask: if array.len() == 1 { 0 } else { usize::MAX }, nulls }
    }

    /// `None` if the value is NULL.
    #[inline]
    pub(crate) fn at(&self, row: usize) -> Option<usize> {
        let place = row & self.mask;
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(place)).then_some(place)
    }
}

pub(crate) struct Texts<'a> {
    places: Places,
    array: &'a StringArray,
}

impl<'a> Texts<'a> {
    #[inline]
    pub(crate) fn at(&self, row: usize) -> Option<&'a str> {
        Some(self.array.value(self.places.at(row)?))
    }
}

pub(crate) struct Bytes<'a> {
    places: Places,
    array: &'a BinaryArray,
}

impl<'a> Bytes<'a> {
    #[inline]
    pub(crate) fn at(&self, row: usize) -> Option<&'a [u8]> {
        Some(self.array.value(self.places.at(row)?))
    }
}

pub(crate) struct Numbers<N: ArrowNativeType> {
    places: Places,
    values: ScalarBuffer<N>,
}

impl<N: ArrowNativeType> Numbers<N> {
    #[inline]
    pub(crate) fn at(&self, row: usize) -> Option<N> {
        Some(self.values[self.places.at(row)?])
    }
}
