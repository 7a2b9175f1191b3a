//! The passwords that people leave in statements and among the properties of tables.

use std::sync::LazyLock;

use regex::Regex;
use skep_formats::Properties;

const OTHER_KEYS: [&str; 5] = ["token", "credential", "jaas", "apikey", "api.key"];
/// As in `password=...`, `"secret": ...`, `://user:...@host` or Oracle's `thin:user/...@host`.
const IN_VALUE: &str = r#"(?i)(password|passwd|pwd|secret|token)\w*["']?\s*[=:]|://[^/\s]*:\S*@|jdbc:\S*@"#;

/// Stars out passwords, and the value of a SET whose key names a secret. Every byte keeps its place.
pub fn mask_secrets(text: &str) -> String {
    let is_set = text.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("set"));
    match text.split_once('=') {
        Some((key, value)) if is_set && skep_config::names_a_secret(key) => {
            format!("{key}={}", "*".repeat(value.len()))
        }
        _ => skep_hiveql::mask_passwords(text).into_owned(),
    }
}

/// Replaces each value that is a secret, or holds one, with stars. For whatever shows properties to a client.
pub fn mask_properties(properties: &mut Properties) {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(IN_VALUE).ok());
    for (key, value) in properties {
        let key = key.to_lowercase();
        if skep_config::names_a_secret(&key)
            || OTHER_KEYS.iter().any(|word| key.contains(word))
            || PATTERN.as_ref().is_none_or(|pattern| pattern.is_match(value))
        {
            "***".clone_into(value);
        }
    }
}
