//! Arrays, maps and structs, whose parts are columns of their own.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, StructArray, new_null_array};
use arrow::datatypes::{Field, FieldRef, Fields};
use orc_rust::proto::stream::Kind as Role;
use skep_error::{Error, Result};
use skep_types::HiveType;

use super::column::{ColumnReader, Rows, Values, offsets};
use super::damaged;
use super::runs::Runs;
use super::stripe::Stripe;
use crate::adapt::find_name;
use crate::nested;

/// Where no member of a struct is in the file, no stream bears out how many there are. A batch may have this many.
const MAX_HOLLOW_STRUCTS: usize = 1 << 22;

pub(super) struct Lists {
    lengths: Runs<i64>,
    items: ColumnReader,
    field: FieldRef,
}

impl Lists {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32, item: &HiveType) -> Result<Self> {
        Ok(Self {
            lengths: stripe.unsigned(id, Role::Length)?,
            items: part(stripe, id, 0, item)?,
            field: Arc::new(Field::new_list_field(item.to_arrow(), true)),
        })
    }
}

impl Values for Lists {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let offsets = offsets(self.lengths.take(rows.values())?, rows)?;
        let items = self.items.read(&Rows::all(offsets[rows.count] as usize))?;
        let lists = ListArray::try_new(Arc::clone(&self.field), offsets, items, rows.nulls.clone());
        Ok(Arc::new(lists.map_err(Error::internal)?))
    }

    fn is_spent(&mut self) -> Result<bool> {
        Ok(self.lengths.is_spent()? && self.items.is_spent()?)
    }
}

pub(super) struct Maps {
    lengths: Runs<i64>,
    keys: ColumnReader,
    values: ColumnReader,
    map_type: HiveType,
}

impl Maps {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32, key: &HiveType, value: &HiveType) -> Result<Self> {
        Ok(Self {
            lengths: stripe.unsigned(id, Role::Length)?,
            keys: part(stripe, id, 0, key)?,
            values: part(stripe, id, 1, value)?,
            map_type: HiveType::Map(key.clone().into(), value.clone().into()),
        })
    }
}

impl Values for Maps {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let offsets = offsets(self.lengths.take(rows.values())?, rows)?;
        let entries = Rows::all(offsets[rows.count] as usize);
        let (keys, values) = (self.keys.read(&entries)?, self.values.read(&entries)?);
        Ok(Arc::new(nested::map(&self.map_type, offsets, keys, values, rows.nulls.clone())?))
    }

    fn is_spent(&mut self) -> Result<bool> {
        Ok(self.lengths.is_spent()? && self.keys.is_spent()? && self.values.is_spent()?)
    }
}

pub(super) struct Structs {
    fields: Fields,
    /// `None` for a member that the file lacks.
    members: Vec<Option<ColumnReader>>,
}

impl Structs {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32, wanted: &[(String, HiveType)]) -> Result<Self> {
        let names = stripe.tail.footer.types[id as usize].field_names.iter().map(String::as_str);
        let members = wanted.iter().map(|(name, hive_type)| {
            find_name(names.clone(), name).map(|index| part(stripe, id, index, hive_type)).transpose()
        });
        let fields = wanted.iter().map(|(name, hive_type)| Field::new(name, hive_type.to_arrow(), true));
        Ok(Self { fields: fields.collect(), members: members.collect::<Result<_>>()? })
    }
}

impl Values for Structs {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        // The members that are there come first: they fail on a false count before NULLs are made for it.
        let stored = self.members.iter_mut().map(|member| member.as_mut().map(|member| member.read(rows)).transpose());
        let stored = stored.collect::<Result<Vec<_>>>()?;
        if rows.count > MAX_HOLLOW_STRUCTS && stored.iter().all(Option::is_none) {
            return Err(damaged("an array has more items than the file holds"));
        }
        let columns = (stored.into_iter().zip(&self.fields))
            .map(|(array, field)| array.unwrap_or_else(|| new_null_array(field.data_type(), rows.count)));
        let structs =
            StructArray::try_new_with_length(self.fields.clone(), columns.collect(), rows.nulls.clone(), rows.count);
        Ok(Arc::new(structs.map_err(Error::internal)?))
    }

    fn is_spent(&mut self) -> Result<bool> {
        self.members.iter_mut().flatten().try_fold(true, |all, member| Ok(all && member.is_spent()?))
    }
}

fn part(stripe: &Stripe<'_>, id: u32, index: usize, target: &HiveType) -> Result<ColumnReader> {
    ColumnReader::open(stripe, stripe.tail.footer.types[id as usize].subtypes[index], target)
}
