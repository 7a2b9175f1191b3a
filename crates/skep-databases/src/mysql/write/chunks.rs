//! Cutting rows into what the server is sent: pieces of one `LOAD DATA` stream, or whole statements.

use std::mem;
use std::time::Duration;

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::OffsetBuffer;
use mysql::Value;
use skep_error::{Error, Result};
use skep_types::Printer;

use super::encode::{FIELDS, LITERALS};
use crate::target::{Encoder, Fields, Method, Rows};

/// Large enough that the wait between two statements is nothing beside the work of one.
const CHUNK_BYTES: usize = 256 * 1024;
/// For a distant server, that takes this many for each millisecond of a round trip, up to a limit.
const STATEMENT_BYTES_PER_MILLISECOND: usize = 200 * 1024;
const MAX_STATEMENT_BYTES: usize = 4 << 20;
/// A prepared statement with more no longer stays in the cache of the server's processor, and is half as slow again.
const MAX_PARAMETERS: usize = 4000;
/// The most that a parameter takes in a packet, besides the bytes of a string.
const PARAMETER_BYTES: usize = 64;
/// Room in a packet for the command and the few words around a piece of a value.
const PACKET_SLACK: usize = 128;

#[derive(Clone, Default)]
pub(crate) struct Chunk {
    pub(super) text: Vec<u8>,
    /// If there are any, the text is a statement to prepare.
    pub(super) parameters: Vec<Value>,
    /// Zero for a statement that only prepares the next.
    pub(super) rows: u64,
}

#[derive(Clone)]
pub(super) enum Form {
    /// For `LOAD DATA`.
    Stream,
    /// What comes before and after the rows, and how they are given.
    Insert { head: String, tail: String, values: Values },
    /// A statement for each row, in which each text is followed by the value of a column.
    Update(Vec<(String, usize)>),
}

#[derive(Clone)]
pub(super) enum Values {
    /// For these placeholders of a row. The server parses nothing, which halves its work, but the statements are small.
    Parameters(String),
    /// In statements of about this many bytes.
    Literals(usize),
}

impl Values {
    pub(super) fn literals(round_trip: Duration) -> Self {
        let bytes = (round_trip.as_millis() as usize).saturating_mul(STATEMENT_BYTES_PER_MILLISECOND);
        Self::Literals(bytes.clamp(CHUNK_BYTES, MAX_STATEMENT_BYTES))
    }
}

#[derive(Clone)]
pub(crate) struct Chunker {
    form: Form,
    /// The server's `max_allowed_packet`.
    packet: usize,
    /// In one chunk.
    most_rows: u64,
    names: Vec<String>,
    staged: bool,
    chunk: Chunk,
    /// Of the strings among the chunk's parameters.
    parameter_bytes: usize,
}

impl Chunker {
    pub(super) fn new(form: Form, packet: usize, most_rows: u64, names: Vec<String>, staged: bool) -> Self {
        Self { form, packet, most_rows, names, staged, chunk: Chunk::default(), parameter_bytes: 0 }
    }

    /// No statement can carry such a value, or select it again. `LOAD DATA` could store some, but both ways agree.
    fn refuse_values_past_a_packet(&self, rows: &Rows<'_>) -> Result<()> {
        for (array, name) in rows.columns.iter().zip(&self.names) {
            let large = offsets(array).and_then(|it| it.lengths().enumerate().find(|&(_, bytes)| bytes > self.packet));
            if let Some((row, bytes)) = large {
                let (place, packet) = (rows.name(row), self.packet);
                return Err(Error::refused(format!(
                    "{name} has {bytes} bytes in {place}, and the server takes {packet}"
                ))
                .hint("raise the server's max_allowed_packet"));
            }
        }
        Ok(())
    }

    fn take(&mut self) -> Option<Chunk> {
        if self.chunk.rows == 0 {
            return None;
        }
        let text = Vec::with_capacity(2 * self.chunk.text.len().min(CHUNK_BYTES));
        let next = Chunk { text, parameters: Vec::with_capacity(self.chunk.parameters.len()), rows: 0 };
        self.parameter_bytes = 0;
        let mut chunk = mem::replace(&mut self.chunk, next);
        if let Form::Insert { tail, .. } = &self.form {
            chunk.text.extend_from_slice(tail.as_bytes());
        }
        Some(chunk)
    }

    fn stream(&mut self, rows: &Rows<'_>, send: &mut impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        let fields = Fields::new(&rows.columns, &FIELDS)?;
        for row in 0..rows.len() {
            fields.write_row(row, &mut self.chunk.text);
            self.chunk.text.push(b'\n');
            self.chunk.rows += 1;
            if self.chunk.text.len() >= CHUNK_BYTES || self.chunk.rows == self.most_rows {
                self.take().map(&mut *send).transpose()?;
            }
        }
        Ok(())
    }

    /// Whether a packet holds a full chunk of parameters and any of these rows besides.
    fn can_bind(&self, rows: &Rows<'_>) -> bool {
        let longest = |array| offsets(array).and_then(|offsets| offsets.lengths().max()).unwrap_or(0);
        let row: usize = rows.columns.iter().map(longest).sum();
        row + CHUNK_BYTES + (MAX_PARAMETERS + rows.columns.len()) * PARAMETER_BYTES < self.packet
    }

    /// Each value is the text that `LOAD DATA` would be sent, so that the server converts it in the same way.
    fn bind(&mut self, rows: &Rows<'_>, marks: &str, send: &mut impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        let columns = rows.columns.iter().map(|array| Ok((Printer::new(array)?, array.as_binary_opt::<i32>())));
        let (columns, mut text) = (columns.collect::<Result<Vec<_>>>()?, Vec::new());
        let most_rows = self.most_rows.min((MAX_PARAMETERS / columns.len().max(1)) as u64);
        for row in 0..rows.len() {
            for (printer, binary) in &columns {
                text.clear();
                match binary {
                    _ if printer.is_null(row) => {
                        self.chunk.parameters.push(Value::NULL);
                        continue;
                    }
                    Some(binary) => text.extend_from_slice(binary.value(row)),
                    None => printer.write(row, &mut text),
                }
                self.parameter_bytes += text.len();
                self.chunk.parameters.push(Value::Bytes(text.clone()));
            }
            self.append(marks.as_bytes());
            if self.chunk.rows >= most_rows || self.parameter_bytes >= CHUNK_BYTES {
                self.take().map(&mut *send).transpose()?;
            }
        }
        Ok(())
    }

    fn statements(
        &mut self,
        rows: &Rows<'_>,
        around: usize,
        size: usize,
        send: &mut impl FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        let fields = Fields::new(&rows.columns, &LITERALS)?;
        let longest = self.packet.saturating_sub(PACKET_SLACK + around);
        let mut values = Vec::new();
        for row in 0..rows.len() {
            values.clear();
            fields.write_row(row, &mut values);
            if self.chunk.text.len() + values.len() > size.min(longest) || self.chunk.rows == self.most_rows {
                self.take().map(&mut *send).transpose()?;
            }
            if values.len() > longest {
                values.clear();
                self.send_ahead(&rows.columns, &fields, row, &mut values, send)?;
                self.append(&values);
                // The next such row needs the same variables.
                self.take().map(&mut *send).transpose()?;
            } else {
                self.append(&values);
            }
        }
        Ok(())
    }

    fn append(&mut self, values: &[u8]) {
        let lead = match &self.form {
            Form::Insert { head, .. } if self.chunk.rows == 0 => head,
            _ => ",",
        };
        for part in [lead.as_bytes(), b"(", values, b")"] {
            self.chunk.text.extend_from_slice(part);
        }
        self.chunk.rows += 1;
    }

    /// For a row that no packet holds: builds its strings in variables, piece by piece, and puts those in `values`.
    fn send_ahead(
        &self,
        columns: &[ArrayRef],
        fields: &Fields<'_>,
        row: usize,
        values: &mut Vec<u8>,
        send: &mut impl FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        let piece_bytes = (self.packet.saturating_sub(PACKET_SLACK) / 2).max(1);
        for (column, array) in columns.iter().enumerate() {
            let text = array.as_string_opt::<i32>().map(|strings| strings.value(row).as_bytes());
            let bytes = text.or_else(|| array.as_binary_opt::<i32>().map(|bytes| bytes.value(row)));
            let Some(bytes) = bytes.filter(|bytes| array.is_valid(row) && !bytes.is_empty()) else {
                fields.write(column, row, values);
                values.push(b',');
                continue;
            };
            for (index, piece) in bytes.chunks(piece_bytes).enumerate() {
                let so_far = if index == 0 { "X''".to_owned() } else { format!("@v{column}") };
                let mut statement = format!("SET @v{column} = CONCAT({so_far}, ").into_bytes();
                LITERALS.write_bytes(piece, &mut statement);
                statement.push(b')');
                send(Chunk { text: statement, ..Chunk::default() })?;
            }
            let variable =
                if text.is_some() { format!("CONVERT(@v{column} USING utf8mb4),") } else { format!("@v{column},") };
            values.extend(variable.bytes());
        }
        values.pop();
        Ok(())
    }
}

fn offsets(array: &ArrayRef) -> Option<&OffsetBuffer<i32>> {
    let of_strings = array.as_string_opt::<i32>().map(|strings| strings.offsets());
    of_strings.or_else(|| array.as_binary_opt::<i32>().map(|bytes| bytes.offsets()))
}

fn updates(parts: &[(String, usize)], rows: &Rows<'_>, send: &mut impl FnMut(Chunk) -> Result<()>) -> Result<()> {
    let fields = Fields::new(&rows.columns, &LITERALS)?;
    (0..rows.len()).try_for_each(|row| {
        let mut text = Vec::new();
        for (lead, column) in parts {
            text.extend_from_slice(lead.as_bytes());
            fields.write(*column, row, &mut text);
        }
        send(Chunk { text, parameters: Vec::new(), rows: 1 })
    })
}

impl Encoder for Chunker {
    type Chunk = Chunk;

    fn method(&self) -> Method {
        if let Form::Stream = self.form { Method::LoadData } else { Method::Inserts }
    }

    fn refuses_repeated_keys(&self) -> bool {
        self.staged
    }

    fn encode(&mut self, rows: &Rows<'_>, send: &mut impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        self.refuse_values_past_a_packet(rows)?;
        match &self.form {
            Form::Stream => self.stream(rows, send),
            Form::Insert { head, tail, values } => match (values.clone(), head.len() + tail.len()) {
                (Values::Literals(size), around) => self.statements(rows, around, size, send),
                (Values::Parameters(marks), _) if self.can_bind(rows) => self.bind(rows, &marks, send),
                // No statement has rows of both kinds.
                (Values::Parameters(_), around) => {
                    self.take().map(&mut *send).transpose()?;
                    self.statements(rows, around, CHUNK_BYTES, send)?;
                    self.take().map_or(Ok(()), send)
                }
            },
            Form::Update(parts) => updates(parts, rows, send),
        }
    }

    fn finish(mut self) -> Option<Chunk> {
        self.take()
    }
}
