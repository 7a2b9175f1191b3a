//! The passwords that people leave among the properties of tables.

use std::sync::LazyLock;

use regex::Regex;
use skep_formats::Properties;

const OTHER_KEYS: [&str; 5] = ["token", "credential", "jaas", "apikey", "api.key"];
/// As in `password=...`, `"secret": ...`, `://user:...@host` or Oracle's `thin:user/...@host`.
const IN_VALUE: &str = r#"(?i)(password|passwd|pwd|secret|token)\w*["']?\s*[=:]|://[^/\s]*:\S*@|jdbc:\S*@"#;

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
