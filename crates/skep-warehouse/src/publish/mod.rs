//! The publish protocol: how a write becomes visible all at once, whatever fails or is killed.
//!
//! 1. Take the table's **write lock** ([`Warehouse::write`](crate::Warehouse::write)).
//! 2. **Stage** new files in a hidden folder on the table's file system.
//! 3. Take the table's **gate**, which readers hold shared, and work out the change.
//! 4. **Commit** the change to the journal, with the cursors. From here on it only goes forward.
//! 5. Take the journal's steps, each of which can be repeated, and delete the entry.
//!
//! Whoever passes a gate and finds a journal entry for its table takes step 5 first. On a shared warehouse readers
//! hold no gate, and check afterwards that nothing was committed meanwhile.

mod change;
mod commit;
mod discards;
mod files;
mod layouts;
mod lending;
mod locks;
mod partitions;
mod private;
mod private_catalog;
mod reading;
mod recovery;
mod replay;
mod rider;
mod rights;
mod staging;
mod statistics;
mod trash;
mod trust;
mod views;
mod writer;

pub use change::Change;
pub use files::{Fill, NewFile};
pub use lending::Scratch;
pub use locks::Access;
pub use private::PrivateTables;
pub(crate) use private_catalog::WithPrivateTables;
pub use reading::ReadGuard;
pub use recovery::Remedy;
pub use rider::{Filling, Rider, Slice};
pub use staging::Staging;
pub use writer::Writer;
