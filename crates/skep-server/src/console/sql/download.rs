//! A query's whole result as a file. It is finished in a scratch file before its first byte is sent, so a failure is
//! an error and never a short file.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use futures::stream;
use serde::Deserialize;
use skep_engine::{Outcome, Session, scratch_file};
use skep_error::{Context, Error, Result};
use skep_formats::Workbook;
use skep_hiveql::ast::Statement;
use skep_hiveql::parse_statement;
use skep_jobs::layout::{Delimited, Layout};
use skep_types::size_of_rows;
use tokio::io::AsyncReadExt;

use super::Script;
use crate::console::failure::Reply;
use crate::console::login::Browser;
use crate::sessions::{Client, Loan, Operation, only_statement};
use crate::site::{Site, blocking};

const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Csv,
    Xlsx,
}

/// Closes the statement when the request ends, which it also does if the browser gives up on it.
struct Closer(Arc<Client>, Arc<Operation>);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.close_operation(self.1.id());
    }
}

pub(super) async fn download(
    State(site): State<Arc<Site>>,
    Browser(client): Browser,
    Path(format): Path<Format>,
    Json(script): Json<Script>,
) -> Reply<impl IntoResponse> {
    let operation = client.start(None, move |session| read(session, &script))?;
    let _closer = Closer(Arc::clone(&client), Arc::clone(&operation));
    let (file, length, room) = blocking(move || {
        let (mut file, mut room) = (scratch_file(&site.sessions.warehouse().config().home)?, Vec::new());
        let borrow = |batch: &RecordBatch| client.borrow_disk(size_of_rows(batch)).map(|loan| room.push(loan));
        write(format, &operation, borrow, &mut file).context(|| "nothing was downloaded")?;
        let length = file.stream_position()?;
        file.rewind()?;
        Ok((file, length, room))
    })
    .await?;
    let (media_type, ending) = match format {
        Format::Csv => ("text/csv; charset=utf-8", "csv"),
        Format::Xlsx => ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
    };
    let headers = [
        (CONTENT_TYPE, media_type.to_owned()),
        (CONTENT_LENGTH, length.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=result.{ending}")),
    ];
    Ok((headers, body(file, room)))
}

/// The statement has run once already, so one that changes anything must not run here.
fn read(session: &mut Session, script: &Script) -> Result<Outcome> {
    let statement = only_statement(&script.text)?;
    script.enter_database(session)?;
    match parse_statement(&session.substitute(&statement.text)?)? {
        Statement::Query(_) | Statement::Show(_) | Statement::Describe(_) | Statement::Explain(_) => {
            session.execute(&statement)
        }
        _ => {
            Err(Error::refused("a download runs its statement again, so it must be SELECT, SHOW, DESCRIBE or EXPLAIN"))
        }
    }
}

fn write(
    format: Format,
    operation: &Operation,
    mut borrow: impl FnMut(&RecordBatch) -> Result<()>,
    file: &mut File,
) -> Result<()> {
    let columns = operation.answer()?.columns;
    let mut each_batch = |write: &mut dyn FnMut(&RecordBatch) -> Result<()>| {
        while !operation.is_exhausted() {
            operation.fetch(usize::MAX)?.iter().try_for_each(|batch| borrow(batch).and_then(|()| write(batch)))?;
        }
        Ok::<_, Error>(())
    };
    match format {
        Format::Csv => {
            let (mut layout, mut bytes) = (Delimited::spreadsheet(&columns), Vec::new());
            layout.begin(&mut bytes);
            file.write_all(&bytes)?;
            each_batch(&mut |batch| {
                bytes.clear();
                layout.batch(batch, &columns, &mut bytes)?;
                Ok(file.write_all(&bytes)?)
            })
        }
        Format::Xlsx => {
            let mut workbook = Workbook::default();
            let mut sheet = workbook.add_sheet(&columns, true)?;
            each_batch(&mut |batch| sheet.write(batch))?;
            let mut out = BufWriter::new(file);
            workbook.save(&mut out)?;
            Ok(out.flush()?)
        }
    }
}

/// The file's room on the disk is given back when the last of it has been sent.
fn body(file: File, room: Vec<Loan>) -> Body {
    Body::from_stream(stream::try_unfold((tokio::fs::File::from_std(file), room), async |(mut file, room)| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let length = file.read_buf(&mut chunk).await?;
        io::Result::Ok((length > 0).then_some((chunk, (file, room))))
    }))
}
