//! The server's side of a call: its one argument, and the answer to it.

use std::io::Read;

use skep_error::{Error, Result};
use thrift::ApplicationErrorKind;
use thrift::protocol::{TInputProtocol, TMessageIdentifier, TMessageType, TOutputProtocol, TType};

use crate::call::ApplicationException;
use crate::value::invalid;
use crate::{Reader, Unknown, Value, WireResult, Writer, begin_field, end_struct};

/// A call of which only the header has been read.
pub struct Received<'a> {
    header: TMessageIdentifier,
    reader: Reader<'a>,
}

/// Why a call gets an exception that its method does not declare.
#[derive(Debug, Clone, Copy)]
pub enum Refusal {
    UnknownMethod = ApplicationErrorKind::UnknownMethod as isize,
    Failed = ApplicationErrorKind::InternalError as isize,
    Unreadable = ApplicationErrorKind::ProtocolError as isize,
}

impl<'a> Received<'a> {
    /// `limit` counts the bytes of the message and the memory of its collections.
    pub fn read(source: &'a mut dyn Read, limit: usize) -> Result<Self> {
        let mut reader = Reader::with_limit(source, limit).map_err(unreadable)?;
        let header = reader.protocol.read_message_begin().map_err(unreadable)?;
        if header.message_type != TMessageType::Call {
            return Err(unreadable(invalid("it is not a call")));
        }
        Ok(Self { header, reader })
    }

    pub fn method(&self) -> &str {
        &self.header.name
    }

    /// Reads the rest of the call, and gives the argument with the id 1, or else its default.
    pub fn argument<T: Value + Default>(&mut self) -> Result<T> {
        let mut argument = T::default();
        let read = self.reader.fields(|reader, id, kind| match id {
            1 if kind == T::TYPE => T::read(reader).map(|value| argument = value),
            _ => Unknown::default().keep(reader, id, kind),
        });
        // To the protocol, a message that reaches the limit merely ends too soon.
        read.or_else(|error| self.reader.check_room(1).and(Err(error))).map_err(unreadable)?;
        Ok(argument)
    }

    /// Appends a reply to `out`. `write` gives the struct that the method returns.
    pub fn reply(&self, out: Vec<u8>, write: impl FnOnce(&mut Writer) -> WireResult<()>) -> Result<Vec<u8>> {
        self.message(TMessageType::Reply, out, |writer| {
            begin_field(writer, 0, TType::Struct)?;
            write(writer)?;
            end_struct(writer)
        })
    }

    /// Appends an exception to `out`.
    pub fn refuse(&self, out: Vec<u8>, refusal: Refusal, message: String) -> Result<Vec<u8>> {
        let exception = ApplicationException { message, kind: refusal as i32, unknown: Unknown::default() };
        self.message(TMessageType::Exception, out, |writer| exception.write(writer))
    }

    fn message(
        &self,
        message_type: TMessageType,
        out: Vec<u8>,
        write: impl FnOnce(&mut Writer) -> WireResult<()>,
    ) -> Result<Vec<u8>> {
        let mut writer = Writer::new(out, true);
        let header = TMessageIdentifier { message_type, ..self.header.clone() };
        writer.write_message_begin(&header).and_then(|()| write(&mut writer)).map_err(Error::internal)?;
        Ok(writer.transport)
    }
}

fn unreadable(error: thrift::Error) -> Error {
    let cause = match error {
        thrift::Error::Transport(error) => error.message,
        thrift::Error::Protocol(error) => error.message,
        other => other.to_string(),
    };
    Error::invalid(cause).context("the call cannot be read")
}
