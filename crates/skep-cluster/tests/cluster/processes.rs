//! Joining, leaving, failing and securing.
