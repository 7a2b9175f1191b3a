//! Delimiters and NULL tokens, as Sqoop spells them.

use skep_error::{Error, Result};
use skep_formats::{Dialect, Quoting};

use super::{Arguments, Flag};
use crate::java;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Delimiters {
    pub(crate) field: char,
    pub(crate) line: char,
    pub(crate) escape: Option<char>,
    pub(crate) encloser: Option<char>,
    /// Or only around values that hold a delimiter.
    pub(crate) always_encloses: bool,
}

impl Delimiters {
    const PLAIN: Self = Self { field: ',', line: '\n', escape: None, encloser: None, always_encloses: false };
    const MYSQL: Self = Self { escape: Some('\\'), encloser: Some('\''), ..Self::PLAIN };
    pub(crate) const HIVE: Self = Self { field: '\u{1}', ..Self::PLAIN };

    /// With Sqoop's default tokens for NULL.
    pub(crate) fn dialect(self) -> Dialect {
        let enclosing = if self.always_encloses { Quoting::Always } else { Quoting::Optional };
        Dialect {
            field_delimiter: self.field.to_string(),
            line_delimiter: self.line.to_string(),
            escape: self.escape,
            quoting: self.encloser.map_or(Quoting::None, enclosing),
            ..Dialect::default()
        }
    }

    /// `flags` are those of the field, the line, the escape, the encloser and the optional encloser.
    fn with(self, arguments: &Arguments, flags: [Flag; 5]) -> Self {
        // The parser has refused any that is not valid.
        let [field, line, escape, always, optional] =
            flags.map(|flag| arguments.value(flag).and_then(|value| character(flag, value).ok()));
        let is_set = |c: &char| *c != '\0';
        let (always, optional) = (always.filter(is_set), optional.filter(is_set));
        Self {
            field: field.unwrap_or(self.field),
            line: line.unwrap_or(self.line),
            escape: escape.filter(is_set).or(self.escape),
            encloser: always.or(optional).or(self.encloser),
            always_encloses: always.is_some() || (optional.is_none() && self.always_encloses),
        }
    }
}

const OUTPUT: [Flag; 5] =
    [Flag::FieldsTerminatedBy, Flag::LinesTerminatedBy, Flag::EscapedBy, Flag::EnclosedBy, Flag::OptionallyEnclosedBy];
const INPUT: [Flag; 5] = [
    Flag::InputFieldsTerminatedBy,
    Flag::InputLinesTerminatedBy,
    Flag::InputEscapedBy,
    Flag::InputEnclosedBy,
    Flag::InputOptionallyEnclosedBy,
];

impl Arguments {
    pub(crate) fn names_output_delimiters(&self) -> bool {
        self.has(Flag::MysqlDelimiters) || OUTPUT.iter().any(|flag| self.has(*flag))
    }

    /// Those that files are written with.
    pub(crate) fn output_delimiters(&self) -> Delimiters {
        if self.has(Flag::MysqlDelimiters) { Delimiters::MYSQL } else { Delimiters::PLAIN.with(self, OUTPUT) }
    }

    /// Those that files are read with. Each falls back to the one for output.
    pub(crate) fn input_delimiters(&self) -> Delimiters {
        self.output_delimiters().with(self, INPUT)
    }

    /// A NULL token or a replacement. Sqoop pastes these into Java source, so their escapes are Java's.
    pub(crate) fn token(&self, flag: Flag) -> Option<String> {
        self.value(flag).map(java::unescape)
    }

    /// The delimiters of which only the first character counts, each with that character.
    pub(crate) fn shortened_delimiters(&self) -> impl Iterator<Item = (Flag, char)> {
        OUTPUT.into_iter().chain(INPUT).filter_map(|flag| {
            let mut chars = self.value(flag)?.chars();
            chars.next().filter(|first| *first != '\\' && chars.next().is_some()).map(|first| (flag, first))
        })
    }
}

pub(super) fn character(flag: Flag, value: &str) -> Result<char> {
    let code = |digits: &str, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
    let found = match value.strip_prefix('\\') {
        None => value.chars().next(),
        Some("" | "\\") => Some('\\'),
        Some(hex) if hex.starts_with("0x") || hex.starts_with("0X") => code(&hex[2..], 16),
        Some(octal) if octal.starts_with('0') => code(octal, 8),
        Some(name) => name.parse().ok().and_then(java::escaped),
    };
    found.ok_or_else(|| {
        Error::usage(format!("{flag} takes one character, not '{value}'"))
            .hint(r"write the character itself, '\t', '\n', an octal code such as '\001', or a hex one such as '\0x01'")
    })
}
