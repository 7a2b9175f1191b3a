//! Why a job failed, on its way to the submitter. Ballista passes on only text, inside words of its own.

use ballista_core::error::BallistaError;
use datafusion::error::DataFusionError;
use serde::{Deserialize, Serialize};
use skep_engine::{in_our_words, ours_in};
use skep_error::Error;

const MARK: &str = "skep failure: ";

#[derive(Serialize, Deserialize)]
pub(crate) enum Failure {
    /// It would fail again.
    Error(Error),
    /// A frugal plan may fit.
    OutOfMemory(String),
    /// An executor left with a part of the job, which may succeed on the others.
    Lost(String),
}

impl Failure {
    fn of(error: &DataFusionError) -> Self {
        match error.find_root() {
            DataFusionError::ResourcesExhausted(detail) => Self::OutOfMemory(detail.clone()),
            // Ballista's errors name no source, so what they wrap has to be taken out.
            DataFusionError::External(cause) if let Some(theirs) = cause.downcast_ref() => match theirs {
                BallistaError::FetchFailed(..) => Self::Lost("one executor could not fetch rows from another".into()),
                BallistaError::DataFusionError(cause) => Self::of(cause),
                BallistaError::ArrowError(cause) => {
                    Self::Error(ours_in(&**cause).unwrap_or_else(|| Error::invalid(cause)))
                }
                _ => Self::Error(Error::external(theirs)),
            },
            _ => Self::Error(in_our_words(error)),
        }
    }

    pub(crate) fn write(&self) -> String {
        format!("{MARK}{}", serde_json::to_string(self).unwrap_or_default())
    }

    pub(crate) fn read(text: &str) -> Self {
        let ours = text.split_once(MARK).and_then(|(_, json)| serde_json::from_str(json).ok());
        ours.unwrap_or_else(|| Self::Error(Error::internal(text.lines().next().unwrap_or_default())))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        Self::of(&error)
    }
}
