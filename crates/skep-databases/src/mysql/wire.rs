//! Reading a prepared statement's rows straight from the socket.
//!
//! The driver copies each packet and allocates each row and each string, which costs more than all the rest of an
//! import. It keeps its packets private, so this borrows its idle connection for one command, and decodes in place.
//! It cannot do that under TLS, whose keys the driver has.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::ops::{ControlFlow, Range};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::thread;
use std::time::Duration;

use mysql::consts::{ColumnFlags, ColumnType};
use mysql::{Conn, MySqlError, Statement};
use skep_error::Result;
use skep_types::calendar::Civil;

use super::connect::{error, error_code};
use crate::source::batches::Batches;
use crate::source::values::Cell;

const BUFFER_BYTES: usize = 256 << 10;
/// A payload of this length goes on in the next packet.
const FULL_PAYLOAD: usize = 0xFF_FFFF;
const HEADER_BYTES: usize = 4;
const EXECUTE: u8 = 0x17;
const ROW: u8 = 0x00;
const FILE_REQUEST: u8 = 0xFB;
const END: u8 = 0xFE;
const FAILURE: u8 = 0xFF;
/// The server may write 16 KB at a time, and waking a reader for each write costs both sides more than a short sleep.
const PAUSE: Duration = Duration::from_millis(1);

/// Runs a statement that has no parameters, and gives each row to `take` until that breaks. Returns the number of
/// warnings. After a break, or an error that is not the server's, the connection is out of step and must be dropped.
pub(super) fn read_rows(
    conn: &mut Conn,
    statement: &Statement,
    take: impl FnMut(Row) -> ControlFlow<()>,
) -> mysql::Result<u16> {
    #[allow(unsafe_code, reason = "the driver gives its socket only as a number")]
    // SAFETY: the connection owns the descriptor and keeps it open for this call, which only duplicates it.
    let mut socket = TcpStream::from(unsafe { BorrowedFd::borrow_raw(conn.as_raw_fd()) }.try_clone_to_owned()?);
    // A header, the command, the statement, no cursor, and one iteration.
    socket.write_all(&[&[10, 0, 0, 0, EXECUTE][..], &statement.id().to_le_bytes(), &[0, 1, 0, 0, 0]].concat())?;
    let columns = statement.columns();
    let prepared = columns.iter().map(|column| Layout::of(column.column_type(), column.flags()));
    read_result(&mut Packets::new(&socket), prepared.collect(), take).inspect_err(|cause| {
        // A server that is out of step would take the driver's goodbye for the answer to something else.
        if error_code(cause).is_none() {
            drop(socket.shutdown(Shutdown::Both));
        }
    })
}

pub(crate) fn replay(answer: &[u8], types: &[(u8, u16)], batches: &mut Batches) -> Result<()> {
    let layout = |&(code, flags): &(u8, u16)| {
        code.try_into().map_or(Layout::Bytes, |known| Layout::of(known, ColumnFlags::from_bits_truncate(flags)))
    };
    let mut pushed = Ok(());
    let take = |row: Row| {
        pushed = row.push_into(batches);
        if pushed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    read_result(&mut Packets::new(answer), types.iter().map(layout).collect(), take).map_err(error)?;
    pushed
}

fn read_result(
    packets: &mut Packets<impl Read>,
    mut layouts: Vec<Layout>,
    mut take: impl FnMut(Row) -> ControlFlow<()>,
) -> mysql::Result<u16> {
    match packets.next()? {
        [ROW, ..] => return Ok(0),
        [FILE_REQUEST, ..] => return Err(io::Error::other("the server asked for a local file, and got none").into()),
        _ => {}
    }
    // MariaDB leaves out the definitions unless they have changed since the statement was prepared.
    let mut sent = Vec::new();
    loop {
        match packets.next()? {
            [END, ..] => break,
            definition => sent.push(Layout::defined_by(definition).ok_or_else(garbled)?),
        }
    }
    if sent.len() == layouts.len() {
        layouts = sent;
    } else if !sent.is_empty() {
        return Err(io::Error::other("the columns changed while they were being read").into());
    }
    // The first two bits of a row's NULL flags are not used.
    let null_bytes = (layouts.len() + 2).div_ceil(8);
    loop {
        let (nulls, values) = match packets.next()? {
            [ROW, row @ ..] => row.split_at_checked(null_bytes).ok_or_else(garbled)?,
            [END, low, high, _, _] => return Ok(u16::from_le_bytes([*low, *high])),
            _ => return Err(garbled()),
        };
        if take(Row { layouts: &layouts, nulls, values }).is_break() {
            return Ok(0);
        }
    }
}

fn garbled() -> mysql::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the server sent a packet that makes no sense").into()
}

struct Packets<R> {
    socket: R,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// A payload that took several packets.
    joined: Vec<u8>,
    /// The last read emptied the socket, in the middle of a long result.
    has_caught_up: bool,
    bytes_read: usize,
}

impl<R: Read> Packets<R> {
    fn new(socket: R) -> Self {
        let buffer = vec![0; BUFFER_BYTES];
        Self { socket, buffer, unread: 0..0, joined: Vec::new(), has_caught_up: false, bytes_read: 0 }
    }

    /// The next payload, unless it is the server's report of an error.
    #[inline(always)]
    fn next(&mut self) -> mysql::Result<&[u8]> {
        let place = self.packet()?;
        let payload = if place.len() == FULL_PAYLOAD { self.join(place)? } else { &self.buffer[place] };
        match payload {
            [FAILURE, report @ ..] => Err(failure(report)),
            _ => Ok(payload),
        }
    }

    #[inline(always)]
    fn packet(&mut self) -> io::Result<Range<usize>> {
        self.need(HEADER_BYTES)?;
        let header = &self.buffer[self.unread.start..][..HEADER_BYTES];
        let length = u32::from_le_bytes([header[0], header[1], header[2], 0]) as usize;
        self.need(HEADER_BYTES + length)?;
        self.unread.start += HEADER_BYTES + length;
        Ok(self.unread.start - length..self.unread.start)
    }

    #[cold]
    fn join(&mut self, mut place: Range<usize>) -> mysql::Result<&[u8]> {
        self.joined.clear();
        loop {
            self.joined.extend_from_slice(&self.buffer[place.clone()]);
            if place.len() < FULL_PAYLOAD {
                return Ok(&self.joined);
            }
            if self.joined.len() > i32::MAX as usize {
                return Err(io::Error::other("a row is larger than 2 GB").into());
            }
            place = self.packet()?;
        }
    }

    #[inline(always)]
    fn need(&mut self, bytes: usize) -> io::Result<()> {
        if self.unread.end - self.unread.start < bytes { self.refill(bytes) } else { Ok(()) }
    }

    #[cold]
    fn refill(&mut self, bytes: usize) -> io::Result<()> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        self.buffer.resize(self.buffer.len().max(bytes), 0);
        while self.unread.end < bytes {
            if self.has_caught_up {
                thread::sleep(PAUSE);
            }
            let read = match self.socket.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed it")),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read?,
            };
            self.unread.end += read;
            self.bytes_read += read;
            self.has_caught_up = self.unread.end < BUFFER_BYTES / 4 && self.bytes_read > BUFFER_BYTES;
        }
        Ok(())
    }
}

#[cold]
fn failure(report: &[u8]) -> mysql::Error {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let Some((code, rest)) = report.split_first_chunk() else { return garbled() };
    let (state, message) = rest.strip_prefix(b"#").and_then(|rest| rest.split_at_checked(5)).unwrap_or((b"", rest));
    MySqlError { code: u16::from_le_bytes(*code), state: text(state), message: text(message) }.into()
}

/// How a column's values are sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Float,
    Double,
    Time,
    /// TIME is selected as text, so a column that comes as this has changed its type.
    Duration,
    Bytes,
}

impl Layout {
    fn of(column_type: ColumnType, flags: ColumnFlags) -> Self {
        use ColumnType::*;
        let by_sign = |signed, unsigned| if flags.contains(ColumnFlags::UNSIGNED_FLAG) { unsigned } else { signed };
        match column_type {
            MYSQL_TYPE_TINY => by_sign(Self::I8, Self::U8),
            MYSQL_TYPE_SHORT | MYSQL_TYPE_YEAR => by_sign(Self::I16, Self::U16),
            MYSQL_TYPE_LONG | MYSQL_TYPE_INT24 => by_sign(Self::I32, Self::U32),
            MYSQL_TYPE_LONGLONG => by_sign(Self::I64, Self::U64),
            MYSQL_TYPE_FLOAT => Self::Float,
            MYSQL_TYPE_DOUBLE => Self::Double,
            MYSQL_TYPE_DATE | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => Self::Time,
            MYSQL_TYPE_TIME => Self::Duration,
            _ => Self::Bytes,
        }
    }

    /// A definition's names vary in length, so its type and flags are found from its end.
    fn defined_by(definition: &[u8]) -> Option<Self> {
        let &[column_type, low, high, _decimals, _, _] = definition.last_chunk()?;
        Some(Self::of(column_type.try_into().ok()?, ColumnFlags::from_bits_truncate(u16::from_le_bytes([low, high]))))
    }
}

pub(super) struct Row<'a> {
    layouts: &'a [Layout],
    nulls: &'a [u8],
    values: &'a [u8],
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub(super) fn push_into(mut self, batches: &mut Batches) -> Result<()> {
        for (column, &layout) in self.layouts.iter().enumerate() {
            let bit = column + 2;
            if self.nulls[bit / 8] >> (bit % 8) & 1 == 1 {
                batches.put(column, Cell::Null);
            } else if self.put(layout, column, batches).is_none() {
                return Err(error(garbled()));
            }
        }
        if self.values.is_empty() { batches.end_row() } else { Err(error(garbled())) }
    }

    /// Each arm makes its own call, so that its cell stays in registers. One call after the match is twice as slow.
    #[inline(always)]
    #[expect(clippy::unit_arg, reason = "each arm stays one line")]
    fn put(&mut self, layout: Layout, column: usize, batches: &mut Batches) -> Option<()> {
        let whole = match layout {
            Layout::I8 => i8::from_le_bytes(self.take()?).into(),
            Layout::U8 => u8::from_le_bytes(self.take()?).into(),
            Layout::I16 => i16::from_le_bytes(self.take()?).into(),
            Layout::U16 => u16::from_le_bytes(self.take()?).into(),
            Layout::I32 => i32::from_le_bytes(self.take()?).into(),
            Layout::U32 => u32::from_le_bytes(self.take()?).into(),
            Layout::I64 => i64::from_le_bytes(self.take()?),
            Layout::U64 => match i64::from_le_bytes(self.take()?) {
                large @ ..0 => return Some(batches.put(column, Cell::Unsigned(large.cast_unsigned()))),
                small => small,
            },
            Layout::Float => return Some(batches.put(column, Cell::Float(f32::from_le_bytes(self.take()?)))),
            Layout::Double => return Some(batches.put(column, Cell::Double(f64::from_le_bytes(self.take()?)))),
            Layout::Bytes => return Some(batches.put(column, Cell::Bytes(self.bytes()?))),
            Layout::Time => match self.bytes()? {
                [] | [0, 0, 0, 0] => return Some(batches.put(column, Cell::ZeroDate)),
                parts => return Some(batches.put(column, Cell::Time(time(parts)?))),
            },
            Layout::Duration => return self.bytes().map(|_| batches.put(column, Cell::Unfit("a time with no date"))),
        };
        Some(batches.put(column, Cell::Integer(whole)))
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.values.split_first_chunk()?;
        self.values = rest;
        Some(*bytes)
    }

    #[inline(always)]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = match self.take()? {
            [short @ ..=0xFA] => short.into(),
            [0xFC] => u16::from_le_bytes(self.take()?).into(),
            [0xFD] => self.take().map(|[low, middle, high]| u32::from_le_bytes([low, middle, high, 0]))? as usize,
            [0xFE] => u64::from_le_bytes(self.take()?).try_into().ok()?,
            _ => return None,
        };
        self.values.split_off(..length)
    }
}

/// The parts that are zero are left off the end.
#[inline(always)]
fn time(parts: &[u8]) -> Option<Civil> {
    let (date, [hour, minute, second], micro) = match *parts {
        [a, b, c, d] => ([a, b, c, d], [0; 3], 0),
        [a, b, c, d, hour, minute, second] => ([a, b, c, d], [hour, minute, second], 0),
        [a, b, c, d, hour, minute, second, w, x, y, z] => {
            ([a, b, c, d], [hour, minute, second], u32::from_le_bytes([w, x, y, z]))
        }
        _ => return None,
    };
    let [low, high, month, day] = date;
    Some(Civil { year: u16::from_le_bytes([low, high]).into(), month, day, hour, minute, second, micro })
}

#[cfg(test)]
mod tests;
