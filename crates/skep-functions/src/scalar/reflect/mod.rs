//! `reflect` and `reflect2`. No Java runs: these are our own versions of the methods that scripts call.

mod methods;
pub(super) mod value;

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_types::HiveType::{self, *};

use self::methods::{CLASSES, Method, NUMBER, TEXT, TIMESTAMP};
use self::value::{Column, Value};
use super::urls;
use crate::call::Call;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Environment, Typed, allowance, cast, kernel, lookup};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("reflect|java_method(class, method[, argument, ...])", "What one of the Java methods listed above gives, as a string.",
        Scalar(reflect)),
    ("reflect2(value, method[, argument, ...])", "What a Java method of a string, a number or a timestamp gives.",
        Scalar(reflect2)),
];

const DIGESTS: &str = "org.apache.commons.codec.digest.DigestUtils";

fn reflect(call: Call) -> Result<Typed> {
    let (class, method, env) = (name(&call, 0)?, name(&call, 1)?, call.env);
    let args = call.args[2..].to_vec();
    let builtin = |name, more: &[Typed]| lookup(name)?.scalar([&args, more].concat(), env);
    let value = match (class, method, &args[..]) {
        ("java.net.URLDecoder", "decode", [_] | [_, _]) => urls::decode_strictly(call.with_only(args))?,
        ("java.net.URLEncoder", "encode", [_] | [_, _]) => builtin("url_encode", &[])?,
        ("java.util.UUID", "randomUUID", []) => builtin("uuid", &[])?,
        ("java.lang.Math", "random", []) => builtin("rand", &[])?,
        ("java.lang.String", "valueOf", [value]) if !value.hive_type.is_nested() => value.clone(),
        (DIGESTS, "md5Hex", [_]) => builtin("md5", &[])?,
        (DIGESTS, "shaHex" | "sha1Hex", [_]) => builtin("sha1", &[])?,
        (DIGESTS, "sha256Hex", [_]) => builtin("sha2", &[Typed::int(256)])?,
        (DIGESTS, "sha384Hex", [_]) => builtin("sha2", &[Typed::int(384)])?,
        (DIGESTS, "sha512Hex", [_]) => builtin("sha2", &[Typed::int(512)])?,
        // Hive calls a method that is not static on a new object.
        ("java.lang.String", ..) => invoke(class, TEXT, method, [vec![Typed::string("")], args].concat(), env)?,
        _ => {
            let methods = CLASSES.iter().find(|(known, _)| *known == class).map_or(&[][..], |(_, methods)| methods);
            invoke(class, methods, method, args, env)?
        }
    };
    as_string(value, &call)
}

fn reflect2(call: Call) -> Result<Typed> {
    let (target, method) = (call.arg(0), name(&call, 1)?);
    let args = [&call.args[..1], &call.args[2..]].concat();
    match (&target.hive_type, method, args.len()) {
        (own, "toString", 1) if !own.is_nested() => as_string(target.clone(), &call),
        (own, "getBytes", 1) if own.is_text() => cast(target.clone(), &Binary, call.env),
        (own, ..) if own.is_text() => invoke("java.lang.String", TEXT, method, args, call.env),
        (own, ..) if own.is_numeric() => invoke("java.lang.Number", NUMBER, method, args, call.env),
        (Timestamp, ..) => invoke("Timestamp", TIMESTAMP, method, args, call.env),
        _ => Err(call.expected(0, "a string, a number or a timestamp")),
    }
}

fn name<'c>(call: &'c Call, index: usize) -> Result<&'c str> {
    call.arg(index).constant_text().ok_or_else(|| call.expected(index, "a constant string"))
}

fn as_string(value: Typed, call: &Call) -> Result<Typed> {
    let is_boolean = value.hive_type == Boolean;
    let text = cast(value, &String, call.env)?;
    if is_boolean { lookup("lower")?.scalar(vec![text], call.env) } else { Ok(text) }
}

/// The letters of a [`Method`]'s signature.
fn accepts(letter: char, given: &HiveType) -> bool {
    match letter {
        _ if *given == Void => true,
        's' => given.is_text(),
        'i' => given.is_integer() && *given != BigInt,
        'l' => given.is_integer(),
        'd' => given.is_integer() || given.is_floating(),
        _ => *given == Timestamp,
    }
}

fn invoke(class: &str, methods: &'static [Method], name: &str, args: Vec<Typed>, env: &Environment) -> Result<Typed> {
    let fits = |letters: &str| {
        letters.len() == args.len() && letters.chars().zip(&args).all(|(letter, arg)| accepts(letter, &arg.hive_type))
    };
    let Some((_, _, result, run)) = methods.iter().find(|(own, letters, ..)| *own == name && fits(letters)) else {
        let types = args.iter().map(|arg| &arg.hive_type).join(", ");
        let error = Error::unsupported(format!("the Java method {class}.{name} is not supported for ({types})"));
        let known = methods.iter().map(|(name, ..)| name).dedup().join(", ");
        return Err(match known.is_empty() {
            true => error.hint("skep runs no Java; SHOW FUNCTIONS lists the built-in functions"),
            false => error.hint(format!("these are: {known}")),
        });
    };
    let args = args.into_iter().map(|arg| arg.expr).collect();
    let replaces = name == "replace";
    let work = move |batch: &kernel::Batch| {
        let columns = Column::all(batch);
        let values = |row| std::array::from_fn(|index| columns.get(index).map_or(Value::Null, |column| column.at(row)));
        match result {
            Boolean => batch.booleans(|row| Some(matches!(run(&values(row))?, Value::Boolean(true)))),
            String => batch.written(|row, out| {
                let values = values(row);
                if replaces && let [Value::Text(text), Value::Text(old), Value::Text(new), ..] = &values[..] {
                    batch.make_room(out, text.matches(&**old).count().saturating_mul(new.len()))?;
                }
                run(&values).map(|value| value.write(out))
            }),
            Float | Double => batch.floats(|row| run(&values(row))?.double()),
            _ => batch.integers(|row| run(&values(row))?.integer()),
        }
    };
    kernel::apply(&format!("{class}.{name}"), args, result.clone(), allowance::within(env, work))
}
