//! Databases, to and from Arrow.
