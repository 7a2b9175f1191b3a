//! A call on its way to becoming an expression: checking its arguments and giving them the types it works on.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use datafusion::logical_expr::Expr;
use skep_error::{Error, Result};
use skep_types::HiveType;

use crate::kernel::{self, Batch, Run, Texts};
use crate::{Environment, Function, Typed, allowance, cast, coercion};

/// What a function takes in one place. Strings are read as numbers or dates wherever those are needed.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Parameter {
    Any,
    Boolean,
    Text,
    Bytes,
    Int,
    BigInt,
    Double,
    Date,
    Timestamp,
}

/// The number of `args` is one that the function's signature allows.
pub(crate) struct Call<'a> {
    function: &'a Function,
    pub args: Vec<Typed>,
    pub distinct: bool,
    pub env: &'a Environment,
}

impl<'a> Call<'a> {
    pub(crate) fn new(function: &'a Function, args: Vec<Typed>, env: &'a Environment) -> Result<Self> {
        let call = Self { function, args, distinct: false, env };
        let (fewest, most) = function.arity();
        if call.len() >= fewest && most.is_none_or(|most| call.len() <= most) {
            return Ok(call);
        }
        let plural = if most.unwrap_or(fewest) == 1 { "" } else { "s" };
        Err(call.miscounted(match most {
            Some(most) if most == fewest => format!("{most} argument{plural}"),
            Some(most) => format!("{fewest} to {most} argument{plural}"),
            None => format!("at least {fewest} argument{plural}"),
        }))
    }

    pub(crate) fn distinct(self, distinct: bool) -> Self {
        Self { distinct, ..self }
    }

    pub(crate) fn with_args(self, args: Vec<Typed>) -> Self {
        Self { args, ..self }
    }

    /// As [`Self::with_args`], but this call stays.
    pub(crate) fn with_only(&self, args: Vec<Typed>) -> Self {
        Self { args, ..*self }
    }

    pub(crate) fn with_first(&self, first: Typed) -> Self {
        self.with_only([&[first], &self.args[1..]].concat())
    }

    /// Supplies the optional argument at `index`, if the call stops just short of it.
    pub(crate) fn or_default(mut self, index: usize, default: Typed) -> Self {
        if self.len() == index {
            self.args.push(default);
        }
        self
    }

    pub(crate) fn name(&self) -> &'static str {
        self.function.name
    }

    pub(crate) fn len(&self) -> usize {
        self.args.len()
    }

    pub(crate) fn arg(&self, index: usize) -> &Typed {
        &self.args[index]
    }

    pub(crate) fn miscounted(&self, expected: impl Display) -> Error {
        self.with_usage(Error::invalid(format!("{} takes {expected}, not {}", self.name(), self.len())))
    }

    pub(crate) fn expected(&self, index: usize, expected: impl Display) -> Error {
        let found = match self.arg(index) {
            arg if let Some(text) = arg.constant_text() => format!("the string {}", skep_types::quote_value(text)),
            arg if let Some(whole) = arg.constant_integer() => format!("the {} {whole}", arg.hive_type),
            arg => arg.hive_type.to_string(),
        };
        self.with_usage(Error::invalid(format!("{} must be {expected}, not {found}", self.place(index))))
    }

    /// Such as "argument 2 (start) of substr".
    pub(crate) fn place(&self, index: usize) -> String {
        let name = self.function.parameter_names().nth(index).map(|name| format!(" ({name})")).unwrap_or_default();
        format!("argument {}{name} of {}", index + 1, self.name())
    }

    fn with_usage(&self, error: Error) -> Error {
        error.hint(format_args!("write it as {}", self.function.signature()))
    }

    pub(crate) fn constant_integer(&self, index: usize, range: RangeInclusive<i64>) -> Result<i64> {
        let expected = || self.expected(index, format_args!("a constant from {} to {}", range.start(), range.end()));
        self.arg(index).constant_integer().filter(|value| range.contains(value)).ok_or_else(expected)
    }

    pub(crate) fn item_type(&self, index: usize) -> Result<HiveType> {
        match &self.arg(index).hive_type {
            HiveType::Array(item) => Ok((**item).clone()),
            _ => Err(self.expected(index, "an array")),
        }
    }

    /// An argument in its own numeric type, or as a double if it is a string.
    pub(crate) fn number(&self, index: usize) -> Result<Typed> {
        let to = coercion::number_type(&self.arg(index).hive_type).ok_or_else(|| self.expected(index, "a number"))?;
        cast(self.arg(index).clone(), &to, self.env)
    }

    pub(crate) fn coerce(&self, index: usize, parameter: Parameter) -> Result<Typed> {
        let (arg, from) = (self.arg(index), &self.arg(index).hive_type);
        let (to, accepted, expected) = match parameter {
            Parameter::Any => return Ok(arg.clone()),
            Parameter::Boolean => (HiveType::Boolean, false, "boolean"),
            Parameter::Text => (HiveType::String, !from.is_nested(), "a string"),
            Parameter::Bytes if !from.is_nested() && !from.is_text() && *from != HiveType::Binary => {
                return cast(self.coerce(index, Parameter::Text)?, &HiveType::Binary, self.env);
            }
            Parameter::Bytes => (HiveType::Binary, from.is_text(), "a string or binary"),
            Parameter::Int => (HiveType::Int, from.is_numeric() || from.is_text(), "an integer"),
            Parameter::BigInt => (HiveType::BigInt, from.is_numeric() || from.is_text(), "an integer"),
            Parameter::Double => (HiveType::Double, from.is_numeric() || from.is_text(), "a number"),
            Parameter::Date => (HiveType::Date, from.is_temporal() || from.is_text(), "a date or a string"),
            Parameter::Timestamp => {
                (HiveType::Timestamp, from.is_temporal() || from.is_text(), "a timestamp, a date or a string")
            }
        };
        if !accepted && *from != to && *from != HiveType::Void {
            return Err(self.expected(index, expected));
        }
        cast(arg.clone(), &to, self.env)
    }

    /// Every argument, coerced. The last of `parameters` stands for all that follow it.
    pub(crate) fn coerce_all(&self, parameters: &[Parameter]) -> Result<Vec<Expr>> {
        let parameter = |index| parameters.get(index).or(parameters.last()).copied().unwrap_or(Parameter::Any);
        (0..self.len()).map(|index| Ok(self.coerce(index, parameter(index))?.expr)).collect()
    }

    /// This call as a kernel over its coerced arguments.
    pub(crate) fn kernel(&self, parameters: &[Parameter], result: HiveType, run: impl Run) -> Result<Typed> {
        kernel::apply(self.name(), self.coerce_all(parameters)?, result, allowance::within(self.env, run))
    }

    /// A string argument in a small language, such as a regex. A constant is compiled here, once.
    pub(crate) fn pattern<T>(&self, index: usize, compile: fn(&str) -> Result<T>) -> Result<Pattern<T>> {
        let constant = self.coerce(index, Parameter::Text)?.constant_text().map(compile).transpose();
        let constant = constant.map_err(|error| error.context(format!("cannot read {}", self.place(index))))?;
        Ok(Pattern { index, constant, compile })
    }
}

pub(crate) struct Pattern<T> {
    index: usize,
    constant: Option<T>,
    compile: fn(&str) -> Result<T>,
}

impl<T> Pattern<T> {
    pub(crate) fn constant(&self) -> Option<&T> {
        self.constant.as_ref()
    }

    pub(crate) fn read<'a>(&'a self, batch: &'a Batch) -> Patterns<'a, T> {
        Patterns { pattern: self, batch, texts: batch.text(self.index), seen: HashMap::new() }
    }
}

/// The compiled pattern of each row of a batch.
pub(crate) struct Patterns<'a, T> {
    pattern: &'a Pattern<T>,
    batch: &'a Batch<'a>,
    texts: Texts<'a>,
    seen: HashMap<&'a str, Option<T>>,
}

impl<T> Patterns<'_, T> {
    /// Compiled regexes are large, so only this many are kept.
    const KEPT: usize = 256;

    #[inline]
    pub(crate) fn at(&mut self, row: usize) -> Option<&T> {
        if let Some(constant) = self.pattern.constant() {
            return Some(constant);
        }
        if self.seen.len() > Self::KEPT {
            self.seen.clear();
        }
        let text = self.texts.at(row)?;
        self.seen.entry(text).or_insert_with(|| self.batch.check((self.pattern.compile)(text))).as_ref()
    }
}
