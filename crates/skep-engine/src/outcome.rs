//! What a statement gives back.

use crate::{Rows, Written};

pub enum Outcome {
    Done,
    Rows(Rows),
    Written { target: String, written: Written },
}
