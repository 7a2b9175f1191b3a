//! How many temporary views, macros and functions a client may keep, since each holds memory until its session ends.

use std::sync::{Arc, Weak};

use skep_error::{Error, Result};

use super::MAX_STATEMENT_BYTES;
use crate::Session;
use crate::functions::Definition;

const MOST_DEFINITIONS: usize = 1000;

/// Views and macros, with the bytes of their statements. A dropped macro counts for as long as another still calls it.
pub(crate) type Definitions = Vec<(Weak<dyn Send + Sync>, usize)>;

impl Session {
    /// Counts the view or the macro that the running statement defines, if there is room for it.
    pub(crate) fn admit_definition<T: Send + Sync + 'static>(&mut self, definition: Arc<T>) -> Result<Arc<T>> {
        if self.confinement.is_some() {
            self.definitions.retain(|(definition, _)| definition.strong_count() > 0);
            self.require_room_to_define()?;
            self.definitions.push((Arc::<T>::downgrade(&definition), self.running.text.len()));
        }
        Ok(definition)
    }

    pub(crate) fn require_room_to_define(&self) -> Result<()> {
        let held = self.definitions.iter().filter(|(it, _)| it.strong_count() > 0).map(|(_, bytes)| *bytes);
        let classes = self.functions.iter().filter_map(|(name, definition)| match definition {
            Definition::Class(class) => Some(name.len() + class.len()),
            Definition::Macro(_) => None,
        });
        let mut sizes = held.chain(classes).chain([self.running.text.len()]);
        if self.confinement.is_none()
            || (sizes.clone().sum::<usize>() <= MAX_STATEMENT_BYTES && sizes.nth(MOST_DEFINITIONS).is_none())
        {
            return Ok(());
        }
        let megabytes = MAX_STATEMENT_BYTES >> 20;
        Err(Error::refused(format!(
            "a client's session keeps at most {MOST_DEFINITIONS} temporary views, macros and functions, \
             with {megabytes} MB of SQL in all"
        ))
        .hint("drop some first, or connect again"))
    }
}
