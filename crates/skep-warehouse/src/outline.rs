//! What a listing shows of a table or a view.

use skep_types::Column;

use crate::{Table, View};

/// One whose definition cannot be read has no columns.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outline {
    pub name: String,
    pub is_view: bool,
    pub comment: Option<String>,
    /// With the partition keys.
    pub columns: Vec<Column>,
}

impl Outline {
    pub fn of_table(name: String, table: Option<Table>) -> Self {
        let (columns, comment) = table.map(|table| (table.all_columns(), table.comment)).unwrap_or_default();
        Self { name, is_view: false, comment, columns }
    }

    pub(crate) fn of_view(name: String, view: Option<View>) -> Self {
        let parts = view.map(|mut view| (view.all_columns(), view.properties.remove("comment")));
        let (columns, comment) = parts.unwrap_or_default();
        Self { name, is_view: true, comment, columns }
    }
}
