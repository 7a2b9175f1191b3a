//! Keeps the list in `docs/functions.md` the same as the registry. Run with `UPDATE_DOCS=1` to rewrite it.

use std::fs;

use skep_functions::{FunctionKind, functions};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
const MARK: &str = "<!-- The rest is generated: UPDATE_DOCS=1 cargo test -p skep-functions -->\n";

#[test]
fn the_manual_lists_every_function() {
    let manual = fs::read_to_string(PATH).unwrap();
    let mut expected = format!("{}{MARK}", manual.split_once(MARK).unwrap().0);
    for (kind, title) in [
        (FunctionKind::Scalar, "Scalar functions"),
        (FunctionKind::Aggregate, "Aggregate functions"),
        (FunctionKind::Window, "Window functions"),
        (FunctionKind::Table, "Table functions"),
    ] {
        expected += &format!("\n## {title}\n\n| Function | Result |\n|---|---|\n");
        for function in functions().filter(|function| function.kind() == kind) {
            expected += &format!("| `{}` | {} |\n", function.signature(), function.description);
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(PATH, expected).unwrap();
    }
    assert!(manual == expected, "docs/functions.md is out of date: run this test with UPDATE_DOCS=1");
}
