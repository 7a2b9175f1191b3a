//! Where the members of each row's object are.
//!
//! A query mostly takes many paths out of one column, each by a call of its own. The calls get the same array one after
//! another, so a thread keeps the outline of its last, and only the first call parses whole rows.

use std::cell::RefCell;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use arrow::array::{Array, ArrayRef, AsArray};

use super::text::each_member;

/// This bounds what a thread keeps to 16 MB.
const MOST_MEMBERS: usize = 1 << 20;

thread_local! {
    static LAST: RefCell<Option<Rc<Outline>>> = const { RefCell::new(None) };
}

pub(super) struct Outline {
    /// Keeps the array's address from being used again, but does not keep its values.
    column: Weak<dyn Array>,
    /// Each row's part of `members`.
    rows: Vec<Option<Range<usize>>>,
    members: Vec<Member>,
}

/// Places in the text of a row.
struct Member {
    name: Range<u32>,
    value: Range<u32>,
}

pub(super) struct Object<'a> {
    json: &'a str,
    members: &'a [Member],
}

impl Outline {
    pub(super) fn of(column: &ArrayRef) -> Rc<Self> {
        LAST.with_borrow_mut(|last| {
            last.take_if(|last| !ptr::addr_eq(last.column.as_ptr(), Arc::as_ptr(column)));
            Rc::clone(last.get_or_insert_with(|| Rc::new(Self::new(column))))
        })
    }

    fn new(column: &ArrayRef) -> Self {
        let mut members = Vec::new();
        let rows = column.as_string::<i32>().iter().map(|json| add_members(json?, &mut members)).collect();
        Self { column: Arc::downgrade(column), rows, members }
    }

    /// `json` is the text of that row. `None` if it has to be parsed again: it is no object by JSON's strict rules, has
    /// an escape in a name, or found no room.
    pub(super) fn object<'a>(&'a self, row: usize, json: &'a str) -> Option<Object<'a>> {
        Some(Object { json, members: &self.members[self.rows[row].clone()?] })
    }
}

impl<'a> Object<'a> {
    /// Of a name that repeats, the last value counts.
    pub(super) fn member(&self, name: &str) -> Option<&'a str> {
        let text = |place: &Range<u32>| &self.json[place.start as usize..place.end as usize];
        self.members.iter().rfind(|member| text(&member.name) == name).map(|member| text(&member.value))
    }
}

fn add_members(json: &str, members: &mut Vec<Member>) -> Option<Range<usize>> {
    let (start, mut is_whole) = (members.len(), true);
    let parsed = each_member(json, |name, value| match place(name, json).zip(place(value, json)) {
        Some((name, value)) if members.len() < MOST_MEMBERS => members.push(Member { name, value }),
        _ => is_whole = false,
    });
    if parsed.is_none() || !is_whole {
        members.truncate(start);
        return None;
    }
    Some(start..members.len())
}

/// `None` unless `part` is a slice of `whole`. An Arrow string is shorter than 2 GB.
fn place(part: &str, whole: &str) -> Option<Range<u32>> {
    let start = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    (start + part.len() <= whole.len()).then(|| start as u32..(start + part.len()) as u32)
}
