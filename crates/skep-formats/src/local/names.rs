//! The names of a file's columns.

use std::collections::{HashMap, HashSet};

/// A heading as a column name: in lower case, with `_` between its words.
pub(super) fn tidy(heading: &str) -> String {
    let words = heading.split(|it: char| it.is_whitespace() || it.is_control() || it == '\u{feff}');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

/// What Hive calls a column that has no name.
pub(super) fn unnamed(position: usize) -> String {
    format!("_c{position}")
}

/// Numbers each name that repeats an earlier one in any case: `id`, `id_2`, `id_3`.
pub fn distinct_names(names: &[String]) -> Vec<String> {
    let mut taken: HashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
    let mut numbers = HashMap::new();
    let distinct = |name: &String| loop {
        let number = numbers.entry(name.to_lowercase()).and_modify(|number| *number += 1).or_insert(1_usize);
        let numbered = format!("{name}_{number}");
        if *number == 1 {
            return name.clone();
        } else if taken.insert(numbered.to_lowercase()) {
            return numbered;
        }
    };
    names.iter().map(distinct).collect()
}
