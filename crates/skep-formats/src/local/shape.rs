//! The type that holds every JSON value at one key. Values that share none are kept as JSON text.

use std::collections::HashSet;

use indexmap::IndexMap;
use skep_types::HiveType;

use super::guess::Guess;
use super::tokens;

const MAX_DEPTH: usize = 12;
/// An object with more keys than this uses them as data.
const MAX_FIELDS: usize = 256;

#[derive(Debug)]
pub(super) enum Shape {
    Scalar(Guess),
    Array(Box<Shape>),
    Object(IndexMap<String, Shape>),
}

const TEXT: Shape = Shape::Scalar(Guess::Text);

impl Default for Shape {
    fn default() -> Self {
        Self::Scalar(Guess::Nothing)
    }
}

impl Shape {
    /// Takes in one well-formed value, which lies inside `depth` others.
    pub(super) fn see(&mut self, json: &str, depth: usize) {
        match (&mut *self, json.as_bytes()) {
            (Self::Scalar(Guess::Text), _) | (_, b"null") => {}
            (Self::Scalar(Guess::Nothing), [open @ (b'[' | b'{'), ..]) if depth < MAX_DEPTH => {
                *self = if *open == b'[' { Self::Array(Box::default()) } else { Self::Object(IndexMap::new()) };
                self.see(json, depth);
            }
            (Self::Array(item), [b'[', ..]) => {
                tokens::items(json).into_iter().flatten().for_each(|json| item.see(json, depth + 1));
            }
            (Self::Object(fields), [b'{', ..]) => {
                for (key, json) in tokens::members(json).into_iter().flatten() {
                    field(fields, &key).see(json, depth + 1);
                }
                self.limit_fields();
            }
            (Self::Scalar(guess), [b'"', inside @ .., b'"']) => guess.merge(Guess::of_string(inside)),
            (Self::Scalar(guess), b"true" | b"false") => guess.merge(Guess::Boolean),
            (Self::Scalar(guess), number @ [b'-' | b'0'..=b'9', ..]) => guess.merge(Guess::of_number(number)),
            _ => *self = TEXT,
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        match (&mut *self, other) {
            (_, Self::Scalar(Guess::Nothing)) => {}
            (Self::Scalar(Guess::Nothing), other) => *self = other,
            (Self::Scalar(guess), Self::Scalar(other)) => guess.merge(other),
            (Self::Array(item), Self::Array(other)) => item.merge(*other),
            (Self::Object(fields), Self::Object(others)) => {
                others.into_iter().for_each(|(key, other)| fields.entry(key).or_default().merge(other));
                self.limit_fields();
            }
            _ => *self = TEXT,
        }
    }

    fn limit_fields(&mut self) {
        if matches!(self, Self::Object(fields) if fields.len() > MAX_FIELDS) {
            *self = TEXT;
        }
    }

    pub(super) fn hive_type(&self) -> HiveType {
        match self {
            Self::Scalar(guess) => guess.hive_type(),
            Self::Array(item) => HiveType::Array(Box::new(item.hive_type())),
            Self::Object(fields) => {
                let mut seen = HashSet::new();
                let field = |(key, shape): (&String, &Self)| {
                    let is_name = !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || it == '_');
                    (is_name && seen.insert(key.to_lowercase())).then(|| (key.to_lowercase(), shape.hive_type()))
                };
                let fields: Option<Vec<_>> = fields.iter().map(field).collect();
                fields.filter(|fields| !fields.is_empty()).map_or(HiveType::String, HiveType::Struct)
            }
        }
    }
}

/// The shape at `key`, which is copied only when it is new.
pub(super) fn field<'a>(fields: &'a mut IndexMap<String, Shape>, key: &str) -> &'a mut Shape {
    let index = fields.get_index_of(key).unwrap_or_else(|| fields.insert_full(key.to_owned(), Shape::default()).0);
    &mut fields[index]
}
