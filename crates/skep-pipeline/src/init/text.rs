//! The pipeline as TOML, with the reason for each choice.

use itertools::Itertools;
use skep_hiveql::quote_name;

use super::cursor::Method;
use super::{PASSWORD_VARIABLE, SMALL_ROWS, Table};

pub(super) struct Head<'a> {
    /// The source database's name, made plain.
    pub(super) label: &'a str,
    pub(super) connection: &'a str,
    /// With its variables. `None` for a connection of `config.toml`.
    pub(super) url: Option<&'a str>,
    pub(super) needs_password: bool,
    pub(super) into: &'a str,
}

pub(super) fn pipeline(head: &Head, tables: &[Table]) -> String {
    let Head { label, connection, url, needs_password, into } = *head;
    let mut blocks = vec![vec![
        comment(&format!("Keeps a copy of {label} in the warehouse's database {into}.")),
        comment("Give this file to `skep run` once a day. With --dry-run, it shows what it would do."),
        format!("name = {}", string(&format!("{label}-to-{}", super::plain_name(into)))),
        comment("on_failure = \"./alert.sh\""),
    ]];
    if let Some(url) = url {
        let is_bare = connection.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let key = if is_bare { connection.to_owned() } else { quoted(connection) };
        let mut lines = vec!["[connections]".to_owned()];
        lines.extend(needs_password.then(|| comment(&format!("Set {PASSWORD_VARIABLE} in the environment."))));
        lines.push(format!("{key} = {}", quoted(url)));
        blocks.push(lines);
    }
    let (listed, alone): (Vec<_>, Vec<_>) = (tables.iter())
        .partition(|table| matches!(table.method, Method::Small) && table.source.to_lowercase() == table.target);
    if !listed.is_empty() {
        blocks.push(together(head, &listed));
    }
    blocks.extend(alone.into_iter().map(|table| import(head, table)));
    blocks.iter().map(|lines| lines.join("\n") + "\n").join("\n")
}

fn together(head: &Head, tables: &[&Table]) -> Vec<String> {
    let mut lines = vec![
        comment(&format!("Tables of under {SMALL_ROWS} rows are copied whole, all at one instant.")),
        "[[import]]".to_owned(),
        "name = \"import small tables\"".to_owned(),
        format!("connection = {}", string(head.connection)),
        "tables = [".to_owned(),
    ];
    lines.extend(tables.iter().map(|table| match &table.comment {
        Some(text) => format!("    {},  {}", string(&table.source), comment(text)),
        None => format!("    {},", string(&table.source)),
    }));
    lines.extend(["]".to_owned(), format!("into = {}", string(&quote_name(head.into))), "overwrite = true".to_owned()]);
    lines
}

fn import(head: &Head, table: &Table) -> Vec<String> {
    let about = table.comment.iter().cloned().chain(table.rows.map(|rows| format!("about {rows} rows"))).join(", ");
    let mut notes = Vec::from_iter((!about.is_empty()).then(|| format!("{}: {about}.", table.source)));
    let mut options = vec!["overwrite = true".to_owned()];
    match &table.method {
        Method::Small => notes.push("It has a step of its own to give it a plain name.".to_owned()),
        Method::Whole { reason, serial } => {
            notes.push(format!("Copied whole, because {reason}."));
            options.extend(serial.iter().flat_map(|key| {
                ["If its rows are only ever added, write this in place of overwrite:", &list("incremental", &[key])]
                    .map(comment)
            }));
        }
        Method::Merge { cursor, key, is_stamped } => {
            notes.push(match is_stamped {
                true => format!("Only new and changed rows are read. The server sets {} at each change.", cursor[0]),
                false => format!("Only new and changed rows are read, so each change must set {}.", cursor[0]),
            });
            notes.push(
                "Deleted rows stay in the copy. To lose them, write overwrite = true for the last two lines.".into(),
            );
            options = vec![list("incremental", cursor), list("merge_key", key)];
        }
    }
    let mut lines: Vec<_> = notes.iter().map(|note| comment(note)).collect();
    lines.extend([
        "[[import]]".to_owned(),
        format!("connection = {}", string(head.connection)),
        format!("table = {}", string(&table.source)),
        format!("into = {}", string(&format!("{}.{}", quote_name(head.into), quote_name(&table.target)))),
    ]);
    lines.extend(options);
    lines
}

fn list(key: &str, items: &[impl AsRef<str>]) -> String {
    format!("{key} = [{}]", items.iter().map(|item| string(item.as_ref())).join(", "))
}

/// Text in which a pipeline finds no variable.
pub(super) fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

fn string(text: &str) -> String {
    quoted(&literal(text))
}

/// On one line, which the library's own spelling is not always.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        control if control.is_control() => format!("\\u{:04X}", u32::from(control)),
        other => other.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}
