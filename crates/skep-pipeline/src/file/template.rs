//! Text in which every variable but the date has its value.

use chrono::NaiveDate;
use skep_error::{Result, Span};

use super::date::DateForm;

#[derive(Debug, Clone, Default)]
pub(super) struct Template(pub(super) Vec<Part>);

#[derive(Debug, Clone)]
pub(super) enum Part {
    Text(String),
    /// `$${`.
    Opening,
    Date(DateForm),
    Environment {
        name: String,
        value: String,
    },
}

impl Template {
    pub(super) fn render(&self, day: NaiveDate) -> Result<String> {
        self.render_with(day, "${", |_, value| value.to_owned())
    }

    /// For a session, which would take any `${` that is left for a variable.
    pub(super) fn render_hiveql(&self, day: NaiveDate) -> Result<String> {
        self.render_with(day, "$\\{", |_, value| value.replace("${", "$\\{"))
    }

    /// Leaves `${env:NAME}` for the reader of URLs, which knows where a value must be escaped.
    pub(super) fn render_url(&self, day: NaiveDate) -> Result<String> {
        self.render_with(day, "${", |name, _| format!("${{env:{name}}}"))
    }

    fn render_with(&self, day: NaiveDate, opening: &str, environment: fn(&str, &str) -> String) -> Result<String> {
        let mut text = String::new();
        for part in &self.0 {
            match part {
                Part::Text(plain) => text += plain,
                Part::Opening => text += opening,
                Part::Date(form) => text += &form.render(day)?,
                Part::Environment { name, value } => text += &environment(name, value),
            }
        }
        Ok(text)
    }

    /// The text, if it is the same on each day.
    pub(super) fn constant(&self) -> Option<String> {
        (!self.is_dated()).then(|| self.render(NaiveDate::default()).ok()).flatten()
    }

    pub(super) fn is_dated(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Date(_)))
    }

    pub(super) fn holds_environment(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Environment { .. }))
    }

    /// Roughly the bytes that it takes.
    pub(super) fn size(&self) -> usize {
        let text = |part: &Part| match part {
            Part::Text(text) | Part::Environment { value: text, .. } => text.len(),
            Part::Opening | Part::Date(_) => 0,
        };
        self.0.iter().map(|part| size_of::<Part>() + text(part)).sum()
    }
}

pub(super) enum Piece<'a> {
    Text(&'a str),
    Opening,
    /// What is between the braces.
    Variable(&'a str, Span),
    /// A `${` that no name and `}` follow.
    Unclosed(Span),
}

/// Cuts text at its variables. `comments` are in order, and hold none.
pub(super) fn pieces<'a>(text: &'a str, comments: &[Span]) -> Vec<Piece<'a>> {
    let (mut pieces, mut copied, mut comments) = (Vec::new(), 0, comments.iter().peekable());
    for (start, _) in text.match_indices("${") {
        while comments.next_if(|comment| comment.end <= start).is_some() {}
        if start < copied || comments.peek().is_some_and(|comment| comment.start <= start) {
            continue;
        }
        let (before, inside) = (&text[copied..start], start + "${".len());
        copied = inside;
        match (before.strip_suffix('$'), name_at(&text[inside..])) {
            (Some(before), _) => pieces.extend([Piece::Text(before), Piece::Opening]),
            (None, Some(name)) => {
                copied += name.len() + 1;
                pieces.extend([Piece::Text(before), Piece::Variable(name, Span::new(start, copied))]);
            }
            (None, None) => pieces.extend([Piece::Text(before), Piece::Unclosed(Span::new(start, inside))]),
        }
    }
    pieces.push(Piece::Text(&text[copied..]));
    pieces
}

/// As in Hive, a name may hold other variables, but no space or quote. A date's pattern may hold both.
fn name_at(text: &str) -> Option<&str> {
    const LONGEST: usize = 256;
    let mut depth = 0;
    let (end, _) = text.char_indices().take(LONGEST).take_while(|(_, it)| *it != '\n').find(|(_, character)| {
        depth += i32::from(*character == '{') - i32::from(*character == '}');
        depth < 0
    })?;
    let name = &text[..end];
    let is_plain = !name.is_empty() && !name.contains(|it: char| it.is_whitespace() || "'\"\\".contains(it));
    (is_plain || DateForm::is_named(name)).then_some(name)
}
