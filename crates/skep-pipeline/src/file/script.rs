//! HiveQL with variables: the pipeline's, and those that the script sets on its way.

use chrono::NaiveDate;
use itertools::Itertools;
use skep_error::{Excerpt, Result};
use skep_hiveql::ast::{Set, Statement};

use super::template::Template;
use super::variables::{Language, Variables};

pub(super) struct Script {
    origin: String,
    /// Each with its first line.
    statements: Vec<(usize, Template)>,
}

impl Script {
    /// `text` starts on `first_line` of the file `origin`.
    pub(super) fn read(text: &str, origin: &str, first_line: usize, variables: &mut Variables) -> Result<Self> {
        let is_farewell = |text: &str| ["quit", "exit"].iter().any(|word| text.eq_ignore_ascii_case(word));
        let mut statements = Vec::new();
        for piece in skep_hiveql::split(text).into_iter().take_while(|piece| !is_farewell(piece.text)) {
            let first_line = first_line + piece.first_line - 1;
            let template = variables.template(piece.text, Language::HiveQl);
            let template = template.and_then(|template| follow(piece.text, variables).map(|()| template));
            let excerpt =
                || Excerpt { origin: Some(origin.to_owned()), first_line, text: skep_engine::mask_secrets(piece.text) };
            statements.push((first_line, template.map_err(|error| error.within(excerpt()))?));
        }
        Ok(Self { origin: origin.to_owned(), statements })
    }

    pub(super) fn is_dated(&self) -> bool {
        self.statements.iter().any(|(_, template)| template.is_dated())
    }

    pub(super) fn statements(&self, day: NaiveDate) -> Result<Vec<Excerpt>> {
        let excerpt = |(first_line, template): &(usize, Template)| {
            Ok(Excerpt {
                origin: Some(self.origin.clone()),
                first_line: *first_line,
                text: template.render_hiveql(day)?,
            })
        };
        self.statements.iter().map(excerpt).collect()
    }

    pub(super) fn text(&self, day: NaiveDate) -> Result<String> {
        Ok(self.statements(day)?.iter().map(|statement| &statement.text).join(";\n"))
    }
}

/// Gives the rest of the script what a SET defines.
fn follow(statement: &str, variables: &mut Variables) -> Result<()> {
    if statement.get(..3).is_some_and(|word| word.eq_ignore_ascii_case("set"))
        && let Ok(Statement::Set(Set::Assign { key, value, .. })) = skep_hiveql::parse_statement(statement)
    {
        let mut template = |text| variables.template(text, Language::HiveQl).map_err(|error| error.unplaced());
        let (key, value) = (template(&key)?.constant().unwrap_or_default(), template(&value)?);
        let has_prefix = ["hivevar:", "hiveconf:", "system:"].iter().any(|prefix| key.starts_with(prefix));
        variables.set_local(&if has_prefix { key } else { format!("hiveconf:{key}") }, value);
    }
    Ok(())
}
