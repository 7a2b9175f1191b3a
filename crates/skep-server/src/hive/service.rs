//! TCLIService: what answers each call, whichever transport it came by.

use std::io::Read;

use skep_error::{Error, Result};
use skep_thrift::{Received, Refusal, Value, Writer};

use super::caller::Caller;
use super::messages::{Info, Nothing, OfOperation, OfSession, OperationHandle, QueryId, Status};
use super::{info, searches, statements};

/// The fields of a response that follow its status, and the end of its struct.
pub(super) trait Response {
    fn write_to(&self, writer: &mut Writer) -> Result<()>;
}

impl<T: Value> Response for T {
    fn write_to(&self, writer: &mut Writer) -> Result<()> {
        self.write(writer).map_err(Error::internal)
    }
}

/// One call, and the buffer to which its answer is appended.
pub(super) struct Exchange<'a> {
    call: Received<'a>,
    out: Vec<u8>,
    is_understood: bool,
}

impl<'a> Exchange<'a> {
    /// Reads a call and appends the answer to `out`. Also says whether the call was read to its end.
    pub(super) fn run(caller: &mut Caller, source: &'a mut dyn Read, out: Vec<u8>) -> Result<(Vec<u8>, bool)> {
        let mut exchange = Self { call: Received::read(source, caller.message_limit())?, out, is_understood: true };
        exchange.dispatch(caller)?;
        Ok((exchange.out, exchange.is_understood))
    }

    fn dispatch(&mut self, caller: &mut Caller) -> Result<()> {
        let sessions = caller.sessions();
        let done = |()| Nothing::default();
        match self.call.method() {
            "OpenSession" => self.respond_or(&Caller::refused_session(), |request| caller.open_session(&request)),
            _ if !caller.is_logged_in() => {
                self.refuse(Refusal::Failed, |_| "the first call must be OpenSession, with the password".to_owned())
            }
            "CloseSession" => self.respond(|OfSession { session, .. }| caller.close_session(&session).map(done)),
            "GetInfo" => self.respond_or(&Info::text(""), |request| info::get(sessions, &request)),
            // The names of the application and its user serve only Hive's own logs.
            "SetClientInfo" => self.respond(|OfSession { session, .. }| session.find(sessions).map(drop).map(done)),
            "ExecuteStatement" => self.respond(|request| statements::execute(sessions, request)),
            "GetOperationStatus" => self.on_operation(|handle| Ok(statements::status(&*handle.find(sessions)?))),
            "GetResultSetMetadata" => self.on_operation(|handle| statements::describe(&*handle.find(sessions)?)),
            "FetchResults" => self.respond(|request| statements::fetch(sessions, &request)),
            "CancelOperation" => self.on_operation(|handle| handle.find(sessions).map(|it| it.cancel()).map(done)),
            "CloseOperation" => self.on_operation(|handle| handle.close(sessions).map(done)),
            "GetQueryId" => {
                self.with_request(|call, out, OfOperation { operation, .. }| match operation.find(sessions) {
                    Ok(found) => {
                        call.reply(out, |to| QueryId { id: found.id().to_string(), ..QueryId::default() }.write(to))
                    }
                    Err(error) => call.refuse(out, Refusal::Failed, error.to_string()),
                })
            }
            "GetCatalogs" => self.respond(|request| searches::catalogs(sessions, &request)),
            "GetTableTypes" => self.respond(|request| searches::table_types(sessions, &request)),
            "GetTypeInfo" => self.respond(|request| searches::type_info(sessions, &request)),
            "GetSchemas" => self.respond(|request| searches::schemas(sessions, request)),
            "GetTables" => self.respond(|request| searches::tables(sessions, request)),
            "GetColumns" => self.respond(|request| searches::columns(sessions, request)),
            "GetFunctions" => self.respond(|request| searches::functions(sessions, request)),
            "GetPrimaryKeys" => self.respond(|request| searches::primary_keys(sessions, request)),
            "GetCrossReference" => self.respond(|request| searches::cross_reference(sessions, request)),
            "GetDelegationToken" | "RenewDelegationToken" | "CancelDelegationToken" => self.respond(|_: Nothing| {
                Err::<Nothing, _>(Error::unsupported("the server has no delegation tokens").hint("use its password"))
            }),
            _ => self.refuse(Refusal::UnknownMethod, |method| format!("Invalid method name: '{method}'")),
        }
    }

    fn on_operation<R: Response>(&mut self, answer: impl FnOnce(&OperationHandle) -> Result<R>) -> Result<()> {
        self.respond(|request: OfOperation| answer(&request.operation))
    }

    fn respond<T: Value + Default, R: Response>(&mut self, answer: impl FnOnce(T) -> Result<R>) -> Result<()> {
        self.respond_or(&Nothing::default(), answer)
    }

    /// `required` has the fields without which drivers would not read as far as the error.
    fn respond_or<T: Value + Default, R: Response>(
        &mut self,
        required: &impl Value,
        answer: impl FnOnce(T) -> Result<R>,
    ) -> Result<()> {
        self.with_request(|call, out, request| {
            call.reply(out, |writer| {
                let start = writer.transport.len();
                Status::default().write_field(1, writer)?;
                let Err(error) = answer(request).and_then(|response| response.write_to(writer)) else { return Ok(()) };
                writer.transport.truncate(start);
                Status::failed(&error).write_field(1, writer)?;
                required.write(writer)
            })
        })
    }

    fn refuse(&mut self, refusal: Refusal, message: impl FnOnce(&str) -> String) -> Result<()> {
        self.with_request(|call, out, _: Nothing| call.refuse(out, refusal, message(call.method())))
    }

    fn with_request<T: Value + Default>(
        &mut self,
        answer: impl FnOnce(&Received, Vec<u8>, T) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let (out, request) = (std::mem::take(&mut self.out), self.call.argument());
        self.is_understood = request.is_ok();
        self.out = match request {
            Ok(request) => answer(&self.call, out, request)?,
            Err(error) => self.call.refuse(out, Refusal::Unreadable, error.to_string())?,
        };
        Ok(())
    }
}
