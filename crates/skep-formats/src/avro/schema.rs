//! Avro schemas, from their JSON.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::TimeUnit;
use serde_json::{Map, Value};
use skep_error::{Error, Result};
use skep_types::{MAX_DECIMAL_PRECISION, quote_value};

/// Both limits count a named type wherever it is used, since a few names can describe a vast tree.
const MAX_TYPES: usize = 200_000;
const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Schema {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Date,
    Timestamp(TimeUnit),
    /// With a size, it is `fixed`.
    Bytes(Option<usize>),
    Decimal {
        size: Option<usize>,
        precision: u8,
        scale: u8,
    },
    String,
    Char(u32),
    Varchar(u32),
    Enum(Vec<String>),
    Array(Box<Schema>),
    Map(Box<Schema>),
    Record(Vec<Field>),
    Union(Vec<Schema>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) schema: Schema,
    pub(super) aliases: Vec<String>,
    pub(super) default: Option<Value>,
    pub(super) doc: Option<String>,
}

/// The positions of the branches of a union that has at most one type besides null.
#[derive(Clone, Copy)]
pub(super) struct Branches {
    pub(super) value: usize,
    pub(super) null: Option<usize>,
}

impl Schema {
    pub(super) fn parse(json: &str) -> Result<Self> {
        let json = serde_json::from_str(json).map_err(Error::invalid);
        json.and_then(|json| Parser::default().schema(&json, "", 0))
            .map_err(|error| error.context("cannot read the Avro schema"))
    }

    /// The type inside a union with null, or else this type.
    pub(super) fn without_null(&self) -> Result<(&Self, Option<Branches>)> {
        let Self::Union(branches) = self else { return Ok((self, None)) };
        match &branches[..] {
            [only] => Ok((only, Some(Branches { value: 0, null: None }))),
            [Self::Null, value] => Ok((value, Some(Branches { value: 1, null: Some(0) }))),
            [value, Self::Null] => Ok((value, Some(Branches { value: 0, null: Some(1) }))),
            _ => Err(Error::unsupported("an Avro union of several types (uniontype) is not supported")),
        }
    }
}

#[derive(Default)]
struct Parser<'a> {
    /// By full name: the definition, its namespace, and whether it is still being read.
    named: HashMap<String, (&'a Map<String, Value>, String, bool)>,
    types: usize,
}

impl<'a> Parser<'a> {
    fn schema(&mut self, json: &'a Value, namespace: &str, depth: usize) -> Result<Schema> {
        self.count(1)?;
        if depth > MAX_DEPTH {
            return Err(Error::unsupported(format!("types are nested more than {MAX_DEPTH} deep")));
        }
        match json {
            Value::String(name) => self.by_name(name, namespace, depth),
            Value::Array(branches) => {
                let branches = branches.iter().map(|branch| self.schema(branch, namespace, depth + 1));
                Ok(Schema::Union(branches.collect::<Result<_>>()?))
            }
            Value::Object(object) => self.object(object, namespace, depth),
            other => Err(Error::invalid(format!("{other} is not a type"))),
        }
    }

    fn count(&mut self, types: usize) -> Result<()> {
        self.types += types;
        if self.types > MAX_TYPES {
            return Err(Error::unsupported(format!("it has more than {MAX_TYPES} types and symbols")));
        }
        Ok(())
    }

    fn by_name(&mut self, name: &str, namespace: &str, depth: usize) -> Result<Schema> {
        Ok(match name {
            "null" => Schema::Null,
            "boolean" => Schema::Boolean,
            "int" => Schema::Int,
            "long" => Schema::Long,
            "float" => Schema::Float,
            "double" => Schema::Double,
            "bytes" => Schema::Bytes(None),
            "string" => Schema::String,
            _ => match self.named.get(&full_name(name, namespace)).or_else(|| self.named.get(name)).cloned() {
                Some((object, namespace, false)) => self.object(object, &namespace, depth)?,
                Some(_) => return Err(Error::unsupported(format!("the type {} contains itself", quote_value(name)))),
                None => return Err(Error::invalid(format!("{} is not a type", quote_value(name)))),
            },
        })
    }

    fn object(&mut self, object: &'a Map<String, Value>, namespace: &str, depth: usize) -> Result<Schema> {
        let mut inner = |key| self.schema(member(object, key, Some)?, namespace, depth + 1);
        let plain = match object.get("type").and_then(Value::as_str) {
            Some("array") => Schema::Array(inner("items")?.into()),
            Some("map") => Schema::Map(inner("values")?.into()),
            Some(kind @ ("record" | "error" | "enum" | "fixed")) => self.definition(kind, object, namespace, depth)?,
            _ => inner("type")?,
        };
        Ok(logical(&plain, object)?.unwrap_or(plain))
    }

    fn definition(&mut self, kind: &str, object: &'a Map<String, Value>, outer: &str, depth: usize) -> Result<Schema> {
        let namespace = object.get("namespace").and_then(Value::as_str).unwrap_or(outer);
        let name = full_name(member(object, "name", Value::as_str)?, namespace);
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace).to_owned();
        self.named.insert(name.clone(), (object, namespace.clone(), true));
        let schema = match kind {
            "fixed" => Schema::Bytes(Some(member(object, "size", |size| usize::try_from(size.as_u64()?).ok())?)),
            "enum" => {
                let symbols = member(object, "symbols", strings)?;
                self.count(symbols.len())?;
                Schema::Enum(symbols)
            }
            _ => {
                let fields = member(object, "fields", Value::as_array)?.iter();
                let fields = fields.map(|field| self.field(field, &namespace, depth)).collect::<Result<Vec<_>>>()?;
                let mut names = HashSet::new();
                if let Some(field) = fields.iter().find(|field| !names.insert(&field.name)) {
                    return Err(Error::invalid(format!("two fields of a record have the name `{}`", field.name))
                        .hint("give each a name of its own"));
                }
                Schema::Record(fields)
            }
        };
        self.named.insert(name, (object, namespace, false));
        Ok(schema)
    }

    fn field(&mut self, json: &'a Value, namespace: &str, depth: usize) -> Result<Field> {
        let object = json.as_object().ok_or_else(|| Error::invalid("a field is not an object"))?;
        let name = member(object, "name", Value::as_str)?.to_owned();
        Ok(Field {
            schema: self.schema(member(object, "type", Some)?, namespace, depth + 1)?,
            aliases: object.get("aliases").and_then(strings).unwrap_or_default(),
            default: object.get("default").cloned(),
            doc: object.get("doc").and_then(Value::as_str).map(str::to_owned),
            name,
        })
    }
}

/// A logical type that is unknown or makes no sense leaves the plain type, as the specification says.
fn logical(plain: &Schema, object: &Map<String, Value>) -> Result<Option<Schema>> {
    // Hand-written schemas for Hive often have these numbers in quotes.
    let number = |key: &str| object.get(key).and_then(|value| value.as_u64().or_else(|| value.as_str()?.parse().ok()));
    let length = || u32::try_from(number("maxLength")?).ok().filter(|length| *length > 0);
    let Some(name) = object.get("logicalType").and_then(Value::as_str) else { return Ok(None) };
    Ok(match (plain, name.to_ascii_lowercase().trim_start_matches("local-")) {
        (Schema::Int, "date") => Some(Schema::Date),
        (Schema::Long, "timestamp-millis") => Some(Schema::Timestamp(TimeUnit::Millisecond)),
        (Schema::Long, "timestamp-micros") => Some(Schema::Timestamp(TimeUnit::Microsecond)),
        (Schema::Long, "timestamp-nanos") => Some(Schema::Timestamp(TimeUnit::Nanosecond)),
        (Schema::String, "char") => length().map(Schema::Char),
        (Schema::String, "varchar") => length().map(Schema::Varchar),
        (&Schema::Bytes(size), "decimal") => {
            let (precision, scale) = (number("precision").unwrap_or(0), number("scale").unwrap_or(0));
            // The bytes of a decimal would be misread as text, so this one is no case for the plain type.
            if precision == 0 || scale > precision.min(MAX_DECIMAL_PRECISION.into()) {
                return Err(Error::unsupported(format!("decimal({precision},{scale}) is not supported")));
            }
            Some(Schema::Decimal { size, precision: precision.try_into().unwrap_or(u8::MAX), scale: scale as u8 })
        }
        _ => None,
    })
}

fn member<'a, T>(object: &'a Map<String, Value>, key: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<T> {
    object.get(key).and_then(read).ok_or_else(|| Error::invalid(format!("\"{key}\" is missing or wrong")))
}

fn strings(json: &Value) -> Option<Vec<String>> {
    json.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}
