//! Our errors on their way through DataFusion, and DataFusion's own in our words.

use std::error::Error as StdError;
use std::{io, iter};

use datafusion::error::DataFusionError;
use skep_error::Error;

/// Introduces a list on the lines that are left out.
const CONSUMERS_FOLLOW: &str = " with top memory consumers (across reservations) as:";

/// Wraps one of our errors so that [`from_datafusion`] gives it back whole.
pub fn to_datafusion(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

pub fn from_datafusion(error: DataFusionError) -> Error {
    in_our_words(&error)
}

pub fn in_our_words(error: &DataFusionError) -> Error {
    if let Some(ours) = ours_in(error) {
        return ours;
    }
    match error.find_root() {
        DataFusionError::ResourcesExhausted(detail) => {
            Error::external(without_ids(detail).trim_end_matches(CONSUMERS_FOLLOW))
                .hint("raise memory_mb under [engine] in config.toml, or filter and aggregate before joining")
        }
        DataFusionError::NotImplemented(what) => Error::unsupported(without_ids(what)),
        DataFusionError::Execution(message) => Error::invalid(message),
        DataFusionError::ArrowError(cause, _) => Error::invalid(cause),
        DataFusionError::IoError(cause) => Error::external(cause),
        DataFusionError::ParquetError(cause) => Error::external(cause),
        // The resolver has accepted the statement, so a plan that DataFusion turns down is our fault.
        _ => Error::internal(without_ids(&error.find_root().message())),
    }
}

/// The first line of a message, with the numbers taken off column ids such as `total#12`.
fn without_ids(message: &str) -> String {
    let mut pieces = message.lines().next().unwrap_or_default().split('#');
    let start = pieces.next().unwrap_or_default();
    iter::once(start).chain(pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit()))).collect()
}

/// The error of ours that another one wraps, however deep.
pub fn ours_in(error: &(dyn StdError + 'static)) -> Option<Error> {
    let mut causes =
        iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            // The source of an I/O error skips the error that it wraps.
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        });
    causes.find_map(|cause| cause.downcast_ref::<Error>()).cloned()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::error::ArrowError;
    use skep_error::Kind;

    use super::*;

    #[test]
    fn our_errors_come_back_whole() {
        let ours = || Error::refused("7.5 does not fit int").hint("widen the column");
        let wrapped = [
            to_datafusion(ours()),
            DataFusionError::Shared(Arc::new(to_datafusion(ours()).context("while joining"))),
            DataFusionError::Shared(Arc::new(to_datafusion(ours()))).context("while sorting"),
            ArrowError::ExternalError(Box::new(to_datafusion(ours()))).into(),
            io::Error::other(ours()).into(),
        ];
        for error in wrapped.map(from_datafusion) {
            assert_eq!(
                (error.kind(), error.messages(), error.hints()),
                (Kind::Refused, ours().messages(), ours().hints())
            );
        }
    }

    #[test]
    fn column_ids_stay_out_of_messages() {
        let error = from_datafusion(DataFusionError::NotImplemented("sum(total#12) over day#7".to_owned()));
        assert_eq!(error.to_string(), "sum(total) over day");
    }

    #[test]
    fn running_out_of_memory_names_a_way_out() {
        let exhausted = DataFusionError::ResourcesExhausted("no room for 8 MB".to_owned());
        let error = from_datafusion(DataFusionError::Shared(Arc::new(exhausted)));
        assert_eq!(error.to_string(), "no room for 8 MB");
        assert_eq!(error.hints().len(), 1);
    }
}
