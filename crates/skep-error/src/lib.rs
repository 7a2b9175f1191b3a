//! The one error type: what failed, where, and the way out.
