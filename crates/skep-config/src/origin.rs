//! Where a setting came from.

use std::fmt;
use std::path::PathBuf;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Default,
    ConfigToml,
    /// One of Hadoop's XML files.
    File {
        path: PathBuf,
        line: usize,
    },
    Environment(&'static str),
    /// The running job, through the option or the field that is named.
    Job(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::ConfigToml => f.write_str("config.toml"),
            Self::File { path, line } => write!(f, "{}, line {line}", path.display()),
            Self::Environment(variable) => write!(f, "${variable}"),
            Self::Job(option) => f.write_str(option),
        }
    }
}

/// Where each of the settings that choose a cluster came from.
#[derive(Debug, Clone, Default)]
pub struct Origins {
    pub store: Origin,
    pub warehouse: Origin,
    pub catalog: Origin,
    pub keytab: Origin,
    pub cache: Origin,
    pub scheduler: Origin,
    /// The XML files that were read, each with what named its folder.
    pub files: Vec<(PathBuf, Origin)>,
}

impl Origins {
    /// Whether a setting is in force only because the environment points at a cluster's files.
    pub fn is_ambient(&self, origin: &Origin) -> bool {
        matches!(origin, Origin::File { .. }) && self.files.iter().all(|(_, by)| *by != Origin::ConfigToml)
    }
}
