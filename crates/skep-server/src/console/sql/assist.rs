//! Help while typing: colours, errors of syntax, and completion. Nothing that is typed is run.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use skep_engine::{Session, mask_secrets};
use skep_error::{Error, Result, Span};
use skep_hiveql::assist::{self, Names, classify};
use skep_hiveql::ast::TableName;
use skep_hiveql::{Splitter, parse_statement, split};

use super::Script;
use super::places::{Places, problem};
use crate::console::failure::Reply;
use crate::console::login::Browser;
use crate::site::blocking;

/// Every key that is pressed sends the whole text.
const MOST_BYTES: usize = 256 << 10;
const MOST_CANDIDATES: usize = 100;

#[derive(Deserialize)]
pub(super) struct Draft {
    text: String,
}

pub(super) async fn inspect(Json(Draft { text }): Json<Draft>) -> Reply {
    check_size(&text)?;
    Ok(Json(blocking(move || Ok(report(&text))).await?))
}

/// `masked` is the text without its passwords, for links and for the saved draft.
fn report(text: &str) -> Value {
    let places = Places::new(text);
    let token = |(span, class): (Span, _)| {
        let (start, end) = (places.units(span.start), places.units(span.end));
        json!({ "start": start, "end": end, "kind": lowercase_name(class) })
    };
    let tokens: Vec<_> = classify(text, Splitter::Hive).into_iter().map(token).collect();
    let (mut statements, mut problems, mut masked) = (Vec::new(), Vec::new(), String::new());
    for piece in split(text) {
        let start = piece.text.as_ptr().addr() - text.as_ptr().addr();
        let whole = Span::new(start, start + piece.text.len());
        statements.push(places.span(whole));
        masked += &mask_secrets(&text[masked.len()..start]);
        masked += &mask_secrets(piece.text);
        // A variable may stand for anything, and an earlier statement may be the one that sets it.
        if !piece.text.contains("${")
            && let Err(error) = parse_statement(piece.text)
        {
            let span = error.span().map_or(whole, |span| Span::new(start + span.start, start + span.end));
            problems.push(problem(&error, Some(places.span(span))));
        }
    }
    masked += &mask_secrets(&text[masked.len()..]);
    json!({ "tokens": tokens, "statements": statements, "problems": problems, "masked": masked })
}

#[derive(Deserialize)]
pub(super) struct Typing {
    #[serde(flatten)]
    script: Script,
    cursor: usize,
}

pub(super) async fn complete(Browser(client): Browser, Json(Typing { script, cursor }): Json<Typing>) -> Reply {
    check_size(&script.text)?;
    let work = move || {
        let places = Places::new(&script.text);
        let offer = |names: &dyn Names| assist::complete(&script.text, places.bytes(cursor), Splitter::Hive, names);
        let in_session = |session: &mut Session| script.enter_database(session).ok().map(|()| offer(session));
        let found = client.with_session(in_session).flatten().unwrap_or_else(|| offer(&NoNames));
        let candidates = found.candidates.iter().take(MOST_CANDIDATES);
        let candidates: Vec<_> =
            candidates.map(|it| json!({ "text": it.text, "kind": lowercase_name(it.kind) })).collect();
        Ok(json!({ "span": places.span(found.span), "candidates": candidates }))
    };
    Ok(Json(blocking(work).await?))
}

/// While the session is running a statement, the keywords and the text's own names are still offered.
struct NoNames;

impl Names for NoNames {
    fn databases(&self) -> Vec<String> {
        Vec::new()
    }

    fn tables(&self, _: Option<&str>) -> Vec<String> {
        Vec::new()
    }

    fn columns(&self, _: &TableName) -> Vec<String> {
        Vec::new()
    }

    fn functions(&self) -> Vec<String> {
        Vec::new()
    }
}

fn check_size(text: &str) -> Result<()> {
    if text.len() > MOST_BYTES {
        let cause =
            format!("the editor takes {} KB of SQL, and this is {} KB", MOST_BYTES >> 10, text.len().div_ceil(1024));
        return Err(Error::refused(cause).hint("run it in parts, or with skep sql -f FILE"));
    }
    Ok(())
}

fn lowercase_name(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
