//! How MySQL reads values: as the fields of `LOAD DATA`, or as the literals of `INSERT`.

use crate::target::Syntax;

pub(super) const FIELDS: Syntax = Syntax {
    null: b"\\N",
    separator: b'\t',
    quote: None,
    before_hex: b"",
    escapes: &[(b'\\', b'\\'), (b'\t', b't'), (b'\n', b'n')],
};

pub(super) const LITERALS: Syntax = Syntax {
    null: b"NULL",
    separator: b',',
    quote: Some(b'\''),
    before_hex: b"X",
    escapes: &[(b'\\', b'\\'), (b'\'', b'\''), (0, b'0')],
};
