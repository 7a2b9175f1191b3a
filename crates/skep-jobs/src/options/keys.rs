//! Errors that name flags, for someone who wrote keys in a file.

use std::sync::LazyLock;

use clap::{Args, Command};
use itertools::Itertools;
use skep_error::Error;

use super::{ExportOptions, ImportOptions};

/// The name of each flag, and whether it takes a value.
static FLAGS: LazyLock<Vec<(String, bool)>> = LazyLock::new(|| {
    let commands = [ImportOptions::augment_args, ExportOptions::augment_args].map(|add| add(Command::new("")));
    let flags = commands.iter().flat_map(Command::get_arguments);
    flags.filter_map(|flag| Some((flag.get_long()?.to_owned(), flag.get_action().takes_values()))).collect()
});

/// Turns `--merge-key id` into `merge_key = "id"`, and so on.
pub fn in_file_terms(error: Error) -> Error {
    error.reword(reword)
}

fn reword(text: &str) -> String {
    let (mut words, mut result) = (text.split(' ').peekable(), Vec::new());
    while let Some(word) = words.next() {
        let (bare, end) = without_punctuation(word);
        let Some((flag, takes_value)) = FLAGS.iter().find(|(flag, _)| bare.strip_prefix("--") == Some(flag)) else {
            result.push(word.to_owned());
            continue;
        };
        let key = if flag == "var" { "vars".to_owned() } else { flag.replace('-', "_") };
        let is_value = |next: &&str| {
            let next = without_punctuation(next).0;
            (flag == "into" && next != "is") || next.contains(|it: char| !it.is_lowercase() && it != '`')
        };
        result.push(match words.next_if(|next| *takes_value && end.is_empty() && is_value(next)) {
            Some(next) => {
                let (value, end) = without_punctuation(next);
                let value = match value.split_once('=') {
                    Some((name, value)) => format!("{{ {name} = \"{value}\" }}"),
                    None if value == "N" || value.starts_with(['\'', '"']) || value.parse::<u64>().is_ok() => {
                        value.to_owned()
                    }
                    None => format!("\"{value}\""),
                };
                // A quoted space has been split in two.
                let rest = words.next_if(|_| value == "'" || value == "\"").map(|rest| format!(" {rest}"));
                match rest {
                    Some(rest) => format!("{key} = {value}{rest}"),
                    None => format!("`{key} = {value}`{end}"),
                }
            }
            None if *takes_value => format!("`{key}`{end}"),
            None => format!("`{key} = true`{end}"),
        });
    }
    result.iter().join(" ")
}

fn without_punctuation(word: &str) -> (&str, &str) {
    word.split_at(word.trim_end_matches([',', ';', ':', ')']).len())
}

#[cfg(test)]
mod tests {
    use super::reword;

    #[test]
    fn flags_become_keys() {
        for (flags, keys) in [
            ("--append, or --merge-key COLUMNS", r#"`append = true`, or `merge_key = "COLUMNS"`"#),
            ("add --partition dt=VALUE", r#"add `partition = { dt = "VALUE" }`"#),
            ("--lookback needs --incremental", "`lookback` needs `incremental`"),
            ("write --into ods, or --max-rejects N", r#"write `into = "ods"`, or `max_rejects = N`"#),
            ("use --replace-delimiters ' '", "use replace_delimiters = ' '"),
            ("skep recover --abandon 1 -- 中文", "skep recover --abandon 1 -- 中文"),
        ] {
            assert_eq!(reword(flags), keys);
        }
    }
}
