//! Sessions, statements, the resolver, scans and writes.
