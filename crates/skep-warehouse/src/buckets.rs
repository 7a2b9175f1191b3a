//! How the rows of a bucketed table are divided between its files, and what those files are called.

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::Column;

/// Hive's `CLUSTERED BY ... SORTED BY ... INTO n BUCKETS`. This is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buckets {
    pub count: u32,
    /// With their types, on which a row's bucket depends.
    pub keys: Vec<Column>,
    pub order: Vec<SortKey>,
    pub hash: BucketHash,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SortKey {
    pub column: Column,
    pub descending: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BucketHash {
    /// `bucketing_version` 1, the only one before Hive 3.
    Java,
    #[default]
    Murmur,
}

impl BucketHash {
    /// The table property that chooses it.
    pub const PROPERTY: &str = "bucketing_version";
}

impl Buckets {
    /// The bucket that a name such as `000003_0_copy_1.gz` claims, and what follows its first dot.
    pub fn of_file(name: &str) -> Option<(u32, &str)> {
        let (stem, rest) = name.split_once('.').unwrap_or((name, ""));
        let (bucket, attempt) = stem.split_once("_copy_").map_or(stem, |(first, _)| first).split_once('_')?;
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        Some((bucket.parse().ok().filter(|_| is_number(bucket) && is_number(attempt))?, rest))
    }

    pub(crate) fn check_columns(&self, columns: &[Column]) -> Result<()> {
        let is_gone = |key: &&Column| !columns.iter().any(|it| it.name == key.name && it.hive_type == key.hive_type);
        match self.keys.iter().chain(self.order.iter().map(|key| &key.column)).find(is_gone) {
            Some(Column { name, hive_type, .. }) => {
                Err(Error::refused(format!("the table's buckets depend on the column `{name}` {hive_type}"))
                    .hint("ALTER TABLE ... NOT CLUSTERED first, and CLUSTERED BY again afterwards"))
            }
            None => Ok(()),
        }
    }
}
