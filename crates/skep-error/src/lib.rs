//! The one error type: what failed, where, and the way out.

mod place;
mod reason;
mod suggest;

use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub use place::{Excerpt, Span};
pub use reason::Reason;
pub use suggest::closest;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is. Callers act on the kind, never on the wording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The command line asks for something that cannot be meant.
    Usage,
    /// A statement, a setting or a file is wrong.
    Invalid,
    NotFound,
    AlreadyExists,
    /// The request is valid, but skep does not do it.
    Unsupported,
    /// Going on would lose or alter data.
    Refused,
    /// A disk, a network or a server failed.
    External,
    /// Whoever was reading our output has gone.
    ClosedPipe,
    Interrupted,
    /// A fault in skep itself.
    Internal,
}

/// Holds text only, so that it can be cloned out of a query plan that shares it between streams.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Details {
    kind: Kind,
    reason: Option<Reason>,
    /// The outermost context first, the root cause last.
    messages: Vec<String>,
    hints: Vec<String>,
    span: Option<Span>,
    excerpt: Option<Excerpt>,
}

impl Error {
    pub fn new(kind: Kind, message: impl fmt::Display) -> Self {
        let messages = vec![message.to_string()];
        Self(Box::new(Details { kind, reason: None, messages, hints: Vec::new(), span: None, excerpt: None }))
    }

    pub fn usage(message: impl fmt::Display) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(Kind::Invalid, message)
    }

    /// For a script, a job or an argument.
    pub fn not_utf8(what: impl fmt::Display) -> Self {
        Self::invalid(format_args!("{what} is not UTF-8 text"))
            .hint("save it as UTF-8, or convert it: iconv -f GB18030 -t UTF-8 (or -f UTF-16)")
    }

    pub fn not_found(message: impl fmt::Display) -> Self {
        Self::new(Kind::NotFound, message)
    }

    pub fn already_exists(message: impl fmt::Display) -> Self {
        Self::new(Kind::AlreadyExists, message)
    }

    pub fn unsupported(message: impl fmt::Display) -> Self {
        Self::new(Kind::Unsupported, message)
    }

    pub fn refused(message: impl fmt::Display) -> Self {
        Self::new(Kind::Refused, message)
    }

    pub fn external(message: impl fmt::Display) -> Self {
        Self::new(Kind::External, message)
    }

    /// An outside failure that is [`Reason::Passing`].
    pub fn passing(message: impl fmt::Display) -> Self {
        Self::external(message).because(Reason::Passing)
    }

    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(Kind::Internal, message)
    }

    /// Says what was being done, such as "cannot read ods.orders".
    #[must_use]
    pub fn context(mut self, message: impl fmt::Display) -> Self {
        self.0.messages.insert(0, message.to_string());
        self
    }

    #[must_use]
    pub fn because(mut self, reason: Reason) -> Self {
        self.0.reason = Some(reason);
        self
    }

    /// Gives it [`Reason::Passing`] if `is_passing`.
    #[must_use]
    pub fn passing_if(self, is_passing: bool) -> Self {
        if is_passing { self.because(Reason::Passing) } else { self }
    }

    /// Rewrites the messages, the hints, and the name of the text's origin.
    #[must_use]
    pub fn reword(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        let Details { messages, hints, excerpt, .. } = &mut *self.0;
        let origin = excerpt.as_mut().and_then(|excerpt| excerpt.origin.as_mut());
        messages.iter_mut().chain(hints).chain(origin).for_each(|text| *text = rewrite(text));
        self
    }

    /// Rewrites the text that the marked place is in. Every byte must keep its place.
    #[must_use]
    pub fn mask(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        self.0.excerpt.iter_mut().for_each(|excerpt| excerpt.text = rewrite(&excerpt.text));
        self
    }

    /// Names a way out.
    #[must_use]
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hints.push(hint.to_string());
        self
    }

    /// Adds a hint with the candidate that `name` is probably a slip for, if there is one.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match closest(name, candidates) {
            Some(meant) => self.hint(format_args!("did you mean `{}`?", meant.as_ref())),
            None => self,
        }
    }

    /// Marks a place in a statement. The first place given is the most exact, so it stays.
    #[must_use]
    pub fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Forgets a place that is in some other text than the one that will be shown.
    #[must_use]
    pub fn unplaced(mut self) -> Self {
        self.0.span = None;
        self
    }

    /// Attaches the text that the marked place is in. The first text given stays.
    #[must_use]
    pub fn within(mut self, excerpt: Excerpt) -> Self {
        self.0.excerpt.get_or_insert(excerpt);
        self
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn reason(&self) -> Option<Reason> {
        self.0.reason
    }

    /// The outermost context first, the root cause last. Never empty.
    pub fn messages(&self) -> &[String] {
        &self.0.messages
    }

    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }

    pub fn span(&self) -> Option<Span> {
        self.0.span
    }

    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.0.excerpt.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.messages.join(": "))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // One of ours comes back whole from a trip through `Read` or `Write`.
        error.downcast::<Self>().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Self::not_found(error),
            io::ErrorKind::ConnectionRefused
            | io::ErrorKind::ConnectionReset
            | io::ErrorKind::ConnectionAborted
            | io::ErrorKind::HostUnreachable
            | io::ErrorKind::NetworkUnreachable
            | io::ErrorKind::NetworkDown
            | io::ErrorKind::TimedOut => Self::passing(error),
            _ => Self::external(error),
        })
    }
}

/// Adds [`Error::context`] to a result.
pub trait Context<T> {
    fn context<M: fmt::Display>(self, message: impl FnOnce() -> M) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<M: fmt::Display>(self, message: impl FnOnce() -> M) -> Result<T> {
        self.map_err(|error| error.into().context(message()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_reads_from_the_outside_in() {
        let result: Result<()> = Err(Error::refused("7.5 does not fit int").hint("widen the column"));
        let error = result.context(|| "cannot import orders").unwrap_err();
        assert_eq!(error.to_string(), "cannot import orders: 7.5 does not fit int");
        assert_eq!((error.kind(), error.hints()), (Kind::Refused, &["widen the column".to_owned()][..]));
    }

    #[test]
    fn an_error_survives_a_trip_through_io() {
        let error = Error::from(io::Error::other(Error::refused("no").hint("try this")));
        assert_eq!((error.kind(), error.hints().len()), (Kind::Refused, 1));
    }
}
