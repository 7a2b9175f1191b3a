//! Differences, in words.

use skep_types::quote_value;

use super::{Change, Counts, Difference, Finding, Value, Verified, Verify};
use crate::words::count;

/// How many characters are shown before the first one at which two long values differ.
const LEAD: usize = 30;

impl Verified {
    /// Such as `2 missing rows, 1 changed row`.
    pub fn findings(&self) -> String {
        let Counts { missing, extra, changed, doubled } = self.counts;
        let kinds =
            [(missing, "missing row"), (extra, "extra row"), (changed, "changed row"), (doubled, "doubled row")];
        let kinds = kinds.into_iter().chain([(self.missing_columns.len() as u64, "missing column")]);
        let found: Vec<_> = kinds.filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
        found.join(", ")
    }

    /// A line for each missing column, and for each difference that was kept.
    pub fn lines(&self, job: &Verify) -> impl Iterator<Item = String> {
        let (source, against) = (job.source_name(), &job.against);
        let source = if source == against.to_string() { "the source".to_owned() } else { source };
        let columns = self.missing_columns.iter().map(move |name| format!("missing  column {name}: not in {against}"));
        let rows = self.differences.iter().map(move |Difference { finding, key, rows }| {
            let sides = |[old, new]: [String; 2]| format!("{old} in {source}, {new} in {against}");
            let detail = match (finding, rows) {
                (Finding::Changed(changes), _) => {
                    let change = |it: &Change| format!("{} is {}", it.column, sides(contrast(&it.values)));
                    changes.iter().map(change).collect::<Vec<_>>().join("; ")
                }
                (_, [1, 0]) => format!("only in {source}"),
                (_, [0, 1]) => format!("only in {against}"),
                _ => sides(rows.map(|rows| count(rows, "row"))),
            };
            let key: Vec<_> = key.iter().map(|(name, value)| format!("{name} = {}", show(value, 0))).collect();
            format!("{:8} {}{}{detail}", finding.name(), key.join(", "), if key.is_empty() { "" } else { ": " })
        });
        columns.chain(rows)
    }
}

/// Long values are shown from shortly before they part, or both would look the same.
fn contrast(values: &[Value; 2]) -> [String; 2] {
    let [old, new] = values.each_ref().map(|value| value.text().unwrap_or_default().chars());
    let shared = old.zip(new).take_while(|(old, new)| old == new).count();
    values.each_ref().map(|value| show(value, (shared / LEAD).saturating_sub(1) * LEAD))
}

fn show(value: &Value, skipped: usize) -> String {
    let quote = |text: &str| match skipped {
        0 => quote_value(text),
        _ => format!("...{}", quote_value(&text.chars().skip(skipped).collect::<String>())),
    };
    match value {
        Value::Null => "NULL".to_owned(),
        Value::Plain(text) => text.clone(),
        Value::Text(text) => quote(text),
        Value::Hex(digits) => format!("x{}", quote(digits)),
    }
}

impl Finding {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Changed(_) => "changed",
            Self::Doubled => "doubled",
        }
    }
}
