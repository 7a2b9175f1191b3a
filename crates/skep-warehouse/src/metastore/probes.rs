//! Trying on a stand-in what only the server can judge.
//!
//! How long a text may be, and which characters survive, depends on the server's database: MySQL's usual schema
//! turns Chinese into `?`. So a change with such text is first made under another name, read back and dropped.

use std::collections::BTreeSet;

use skep_error::{Error, Result};
use skep_formats::Properties;
use skep_types::quote_value;
use uuid::Uuid;

use super::tables::EXTERNAL;
use super::{Metastore, databases, is_refusal, partitions, spark, wire};
use crate::{Function, Location, TableName};

const PREFIX: &str = "skep_probe_";
const WAY_OUT: &str = "shorten it; or, if it is not ASCII, convert that column of the metastore's database to UTF-8";
const SHORT: usize = 128;
const COMMENT: usize = 256;
const PARTITION_NAME: usize = 767;
const LONG: usize = 4000;

/// What it is, the length that every metastore holds, and the text.
type Texts<'a> = BTreeSet<(&'static str, usize, &'a str)>;

pub(super) fn is_probe(name: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|id| Uuid::try_parse(id).is_ok())
}

fn new_name() -> String {
    format!("{PREFIX}{}", Uuid::new_v4().simple())
}

fn is_doubtful(text: &str, sure_length: usize) -> bool {
    !text.is_ascii() || text.contains('\0') || text.len() > sure_length
}

fn property_texts<'a>(
    what: &'static str,
    properties: &'a Properties,
) -> impl Iterator<Item = (&'static str, usize, &'a str)> {
    properties.iter().flat_map(move |(key, value)| [(what, SHORT, key.as_str()), (what, LONG, value)])
}

fn table_texts(table: &wire::Table) -> Texts<'_> {
    let mut texts: Texts = property_texts("property", &table.parameters).collect();
    texts.extend(property_texts("SerDe property", &table.storage.serde.parameters));
    for (fields, what) in [(&table.storage.columns, "column's comment"), (&table.partition_keys, "key's comment")] {
        for field in fields {
            texts.extend([("column name", SHORT, field.name.as_str()), ("type", LONG, &field.type_text)]);
            texts.extend(field.comment.as_deref().map(|comment| (what, COMMENT, comment)));
        }
    }
    texts.extend(table.storage.skew.values.iter().flatten().map(|value| ("skewed value", COMMENT, value.as_str())));
    texts.extend([&table.original_text, &table.expanded_text].into_iter().flatten().map(|it| ("query", LONG, &**it)));
    texts.extend(table.storage.location.as_deref().map(|location| ("location", LONG, location)));
    texts.extend(table.owner.as_deref().map(|owner| ("owner", SHORT, owner)));
    texts
}

fn database_texts(database: &wire::Database) -> Texts<'_> {
    let mut texts: Texts = property_texts("property", &database.parameters).collect();
    texts.extend(database.description.as_deref().map(|comment| ("comment", LONG, comment)));
    texts.insert(("location", LONG, &database.location));
    texts
}

fn function_texts(function: &wire::Function) -> Texts<'_> {
    let resources = function.resources.iter().map(|resource| ("address", LONG, resource.address.as_str()));
    resources.chain([("class", LONG, function.class.as_str())]).collect()
}

/// Those that are in doubt, and that the server does not hold already.
fn doubtful<'a>(new: Texts<'a>, old: Option<Texts>) -> Texts<'a> {
    let old: BTreeSet<_> = old.into_iter().flatten().map(|(what, _, text)| (what, text.to_owned())).collect();
    let is_new = |what, text: &str| !old.contains(&(what, text.to_owned()));
    new.into_iter().filter(|(what, sure, text)| is_doubtful(text, *sure) && is_new(what, text)).collect()
}

/// `held` is what came back, or why nothing did.
fn judge(sent: &Texts, held: Result<Texts>) -> Result<()> {
    let describe = |(what, _, text): &(&str, usize, &str)| {
        format!("the {what} {} ({} characters)", quote_value(text), text.chars().count())
    };
    match held {
        Ok(held) => match sent.iter().find(|text| !held.iter().any(|held| held == *text)) {
            Some(lost) => Err(Error::refused(format!("{} would not read back the same", describe(lost))).hint(WAY_OUT)),
            None => Ok(()),
        },
        Err(error) if is_refusal(&error) => {
            let likeliest = sent.iter().find(|(_, sure, text)| text.chars().count() > *sure).or(sent.first());
            let error = Error::refused(error)
                .context(format!("it failed a trial of {}", likeliest.map(describe).unwrap_or_default()));
            Err(error.hint(WAY_OUT))
        }
        Err(error) => Err(error),
    }
}

/// The longest text and the one with the rarest character stand for all.
fn hardest<T: Clone>(items: &[T], text: impl Fn(&T) -> String) -> Vec<T> {
    let longest = items.iter().max_by_key(|item| text(item).chars().count());
    longest.into_iter().chain(items.iter().max_by_key(|item| text(item).chars().max())).cloned().collect()
}

impl Metastore {
    /// Creates `table` under a name of its own, for as long as `inspect` takes.
    fn with_stand_in<T>(
        &self,
        database: &str,
        mut table: wire::Table,
        inspect: impl FnOnce(&wire::Table) -> Result<T>,
    ) -> Result<T> {
        (table.database, table.name, table.id) = (database.to_owned(), new_name(), None);
        let outcome = self.client.create_table(&table).and_then(|()| inspect(&table));
        let dropped = self.client.drop_table(&table.name());
        outcome.and_then(|outcome| dropped.map(|()| outcome))
    }

    /// The stand-in is a view, for which the server touches no folder.
    pub(super) fn probe_table(&self, database: &str, old: Option<&wire::Table>, new: &wire::Table) -> Result<()> {
        let sent = doubtful(table_texts(new), old.map(table_texts));
        if sent.is_empty() {
            return Ok(());
        }
        let view = wire::Table { kind: wire::VIEW.to_owned(), unknown: Default::default(), ..new.clone() };
        match self.with_stand_in(database, view, |view| self.client.table(&view.name())) {
            Ok(held) => judge(&sent, Ok(held.as_ref().map(table_texts).unwrap_or_default())),
            Err(error) => judge(&sent, Err(error)),
        }
    }

    pub(super) fn probe_locations(
        &self,
        database: &str,
        table: &wire::Table,
        locations: impl Iterator<Item = String>,
    ) -> Result<()> {
        // The table's own folder is known to survive.
        let root = table.storage.location.as_deref().unwrap_or_default();
        let is_in_doubt =
            |text: &String| text.len() > LONG || is_doubtful(text.strip_prefix(root).unwrap_or(text), LONG);
        let locations: BTreeSet<_> =
            hardest(&locations.filter(is_in_doubt).collect::<Vec<_>>(), String::clone).into_iter().collect();
        locations.into_iter().try_for_each(|location| {
            let mut view = minimal(wire::VIEW);
            view.storage.location = Some(location);
            self.probe_table(database, None, &view)
        })
    }

    pub(super) fn probe_partitions(&self, database: &str, table: &wire::Table, partitions: &[&[String]]) -> Result<()> {
        let name = |values: &&[String]| partitions::name_of(table, values);
        let is_in_doubt = |values: &&[String]| {
            values.iter().any(|it| is_doubtful(it, COMMENT)) || name(values).len() > PARTITION_NAME
        };
        let tried = hardest(&partitions.iter().copied().filter(is_in_doubt).collect::<Vec<_>>(), name);
        if tried.is_empty() {
            return Ok(());
        }
        // No version holds more, and the server takes long to say so.
        if let Some(long) = tried.iter().map(name).find(|name| name.chars().count() > PARTITION_NAME) {
            return Err(Error::refused(format!("{} is longer than {PARTITION_NAME} characters", quote_value(&long))));
        }
        let view = wire::Table { partition_keys: table.partition_keys.clone(), ..minimal(wire::VIEW) };
        let held = self.with_stand_in(database, view, |view| {
            let (stand_in, mut held) = (view.name(), Vec::new());
            tried
                .iter()
                .try_for_each(|values| self.client.add_partitions(&stand_in, &[partitions::blank(view, values)]))?;
            let names = self.client.partition_names(&stand_in)?;
            self.client.partitions(&stand_in, &names, |partition| {
                let is_named = names.contains(&name(&&partition.values[..]));
                held.extend(partition.values.into_iter().filter(|_| is_named));
                Ok(())
            })?;
            Ok(held)
        });
        let sent = value_texts(tried.iter().copied().flatten());
        judge(&sent, held.as_ref().map(|held| value_texts(held.iter())).map_err(Error::clone))
    }

    pub(super) fn probe_database(&self, old: Option<&wire::Database>, new: &wire::Database) -> Result<()> {
        let sent = doubtful(database_texts(new), old.map(database_texts));
        if sent.is_empty() {
            return Ok(());
        }
        let stand_in = wire::Database { name: new_name(), unknown: Default::default(), ..new.clone() };
        let held =
            self.client.run("create_database", &[&stand_in], &[]).and_then(|()| self.client.database(&stand_in.name));
        let dropped = self.client.drop_database(&stand_in.name);
        judge(
            &sent,
            held.as_ref().map(|held| held.as_ref().map(database_texts).unwrap_or_default()).map_err(Error::clone),
        )?;
        dropped
    }

    pub(super) fn probe_function(&self, database: &str, function: &Function) -> Result<()> {
        let stand_in = Function { name: TableName::new(database, &new_name()), ..function.clone() };
        let written = databases::written_function(None, &stand_in);
        let sent = doubtful(function_texts(&written), None);
        if sent.is_empty() {
            return Ok(());
        }
        let held = self.put_function(&stand_in).and_then(|()| self.stored_function(&stand_in.name));
        let dropped = self.drop_function(&stand_in.name);
        judge(&sent, held.as_ref().map(|held| held.iter().flat_map(function_texts).collect()).map_err(Error::clone))?;
        dropped
    }

    /// The server opens the store of each folder that it is given, and may have no way or no right to.
    pub(super) fn probe_folder(&self, database: &str, folder: &Location) -> Result<()> {
        // It would create a missing one, in the way of a folder that is to be moved there.
        let mut existing = folder.clone();
        while let (None, Some(parent)) = (self.storage.stat(&existing)?, existing.parent()) {
            existing = parent;
        }
        let mut table = minimal(wire::EXTERNAL);
        table.set(EXTERNAL, "TRUE");
        // It adds up the files of a table without partitions.
        table.partition_keys = vec![wire::Field { name: "k".to_owned(), ..table.storage.columns[0].clone() }];
        table.storage.location = Some(self.location_text(&existing));
        self.with_stand_in(database, table, |_| Ok(())).map_err(|error| match is_refusal(&error) {
            true => Error::refused(error).context(format!("it cannot use the folder {folder}")).hint(
                "choose another LOCATION, or give the metastore's server the libraries and the rights for that store",
            ),
            false => error,
        })
    }
}

fn value_texts<'a>(values: impl Iterator<Item = &'a String>) -> Texts<'a> {
    values.filter(|value| !value.is_empty()).map(|value| ("partition value", COMMENT, value.as_str())).collect()
}

fn minimal(kind: &str) -> wire::Table {
    let mut table = wire::Table { kind: kind.to_owned(), ..Default::default() };
    table.storage.columns.push(wire::Field { name: "c".to_owned(), type_text: "int".to_owned(), ..Default::default() });
    spark::write_neutral_classes(&mut table.storage);
    table
}
