//! HiveQL text to a syntax tree.
