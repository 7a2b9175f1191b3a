//! Commands for `sh -c`. A variable's value stays one piece of text, whatever it holds and however it is quoted.

use chrono::NaiveDate;
use skep_error::{Error, Result};

use super::date::DateForm;
use super::template::{Piece, Template, pieces};
use super::variables::{Variables, environment};

pub(super) struct Command(Vec<Part>);

enum Part {
    Code(String),
    Value(Template),
}

impl Command {
    /// An error's place is in `text`.
    pub(super) fn read(text: &str, variables: &mut Variables) -> Result<Self> {
        let part = |piece| match piece {
            Piece::Text(code) => Ok(Part::Code(code.to_owned())),
            Piece::Opening | Piece::Unclosed(_) => Ok(Part::Code("${".to_owned())),
            Piece::Variable(name, span) => {
                variables.value(name).map(Part::Value).map_err(|error| error.unplaced().at(span))
            }
        };
        pieces(text, &[]).into_iter().map(part).collect::<Result<_>>().map(Self)
    }

    /// The command, and the environment that it needs.
    pub(super) fn render(&self, day: NaiveDate) -> Result<(String, Vec<(String, String)>)> {
        let (mut command, mut environment) = (String::new(), Vec::new());
        let is_inert = |character: char| character.is_alphanumeric() || "_-./:".contains(character);
        for part in &self.0 {
            match part {
                Part::Code(code) => command += code,
                Part::Value(template) => match template.render(day)? {
                    // Every user of the machine can see a command's text, so a secret is never part of it.
                    value if !value.is_empty() && value.chars().all(is_inert) && !template.holds_environment() => {
                        command += &value;
                    }
                    value => {
                        let name = format!("SKEP_VALUE_{}", environment.len() + 1);
                        refer(&mut command, &name)?;
                        environment.push((name, value));
                    }
                },
            }
        }
        Ok((command, environment))
    }
}

/// The command of `on_failure`, which has only the environment for its values.
pub(super) fn alert(text: &str, variables: &Variables) -> Result<String> {
    let mut command = String::new();
    for piece in pieces(text, &[]) {
        match piece {
            Piece::Text(code) => command += code,
            Piece::Opening | Piece::Unclosed(_) => command += "${",
            Piece::Variable("date", _) => refer(&mut command, "SKEP_DATE")?,
            Piece::Variable(name, span) => match name.strip_prefix("env:") {
                Some(name) => environment(name).and_then(|_| refer(&mut command, name))?,
                None if DateForm::is_named(name) || variables.is_defined(name) => {
                    return Err(Error::unsupported(format!("`on_failure` cannot use ${{{name}}}"))
                        .hint("it has ${date}, ${env:NAME}, $SKEP_PIPELINE, $SKEP_STEP and $SKEP_ERROR"));
                }
                None => command += &text[span.start..span.end],
            },
        }
    }
    Ok(command)
}

/// Appends a shell variable, quoted to suit the place where the command has got to.
fn refer(command: &mut String, name: &str) -> Result<()> {
    // Each quote and bracket that is open.
    let (mut open, mut previous) = (Vec::new(), ' ');
    let mut characters = command.chars();
    while let Some(character) = characters.next() {
        match (open.last().copied(), character) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('`'), '`') | (Some('('), ')') | (Some('#'), '\n') => {
                open.pop();
            }
            (Some('\'' | '#'), _) => {}
            (_, '\\') => _ = characters.next(),
            (_, '`') => open.push(character),
            (Some('"'), '(') if previous == '$' => open.push(character),
            (Some('"'), _) => {}
            (_, '\'' | '"' | '(') => open.push(character),
            (_, '#') if previous.is_whitespace() => open.push(character),
            (_, '<') if previous == '<' => {
                return Err(Error::unsupported("this value cannot be kept as text after a `<<`")
                    .hint("give it to a shell variable at the start, as in NAME=${...}, and write $NAME here"));
            }
            _ => {}
        }
        previous = character;
    }
    *command += &match open.last() {
        Some('"') => format!("${{{name}}}"),
        Some('\'') => format!("'\"${{{name}}}\"'"),
        _ => format!("\"${{{name}}}\""),
    };
    Ok(())
}
