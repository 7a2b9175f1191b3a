//! Calling a method, and the ways in which that can fail.

use std::io::{Read, Write};

use thrift::ApplicationErrorKind;
use thrift::protocol::{TInputProtocol, TMessageIdentifier, TMessageType, TOutputProtocol, TType};

use crate::value::invalid;
use crate::{Reader, Unknown, Value, WireResult, Writer, structs};

structs! {
    /// Each of Hive's exceptions starts with its message.
    struct Exception { 1 message: String }
    pub(crate) struct ApplicationException { 1 message: String, 2 kind: i32 }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// The stream failed or held nonsense, and is of no more use. The method may have run.
    Broken(String),
    UnknownMethod,
    /// One of the exceptions that the method declares, by its id in the `throws` clause.
    Thrown {
        id: i16,
        message: String,
    },
    /// An exception that it does not declare.
    Crashed(String),
}

pub trait Argument {
    fn write_argument(&self, id: i16, writer: &mut Writer) -> WireResult<()>;
}

impl<T: Value> Argument for T {
    fn write_argument(&self, id: i16, writer: &mut Writer) -> WireResult<()> {
        self.write_field(id, writer)
    }
}

/// Sends arguments with the ids 1, 2 and so on. The answer is `None` from a `void` method, and for Java's null.
pub fn call<T: Value>(
    stream: &mut (impl Read + Write),
    method: &str,
    sequence: i32,
    arguments: &[&dyn Argument],
) -> Result<Option<T>, Failure> {
    let sent = send(stream, TMessageIdentifier::new(method, TMessageType::Call, sequence), arguments);
    sent.and_then(|()| receive(stream, sequence)).map_err(|error| {
        Failure::Broken(match error {
            thrift::Error::Transport(error) if error.kind == thrift::TransportErrorKind::EndOfFile => {
                "the connection was closed".to_owned()
            }
            thrift::Error::Transport(error) => error.message,
            thrift::Error::Protocol(error) => format!("the answer cannot be read: {}", error.message),
            other => other.to_string(),
        })
    })?
}

fn send(stream: &mut impl Write, header: TMessageIdentifier, arguments: &[&dyn Argument]) -> WireResult<()> {
    let mut writer = Writer::new(Vec::new(), true);
    writer.write_message_begin(&header)?;
    (1..).zip(arguments).try_for_each(|(id, argument)| argument.write_argument(id, &mut writer))?;
    writer.write_field_stop()?;
    stream.write_all(&writer.transport)?;
    Ok(stream.flush()?)
}

fn receive<T: Value>(stream: &mut impl Read, sequence: i32) -> WireResult<Result<Option<T>, Failure>> {
    let mut reader = Reader::new(stream)?;
    let header = reader.protocol.read_message_begin()?;
    match header.message_type {
        TMessageType::Exception => {
            let ApplicationException { message, kind, .. } = Value::read(&mut reader)?;
            let is_unknown = kind == ApplicationErrorKind::UnknownMethod as i32;
            Ok(Err(if is_unknown { Failure::UnknownMethod } else { Failure::Crashed(message) }))
        }
        TMessageType::Reply if header.sequence_number == sequence => {
            let mut outcome = Ok(None);
            reader.fields(|reader, id, kind| match (id, kind) {
                (0, _) if kind == T::TYPE => T::read(reader).map(|answer| outcome = Ok(Some(answer))),
                (0, _) => Err(invalid(format!("it is {kind}, and not {}", T::TYPE))),
                (_, TType::Struct) => Exception::read(reader)
                    .map(|Exception { message, .. }| outcome = Err(Failure::Thrown { id, message })),
                _ => Unknown::default().keep(reader, id, kind),
            })?;
            Ok(outcome)
        }
        _ => Err(invalid("it belongs to another call")),
    }
}
