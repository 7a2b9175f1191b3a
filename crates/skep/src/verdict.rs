//! The exit code of a command that gives a verdict, such as whether two tables are equal.

use std::process::ExitCode;

use skep_error::{Kind, Result};

/// `printed` is how writing the report went. The verdict stands even if nobody reads to the end.
pub(crate) fn exit_code(is_good: bool, printed: Result<()>) -> Result<ExitCode> {
    match printed {
        Err(error) if error.kind() != Kind::ClosedPipe => Err(error),
        _ => Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}
