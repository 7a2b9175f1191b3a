//! A recursive-descent parser. This file moves through the tokens; each of the others reads one construct.
//!
//! A phrase is one or more keywords or symbols with spaces between them, such as `"IF NOT EXISTS"`.

mod alter;
mod buckets;
mod call;
mod create;
mod errors;
mod expr;
mod function;
mod insert;
mod inspect;
mod interval;
mod literal;
mod name;
mod notes;
mod partition;
mod provider;
mod query;
mod relation;
mod resource;
mod select;
mod set;
mod statement;
mod storage;
mod stored;
mod transform;
mod types;
mod upkeep;
mod view;
mod window;

pub use function::parse_mapping;
pub use literal::quote_string;
pub use name::{backticked, quote_name};
pub(crate) use name::{is_reserved, unquoted_name};
use recursive::recursive;
pub(crate) use resource::resource_command;
use skep_error::{Error, Result, Span};
pub use stored::{parse_reference, parse_skewed_values, parse_type};

use crate::ast::{Expr, Ident, MAX_DEPTH, Meaning, Statement, TableName};
use crate::lexer::{Lexer, Token, TokenKind};
use crate::mask_passwords;

/// What the text alone does not say.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// Whether `2.50` keeps both digits after its point, as in Spark.
    pub keeps_zeros: bool,
    /// Whether `1 day` is an interval, as in Hive, rather than a column named `day`.
    pub bare_intervals: bool,
    /// Asked for each function that is called. `None` leaves the name as it is.
    pub meaning: &'a dyn Fn(&str) -> Result<Option<Meaning>>,
}

impl Default for Reading<'_> {
    fn default() -> Self {
        Self { keeps_zeros: false, bare_intervals: true, meaning: &|_| Ok(None) }
    }
}

/// Parses one statement, which may end with a `;`.
pub fn parse_statement(text: &str) -> Result<Statement> {
    parse_statement_with(text, Reading::default())
}

pub fn parse_statement_with(text: &str, reading: Reading) -> Result<Statement> {
    if let Some(command) = set::parse(text).or_else(|| resource::parse(text)) {
        return command;
    }
    let read = |text| {
        Parser { reading, ..Parser::new(text) }.all_of("statement", |parser| {
            let statement = parser.statement()?;
            parser.eat(";");
            Ok(statement)
        })
    };
    // A message quotes the token that it stops at, which may be part of a password.
    let masked = mask_passwords(text);
    read(text).map_err(|error| match error.span() {
        Some(span) if masked.get(span.start..span.end) != text.get(span.start..span.end) => {
            Error::invalid("the options cannot be read here").hint("write them as key 'value', key 'value'").at(span)
        }
        _ => error,
    })
}

/// The functions that a statement calls, as far as it can be read.
pub fn called_functions(text: &str) -> Vec<Ident> {
    let mut parser = Parser::new(text);
    let _ = parser.statement();
    parser.functions
}

pub fn parse_expression(text: &str) -> Result<Expr> {
    Parser::new(text).all_of("expression", Parser::expr)
}

/// Parses `table` or `database.table`. With nothing around them, reserved words need no backticks.
pub fn parse_table_name(text: &str) -> Result<TableName> {
    Parser::new(text).all_of("table name", |parser| {
        let first = parser.any_name("a table name")?;
        parser.table_name_from(first)
    })
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    /// What follows the last token, for ever.
    end: Token<'a>,
    position: usize,
    /// Those that have been called so far.
    functions: Vec<Ident>,
    /// The phrases that were looked for at `position`, from which an error guesses the one that was meant.
    tried: Vec<&'static str>,
    /// The last alias that was written without AS, which may really be a misspelt keyword.
    bare_alias: Option<usize>,
    /// The level of the node that is being read.
    depth: usize,
    /// The deepest level inside that node so far.
    deepest: usize,
    /// The tokens of the macros that have been called so far.
    expanded: usize,
    reading: Reading<'a>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        let tokens: Vec<_> = Lexer::new(text).filter(|token| token.kind != TokenKind::Comment).collect();
        let last = tokens.last().map_or(0, |token| token.span.end);
        let end = Token { kind: TokenKind::End, text: "", span: Span::new(last, last) };
        Self {
            text,
            tokens,
            end,
            position: 0,
            functions: Vec::new(),
            tried: Vec::new(),
            bare_alias: None,
            depth: 0,
            deepest: 0,
            expanded: 0,
            reading: Reading::default(),
        }
    }

    fn all_of<T>(mut self, what: &str, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = parse(&mut self)?;
        match self.peek().kind {
            TokenKind::End => Ok(parsed),
            _ => Err(self.expected(format_args!("the end of the {what}"))),
        }
    }

    fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens.get(self.position + distance).copied().unwrap_or(self.end)
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += 1;
        self.tried.clear();
        token
    }

    /// From `start` to the end of the last token read.
    fn since(&self, start: Span) -> Span {
        let last = self.position.checked_sub(1).and_then(|last| self.tokens.get(last));
        last.map_or(start, |token| start.to(token.span))
    }

    fn at(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(distance, word)| self.ahead(distance).is(word))
    }

    /// Reads the whole phrase, or nothing.
    fn eat(&mut self, phrase: &'static str) -> bool {
        let found = self.at(phrase);
        if found {
            phrase.split(' ').for_each(|_| _ = self.advance());
        } else {
            self.tried.push(phrase);
        }
        found
    }

    /// Reads a phrase that is optional, but must be whole once its first word is there.
    fn clause(&mut self, phrase: &'static str) -> Result<bool> {
        match phrase.split_once(' ') {
            Some((first, rest)) => Ok(self.eat(first) && self.expect(rest).map(|()| true)?),
            None => Ok(self.eat(phrase)),
        }
    }

    /// Reads what follows an optional phrase.
    fn after<T>(&mut self, phrase: &'static str, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.clause(phrase)?.then(|| parse(self)).transpose()
    }

    fn expect(&mut self, phrase: &'static str) -> Result<()> {
        phrase.split(' ').try_for_each(|word| self.one_of(&[(word, ())]))
    }

    /// Reads the first of these phrases that is there, and gives its meaning.
    fn eat_one_of<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, meaning)| *meaning)
    }

    fn one_of<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Result<T> {
        self.eat_one_of(choices).ok_or_else(|| self.expected_one_of(choices.iter().map(|(phrase, _)| *phrase)))
    }

    /// One or more items with commas between them.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parenthesized<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inside = parse(self)?;
        self.expect(")")?;
        Ok(inside)
    }

    fn parenthesized_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = self.list(item)?;
        if self.eat(")") { Ok(items) } else { Err(self.expected_one_of([",", ")"])) }
    }

    /// Reads a node one level down. Every cycle of the grammar passes through here.
    #[recursive]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let deepest_sibling = std::mem::replace(&mut self.deepest, self.depth);
        self.deepen()?;
        self.depth += 1;
        let node = parse(self)?;
        self.depth -= 1;
        self.deepest = self.deepest.max(deepest_sibling);
        Ok(node)
    }

    /// Notes that what has been read of this node becomes the child of a new one, as `a + b` does in `a + b + c`.
    fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest <= MAX_DEPTH {
            return Ok(());
        }
        Err(Error::unsupported(format_args!("the statement nests more than {MAX_DEPTH} levels deep"))
            .hint("each operator, join and subquery is a level; compute a part of it in an earlier statement")
            .at(self.peek().span))
    }
}
