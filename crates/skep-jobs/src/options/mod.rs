//! The options of an import and an export, as flags of a command and as keys of a pipeline's step.

mod export;
mod import;
mod keys;
pub mod values;

use skep_error::{Error, Result};

pub use self::export::ExportOptions;
pub use self::import::{ImportOptions, TableFormat};
pub use self::keys::in_file_terms;

/// Refuses more than one of these flags. On a command line, clap has done so already.
fn at_most_one(flags: &[(&str, bool)]) -> Result<()> {
    let mut given = flags.iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag);
    match (given.next(), given.next()) {
        (Some(one), Some(other)) => Err(Error::usage(format!("{one} cannot be used with {other}"))),
        _ => Ok(()),
    }
}
