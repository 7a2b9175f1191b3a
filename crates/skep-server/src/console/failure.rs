//! An error as the pages get it: `{message, hints, span}`.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use skep_error::{Error, Kind};

/// What a handler of the API gives.
pub(super) type Reply<T = Json<Value>> = Result<T, Failure>;

pub(super) struct Failure {
    status: StatusCode,
    error: Error,
}

impl Failure {
    pub(super) fn new(status: StatusCode, error: Error) -> Self {
        Self { status, error }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            Kind::Usage | Kind::Invalid | Kind::Unsupported => StatusCode::BAD_REQUEST,
            Kind::NotFound => StatusCode::NOT_FOUND,
            Kind::AlreadyExists | Kind::Interrupted => StatusCode::CONFLICT,
            Kind::Refused => StatusCode::FORBIDDEN,
            Kind::External | Kind::ClosedPipe | Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, error }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(error_json(&self.error))).into_response()
    }
}

fn error_json(error: &Error) -> Value {
    let span = error.span().map(|span| json!({ "start": span.start, "end": span.end }));
    json!({ "message": error.messages().join(": "), "hints": error.hints(), "span": span })
}
