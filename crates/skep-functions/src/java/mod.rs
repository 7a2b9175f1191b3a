//! The small languages of Java that Hive's functions take as arguments.

pub(crate) mod date_pattern;
pub(crate) mod regex;
pub(crate) mod zone;
