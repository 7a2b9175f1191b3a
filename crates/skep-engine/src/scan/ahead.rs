//! Opening small remote files many at a time, since waiting for each would take longer than reading it.

use std::mem;
use std::sync::Mutex;

use skep_error::Result;
use skep_warehouse::{FileReader, Location, Storage, side_by_side};

/// How many files are opened together.
const AT_ONCE: usize = 32;
const SMALL_BYTES: u64 = 4 << 20;

/// A scan's files, in the order in which they are read. Those that are not worth opening early are `None`.
pub(super) struct OpenAhead(Vec<Option<(Location, Mutex<Slot>)>>);

enum Slot {
    Untouched,
    Open(Box<dyn FileReader>),
    Taken,
}

impl OpenAhead {
    pub(super) fn new<'a>(files: impl Iterator<Item = (&'a Location, u64)>) -> Self {
        let is_worth_it = |&(location, bytes): &(&Location, u64)| location.is_shared() && bytes <= SMALL_BYTES;
        Self(files.map(|it| is_worth_it(&it).then(|| (it.0.clone(), Mutex::new(Slot::Untouched)))).collect())
    }

    /// The file at `index`, if it could be opened with its neighbours. Opening it alone will tell why not.
    pub(super) fn take(&self, storage: &dyn Storage, index: usize) -> Option<Box<dyn FileReader>> {
        let (_, own) = self.0[index].as_ref()?;
        if matches!(*own.lock().ok()?, Slot::Untouched) {
            let next: Vec<_> = self.0[index..].iter().take(AT_ONCE).flatten().collect();
            let _: Result<_> = side_by_side(&next, |(location, slot)| {
                if let Ok(mut slot) = slot.try_lock()
                    && matches!(*slot, Slot::Untouched)
                {
                    *slot = Slot::Open(storage.open(location)?);
                }
                Ok(())
            });
        }
        match mem::replace(&mut *own.lock().ok()?, Slot::Taken) {
            Slot::Open(reader) => Some(reader),
            Slot::Untouched | Slot::Taken => None,
        }
    }
}
