//! The columns and the expanded text of a view that is to be stored.

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_hiveql::ast::{Ident, Statement, WrittenQuery};
use skep_hiveql::backticked;
use skep_types::Column;
use skep_warehouse::TableName;

use crate::Session;
use crate::tables::Spellings;

impl Session {
    /// `names` are new ones for the query's columns, or none.
    pub(super) fn expand_view(
        &self,
        view: &TableName,
        written: &WrittenQuery,
        names: &[Ident],
    ) -> Result<(Vec<Column>, String)> {
        let (mut relation, mut spellings) =
            self.resolve_with(|tables, _| tables.spell_out(view, &written.query))?.relation;
        let permanent = self.warehouse().catalog().functions()?;
        for name in &written.functions {
            if let Some(function) = self.permanent_function(&name.name, &permanent) {
                spellings.push((name.span, backticked(&function.name.to_string())));
            }
        }
        let mut text = respelt(written, spellings);

        let inner = relation.columns().into_iter().map(|column| column.name).collect_vec();
        relation.rename(names)?;
        let columns = relation.columns();
        require_distinct(columns.iter().map(|column| &column.name))?;
        // Hive takes the names from the text.
        if inner.iter().all_unique() && !inner.iter().eq(columns.iter().map(|column| &column.name)) {
            let renamed = |(old, new): (&String, &Column)| format!("{} AS {}", backticked(old), backticked(&new.name));
            let items = inner.iter().zip(&columns).map(renamed).join(", ");
            text = format!("SELECT {items} FROM ({text}) {}", backticked(&view.table));
        }
        // The text can be deeper than the query was, and a view that is stored must be one that can be read.
        let unreadable = |error: Error| error.unplaced().context("the view could not be read back");
        let stranger = self.confined_stranger();
        let reader = stranger.as_ref().unwrap_or(self);
        if let Statement::Query(query) = reader.parse(&text).map_err(unreadable)? {
            reader.resolve(&query).map_err(unreadable)?;
        }
        Ok((columns, text))
    }
}

pub(super) fn require_distinct<'n>(names: impl Iterator<Item = &'n String>) -> Result<()> {
    let Some(twice) = names.duplicates().next() else { return Ok(()) };
    Err(Error::invalid(format!("the view would have two columns named `{twice}`")).hint("rename one with AS"))
}

fn respelt(WrittenQuery { query, text, .. }: &WrittenQuery, spellings: Spellings) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (place, spelling) in spellings.into_iter().sorted_by_key(|(place, _)| place.start) {
        let [start, end] = [place.start, place.end].map(|at| at.saturating_sub(query.span.start));
        // A place may be offered twice, and one that is empty stands for nothing that was written.
        if let Some(before) = text.get(copied..start).filter(|_| start < end) {
            result.extend([before, &spelling]);
            copied = end;
        }
    }
    result + text.get(copied..).unwrap_or_default()
}
