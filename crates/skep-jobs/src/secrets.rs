//! Keeping passwords out of what is shown: those that are known, and those that a script spells out.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use skep_error::Error;

/// What is shown in place of a password that has no name.
pub const STARS: &str = "***";
/// A shorter value is hidden only where it is a whole word, or every `1` of a date would be.
const SHORT: usize = 6;

/// The ways in which shell scripts, URLs, SQL, JSON and options files give a password. Each group is one.
#[allow(clippy::expect_used, reason = "the patterns are constants, and the tests use each")]
static WRITTEN: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    let key = r"(?: pass(?:word|wd)? | pwd | pswd | _pw | secret(?:[._]?access)?(?:[._]?key)? | token )";
    let quoted = r#" '([^'\n]+)' | "((?:\\.|[^"\\\n])+)" "#;
    let word = format!(r#"(?: {quoted} | ( [^\s'"] (?:\S*[^\s;'")])? ) )"#);
    let gap = r"(?: \s | \\\n )+";
    // From the end of a program's name to one of its flags.
    let flags = r#"[\w}"-]* (?: \s (?: '[^'\n]*' | "[^"\n]*" | \\\n | [^\n;&|'"] )*? )?? \s"#;
    [
        format!(r#"{key} ["']? (?: (?: \s*[=:]\s* | \s+ ) (?:{quoted}) | = ((?:\\.|[^\s&;'"])+) )"#),
        format!(r"(?: - [\w.-]* {key} | \bbearer ) {gap} {word}"),
        r"://[^\s/:@]*:(\S+)@".to_owned(),
        format!(r"\b (?: mysql | mariadb | sshpass ) {flags} (?-i:-p) {word}"),
        format!(r"\b (?: beeline | sshpass ) {flags} (?-i:-p) {gap} {word}"),
        format!(r#"\b curl {flags} (?: -u | --user ) \s* ["']? [^\s:]+ : {word}"#),
    ]
    .map(|pattern| Regex::new(&format!("(?ix){pattern}")).expect("a valid pattern"))
});

/// Where a text spells out a password, or a variable that holds one. The places may overlap.
pub fn passwords_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = WRITTEN.iter().flat_map(|pattern| pattern.captures_iter(text));
    let values = found.filter_map(|groups| groups.iter().skip(1).flatten().next());
    // After a flag that takes no value comes the next flag.
    values.filter(|value| !value.as_str().starts_with("--")).map(|value| value.range())
}

/// Whether the text is just `${name}`, which gives nothing away.
pub fn is_variable(text: &str) -> bool {
    let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| name.chars().all(|it| it.is_alphanumeric() || "_:.".contains(it)))
}

/// The text, with stars for each password that it spells out.
pub fn mask(text: &str) -> String {
    let (mut masked, mut copied) = (String::new(), 0);
    for place in passwords_in(text).filter(|it| !is_variable(&text[it.clone()])).sorted_by_key(|it| it.start) {
        if place.start >= copied {
            masked.extend([&text[copied..place.start], STARS]);
        }
        copied = copied.max(place.end);
    }
    masked + &text[copied..]
}

/// Values in lower case, as names are shown, each with what stands for it. The longest come first.
#[derive(Default)]
pub struct Secrets(BTreeMap<(Reverse<usize>, String), String>);

impl Secrets {
    pub fn add(&mut self, shown_as: &str, value: &str) {
        for text in [value.to_ascii_lowercase(), value.trim().to_ascii_lowercase(), value.to_lowercase()] {
            if !text.trim().is_empty() {
                self.0.entry((Reverse(text.len()), text)).or_insert_with(|| shown_as.to_owned());
            }
        }
    }

    /// For a value that is pasted into SQL. A quote cuts it into tokens, and a message about syntax shows one of them.
    pub fn add_pasted(&mut self, shown_as: &str, value: &str) {
        self.add(shown_as, value);
        if value.contains(['\'', '"', '`', '\\']) {
            value.split(|it: char| !it.is_alphanumeric()).for_each(|token| self.add(shown_as, token));
        }
    }

    pub fn hide(&self, text: &str) -> String {
        self.replace(text, |_, shown_as| shown_as.to_owned())
    }

    pub fn hide_in(&self, error: Error) -> Error {
        error.reword(|text| self.hide(text)).mask(|text| self.replace(text, |value, _| "*".repeat(value.len())))
    }

    fn replace(&self, text: &str, stand_in: impl Fn(&str, &str) -> String) -> String {
        let lower = text.to_ascii_lowercase();
        let (mut hidden, mut copied) = (String::new(), 0);
        let is_word = |character: char| character.is_ascii_alphanumeric();
        for (at, _) in text.char_indices() {
            let is_here = |((_, value), _): &(&(_, String), _)| {
                lower[at..].strip_prefix(value.as_str()).is_some_and(|after| {
                    value.len() >= SHORT || !(lower[..at].ends_with(is_word) || after.starts_with(is_word))
                })
            };
            if let Some(((_, value), shown_as)) = self.0.iter().filter(|_| at >= copied).find(is_here) {
                hidden.extend([&text[copied..at], &stand_in(value, shown_as)]);
                copied = at + value.len();
            }
        }
        hidden + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_however_a_command_gives_it() {
        for command in [
            "mysql -uroot -phunter2 -e 'select 1'",
            "\"$MYSQL_BIN\" -e 'a; b' \\\n -p'hunter2 hunter2' shop",
            "mysqldump -phunter2; ls",
            "MYSQL_PWD=hunter2 mysql",
            "export DB_PASS=\"hunter2 \\\" hunter2\"",
            "sqoop import --password \\\n hunter2 --table t",
            "sqoop import --connect 'jdbc:mysql://db/shop?password=hunter2&a=1' --password=hunter2",
            "datax.py -p\"-Dpwd=hunter2 -Ddt=1\" job.json",
            "psql postgres://etl:hun@ter2@db/shop",
            "beeline -u 'jdbc:hive2://h/;password=hunter2' -n etl -p hunter2",
            "sshpass -p hunter2 scp a b",
            "curl -u etl:hunter2 -H 'Authorization: Bearer hunter2' -d '{\"token\": \"hunter2\"}' localhost",
            "AWS_SECRET_ACCESS_KEY=hunter2 aws s3 ls",
        ] {
            let masked = mask(command);
            assert!(masked.contains(STARS) && !masked.contains("hun") && !masked.contains("ter2"), "{masked}");
        }
        assert_eq!(mask("mysql -uroot -pab -P3306 shop; ls"), "mysql -uroot -p*** -P3306 shop; ls");
    }

    #[test]
    fn the_rest_of_a_command_stays() {
        for command in [
            "mysql -P3306 -p shop; mkdir -pv out",
            "sqoop import --connect jdbc:mysql://db:3306/shop --password-file /pw",
            "login --ask-pass --user etl --password \"${PW}\"",
        ] {
            assert_eq!(mask(command), command);
        }
    }

    #[test]
    fn a_short_value_is_hidden_only_as_a_word() {
        let mut secrets = Secrets::default();
        secrets.add("<a>", "ab");
        secrets.add("<b>", "Ünique");
        assert_eq!(secrets.hide("AB table xÜnique ünique"), "<a> table x<b> <b>");
    }
}
