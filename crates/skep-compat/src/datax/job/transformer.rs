//! The parameters of the built-in transformers.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use fancy_regex::Regex;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::java::regex;

use super::keys::Field;

const MAX_PADDED_LENGTH: usize = 65_535;

#[derive(Clone)]
pub(crate) struct Transformer {
    pub(crate) column: usize,
    pub(crate) action: Action,
}

#[derive(Clone)]
pub(crate) enum Action {
    Edit(Edit),
    /// Drops the rows that pass the test.
    Filter(Test),
}

/// Places and lengths are in UTF-16 units, as Java counts.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Edit {
    Substring { start: usize, length: usize },
    Replace { start: usize, length: usize, text: String },
    Pad { on_left: bool, length: usize, pad: String },
    Digest { is_md5: bool, in_capitals: bool },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Test {
    Like { pattern: Pattern, is_negated: bool },
    Compare { comparison: Comparison, value: String },
}

/// A place in [`COMPARISONS`].
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Comparison(usize);

impl Comparison {
    pub(crate) fn passing(self) -> &'static [Ordering] {
        COMPARISONS[self.0].1
    }
}

/// It serializes as it was written.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Pattern {
    written: String,
    pub(crate) whole: Regex,
}

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(written: String) -> Result<Self> {
        // Alone first, or a stray bracket could pair with one of these.
        regex::compile(&written)?;
        Ok(Self { whole: regex::compile(&format!(r"\A(?:{written})\z"))?, written })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.written
    }
}

const COMPARISONS: [(&str, &[Ordering]); 9] = [
    ("like", &[]),
    ("not like", &[]),
    (">", &[Greater]),
    ("<", &[Less]),
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("=", &[Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
];

impl Transformer {
    pub(super) fn read(field: Field) -> Result<Self> {
        let transformer = field.object(&["name", "parameter"], &[])?;
        let name = transformer.need("name")?;
        if name.name()? == "dx_groovy" {
            return Err(name
                .unsupported("the transformer dx_groovy")
                .hint("do its work in the reader's `column` or `querySql`, or in HiveQL afterwards"));
        }
        let counts = [("dx_substr", 2), ("dx_replace", 3), ("dx_pad", 3), ("dx_filter", 2), ("dx_digest", 2)];
        let (known, count) = name.choice(&counts.map(|(name, count)| (name, (name, count))))?;
        let parameters = transformer.need("parameter")?.object(&["columnIndex", "paras"], &[])?;
        let list = parameters.need("paras")?;
        let paras = list.list();
        if paras.len() != count {
            return Err(list.error(format!("of {known} must have {count} values")));
        }
        let action = match known {
            "dx_filter" => Action::Filter(test(paras[0], paras[1])?),
            _ => Action::Edit(edit(known, &paras)?),
        };
        Ok(Self { column: parameters.need("columnIndex")?.number()?, action })
    }
}

fn edit(name: &str, paras: &[Field]) -> Result<Edit> {
    Ok(match name {
        "dx_substr" => Edit::Substring { start: paras[0].number()?, length: paras[1].number()? },
        "dx_replace" => {
            Edit::Replace { start: paras[0].number()?, length: paras[1].number()?, text: paras[2].text()?.to_owned() }
        }
        "dx_pad" => match (paras[1].number()?, paras[2].text()?) {
            (length @ ..=MAX_PADDED_LENGTH, pad) if !pad.is_empty() => {
                Edit::Pad { on_left: paras[0].choice(&[("l", true), ("r", false)])?, length, pad: pad.to_owned() }
            }
            _ => {
                return Err(
                    paras[1].error(format!("needs a length of up to {MAX_PADDED_LENGTH}, and text to pad with"))
                );
            }
        },
        _ => Edit::Digest {
            is_md5: paras[0].choice(&[("md5", true), ("sha1", false)])?,
            in_capitals: paras[1].choice(&[("toUpperCase", true), ("toLowerCase", false)])?,
        },
    })
}

fn test(operator: Field, value: Field) -> Result<Test> {
    let comparisons: Vec<_> =
        COMPARISONS.iter().zip(0..).map(|((name, _), place)| (*name, Comparison(place))).collect();
    let (comparison, text) = (operator.choice(&comparisons)?, value.text()?.to_owned());
    if !comparison.passing().is_empty() {
        return Ok(Test::Compare { comparison, value: text });
    }
    let is_negated = !operator.name()?.eq_ignore_ascii_case("like");
    Ok(Test::Like { pattern: Pattern::try_from(text).map_err(|error| value.place(error))?, is_negated })
}
