//! Strings. Lengths and positions count characters, and positions start at 1.

use arrow::array::{Array, AsArray};
use skep_error::Result;
use skep_types::HiveType;

use crate::call::Call;
use crate::call::Parameter::{Any, BigInt, Bytes, Int, Text};
use crate::kernel::Texts;
use crate::kernel::nested::Lists;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Environment, Typed, cast, lookup};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("concat(text, ...)", "The strings joined. NULL if any is NULL.", Scalar(concat)),
    ("concat_ws(separator, text, ...)", "Strings or arrays joined by a separator, skipping NULL.", Scalar(concat_ws)),
    ("substr|substring(text, start[, length])", "Part of a string. A negative start counts from the end.",
        Scalar(substr)),
    ("substring_index(text, delimiter, count)", "What is before the nth delimiter, or after it counting from the end.",
        Scalar(substring_index)),
    ("length|char_length|character_length(text)", "The number of characters.", Scalar(length)),
    ("octet_length(text)", "The number of bytes.", Scalar(octet_length)),
    ("lower|lcase(text)", "In lower case.", Scalar(|call| recase(call, u8::to_ascii_lowercase, str::to_lowercase))),
    ("upper|ucase(text)", "In upper case.", Scalar(|call| recase(call, u8::to_ascii_uppercase, str::to_uppercase))),
    ("initcap(text)", "Each word with only its first letter in upper case.", Scalar(initcap)),
    ("trim(text)", "Without spaces at either end.", Scalar(|call| part(call, |text| text.trim_matches(' ')))),
    ("ltrim(text)", "Without leading spaces.", Scalar(|call| part(call, |text| text.trim_start_matches(' ')))),
    ("rtrim(text)", "Without trailing spaces.", Scalar(|call| part(call, |text| text.trim_end_matches(' ')))),
    ("lpad(text, length, pad)", "Padded on the left, or cut, to a length.", Scalar(|call| pad(call, Side::Left))),
    ("rpad(text, length, pad)", "Padded on the right, or cut, to a length.", Scalar(|call| pad(call, Side::Right))),
    ("repeat(text, count)", "The string so many times.", Scalar(repeat)),
    ("space(count)", "So many spaces.", Scalar(space)),
    ("reverse(text)", "The characters in reverse order.", Scalar(reverse)),
    ("replace(text, old, new)", "With every `old` replaced.", Scalar(replace)),
    ("translate(text, from, to)", "With each character of `from` replaced by the one at its place in `to`.",
        Scalar(translate)),
    ("instr(text, part)", "The position of a part, or 0.", Scalar(|call| position(call, 0, 1))),
    ("locate(part, text[, start])", "The position of a part from `start` on, or 0.",
        Scalar(|call| position(call, 1, 0))),
    ("find_in_set(text, list)", "The position of a string in a comma-separated list, or 0.", Scalar(find_in_set)),
    ("elt(index, text, ...)", "The string at this position among the rest.", Scalar(elt)),
    ("ascii(text)", "The first byte, as a number.", Scalar(ascii)),
    ("chr(code)", "The character of a code, modulo 256.", Scalar(chr)),
    ("printf(format[, value, ...])", "The values written by a Java format, such as `%s: %05d %.2f`.",
        Scalar(super::printf::printf)),
    ("levenshtein(left, right)", "The edit distance between two strings.", Scalar(levenshtein)),
];

/// Writing that suits a row's closure, which gives `Some(())` for a value.
pub(super) fn put(out: &mut Vec<u8>, text: &str) -> Option<()> {
    out.extend_from_slice(text.as_bytes());
    Some(())
}

pub(super) fn put_characters(out: &mut Vec<u8>, mut characters: impl Iterator<Item = char>) -> Option<()> {
    characters.try_for_each(|character| put(out, character.encode_utf8(&mut [0; 4])))
}

#[inline]
pub(crate) fn first_characters(text: &str, count: usize) -> &str {
    match text.as_bytes().get(..count) {
        None => text,
        Some(start) if start.is_ascii() => &text[..count],
        Some(_) => text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end]),
    }
}

fn after_characters(text: &str, count: usize) -> &str {
    &text[first_characters(text, count).len()..]
}

/// A string, with the spaces that fill it up if it is a `char`.
pub(super) fn padded(value: Typed, env: &Environment) -> Result<Typed> {
    let HiveType::Char(length) = value.hive_type else { return Ok(value) };
    lookup("rpad")?.scalar(vec![value, Typed::int(length.cast_signed()), Typed::string(" ")], env)
}

fn concat(call: Call) -> Result<Typed> {
    if call.args.iter().all(|arg| arg.hive_type == HiveType::Binary) {
        return call.kernel(&[Bytes], HiveType::Binary, |batch| {
            let parts: Vec<_> = (0..batch.arity()).map(|index| batch.bytes(index)).collect();
            batch.written(|row, out| parts.iter().try_for_each(|part| part.at(row).map(|bytes| out.extend(bytes))))
        });
    }
    call.kernel(&[Text], joined_type(&call), |batch| {
        let parts: Vec<_> = (0..batch.arity()).map(|index| batch.text(index)).collect();
        batch.written(|row, out| parts.iter().try_for_each(|part| put(out, part.at(row)?)))
    })
}

/// The type that holds all the arguments end to end. In Hive it has a length if each of them has.
fn joined_type(call: &Call) -> HiveType {
    let length = |arg: &Typed| match arg.hive_type {
        HiveType::Char(length) | HiveType::Varchar(length) if !call.env.switches.spark_strings => {
            Some(u64::from(length))
        }
        _ => None,
    };
    let are_chars = call.args.iter().all(|arg| matches!(arg.hive_type, HiveType::Char(_)));
    match call.args.iter().map(length).sum() {
        Some(length @ 1..=255) if are_chars => HiveType::Char(length as u32),
        Some(length @ 1..=65_535) if !are_chars => HiveType::Varchar(length as u32),
        _ => HiveType::String,
    }
}

fn concat_ws(call: Call) -> Result<Typed> {
    enum Part<'a> {
        One(Texts<'a>),
        Many(Lists),
    }
    let coerce = |index| match &call.arg(index).hive_type {
        HiveType::Array(item) if index > 0 && !item.is_nested() => {
            cast(call.arg(index).clone(), &HiveType::Array(HiveType::String.into()), call.env)
        }
        _ => call.coerce(index, Text),
    };
    let args = (0..call.len()).map(coerce).collect::<Result<_>>()?;
    let skips_nulls = call.env.switches.skips_nulls;
    call.with_args(args).kernel(&[Any], HiveType::String, move |batch| {
        let part = |index| Lists::of(batch.raw(index)).map_or_else(|_| Part::One(batch.text(index)), Part::Many);
        let (separators, parts) = (batch.text(0), (1..batch.arity()).map(part).collect::<Vec<_>>());
        batch.written(|row, out| {
            let (separator, mut before) = (separators.at(row)?, "");
            let mut add = |text: &str| {
                batch.make_room(out, before.len())?;
                put(out, std::mem::replace(&mut before, separator)).and(put(out, text))
            };
            parts.iter().try_for_each(|part| match part {
                Part::One(texts) => texts.at(row).map_or(Some(()), &mut add),
                Part::Many(lists) => {
                    let items = lists.items.as_string::<i32>();
                    let mut range =
                        lists.range(row).unwrap_or_default().filter(|&at| !skips_nulls || items.is_valid(at));
                    range.try_for_each(|index| add(if items.is_valid(index) { items.value(index) } else { "null" }))
                }
            })
        })
    })
}

fn substr(call: Call) -> Result<Typed> {
    let (is_spark, call) = (call.env.switches.spark_strings, call.or_default(2, Typed::int(i32::MAX)));
    if call.arg(0).hive_type == HiveType::Binary {
        return part_of_bytes(call);
    }
    call.kernel(&[Text, Int], HiveType::String, move |batch| {
        let (texts, starts, lengths) = (batch.text(0), batch.number::<i32>(1), batch.number::<i32>(2));
        batch.slices(|row| {
            let (text, start, length) = (texts.at(row)?, starts.at(row)?, lengths.at(row)?);
            let steps = (start.unsigned_abs() as usize).saturating_sub(1);
            let rest = match start {
                0.. => after_characters(text, steps),
                _ if let Some((start, _)) = text.char_indices().nth_back(steps) => &text[start..],
                // Spark counts the length from where the start would be.
                _ if is_spark => {
                    let before = steps + 1 - text.chars().count();
                    return Some(first_characters(text, (length.max(0) as usize).saturating_sub(before)));
                }
                _ => "",
            };
            Some(first_characters(rest, length.max(0) as usize))
        })
    })
}

fn part_of_bytes(call: Call) -> Result<Typed> {
    call.kernel(&[Bytes, Int], HiveType::Binary, |batch| {
        let (values, starts, lengths) = (batch.bytes(0), batch.number::<i32>(1), batch.number::<i32>(2));
        batch.written(|row, out| {
            let (bytes, start, length) = (values.at(row)?, starts.at(row)?, lengths.at(row)?);
            let steps = start.unsigned_abs() as usize;
            let first = if start < 0 { bytes.len().checked_sub(steps) } else { Some(steps.saturating_sub(1)) };
            out.extend(bytes.iter().skip(first.unwrap_or(bytes.len())).take(length.max(0) as usize));
            Some(())
        })
    })
}

fn substring_index(call: Call) -> Result<Typed> {
    call.kernel(&[Text, Text, Int], HiveType::String, |batch| {
        let (texts, delimiters, counts) = (batch.text(0), batch.text(1), batch.number::<i32>(2));
        batch.slices(|row| {
            let (text, delimiter, count) = (texts.at(row)?, delimiters.at(row)?, counts.at(row)?);
            let skipped = (count.unsigned_abs() as usize).saturating_sub(1);
            Some(match count {
                _ if count == 0 || delimiter.is_empty() => "",
                1.. => text.match_indices(delimiter).nth(skipped).map_or(text, |(end, _)| &text[..end]),
                _ => text.rmatch_indices(delimiter).nth(skipped).map_or(text, |(at, _)| &text[at + delimiter.len()..]),
            })
        })
    })
}

fn measure(call: Call, measure: impl Fn(&str) -> i32 + Send + Sync + 'static) -> Result<Typed> {
    call.kernel(&[Text], HiveType::Int, move |batch| {
        let texts = batch.text(0);
        batch.numbers(|row| texts.at(row).map(&measure))
    })
}

fn length(call: Call) -> Result<Typed> {
    if call.arg(0).hive_type == HiveType::Binary {
        return octet_length(call);
    }
    measure(call, |text| text.chars().count() as i32)
}

fn octet_length(call: Call) -> Result<Typed> {
    call.kernel(&[Bytes], HiveType::Int, |batch| {
        let bytes = batch.bytes(0);
        batch.numbers(|row| Some(bytes.at(row)?.len() as i32))
    })
}

fn ascii(call: Call) -> Result<Typed> {
    if call.env.switches.spark_strings {
        return measure(call, |text| text.chars().next().map_or(0, |first| first as i32));
    }
    // Java's bytes are signed.
    measure(call, |text| text.bytes().next().map_or(0, |byte| byte.cast_signed().into()))
}

fn chr(call: Call) -> Result<Typed> {
    call.kernel(&[BigInt], HiveType::String, |batch| {
        let codes = batch.number::<i64>(0);
        batch.written(|row, out| {
            let code = codes.at(row)?;
            put_characters(out, (code >= 0).then_some(char::from(code as u8)).into_iter())
        })
    })
}

/// A function from one string to another.
pub(super) fn rewrite(
    call: Call,
    write: impl Fn(&str, &mut Vec<u8>) -> Option<()> + Send + Sync + 'static,
) -> Result<Typed> {
    call.kernel(&[Text], HiveType::String, move |batch| {
        let texts = batch.text(0);
        batch.written(|row, out| write(texts.at(row)?, out))
    })
}

fn part(call: Call, part: impl Fn(&str) -> &str + Send + Sync + 'static) -> Result<Typed> {
    rewrite(call, move |text, out| put(out, part(text)))
}

fn recase(call: Call, byte: impl Fn(&u8) -> u8 + Send + Sync + 'static, whole: fn(&str) -> String) -> Result<Typed> {
    let (own_type, env) = (joined_type(&call), call.env);
    let recased = rewrite(call, move |text, out| {
        if !has_only_ascii_case(text) {
            return put(out, &whole(text));
        }
        out.extend(text.as_bytes().iter().map(&byte));
        Some(())
    });
    cast(recased?, &own_type, env)
}

/// Characters that start with the bytes E3 to E9, which are those of Chinese and Japanese, have no case.
fn has_only_ascii_case(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & (byte < 0xC0 || (0xE3..=0xE9).contains(&byte)))
}

fn initcap(call: Call) -> Result<Typed> {
    rewrite(call, |text, out| {
        text.split_inclusive(char::is_whitespace).try_for_each(|word| {
            if has_only_ascii_case(word) {
                let start = out.len();
                out.extend(word.bytes().map(|byte| byte.to_ascii_lowercase()));
                return out.get_mut(start).map(u8::make_ascii_uppercase);
            }
            let first = word.chars().take(1).flat_map(char::to_uppercase);
            put_characters(out, first.chain(word.chars().skip(1).flat_map(char::to_lowercase)))
        })
    })
}

fn reverse(call: Call) -> Result<Typed> {
    rewrite(call, |text, out| put_characters(out, text.chars().rev()))
}

#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

fn pad(call: Call, side: Side) -> Result<Typed> {
    let is_spark = call.env.switches.spark_strings;
    call.kernel(&[Text, Int, Text], HiveType::String, move |batch| {
        let (texts, lengths, pads) = (batch.text(0), batch.number::<i32>(1), batch.text(2));
        batch.written(|row, out| {
            let (length, pad) = (usize::try_from(lengths.at(row)?).ok().or(is_spark.then_some(0))?, pads.at(row)?);
            let text = first_characters(texts.at(row)?, length);
            let missing = if is_spark && pad.is_empty() { 0 } else { length - text.chars().count() };
            if missing > 0 {
                batch.make_room(out, missing.div_ceil(Some(pad.chars().count()).filter(|&n| n > 0)?) * pad.len())?;
            }
            let (before, after) = match side {
                Side::Left => ("", text),
                Side::Right => (text, ""),
            };
            put(out, before)?;
            put_characters(out, pad.chars().cycle().take(missing))?;
            put(out, after)
        })
    })
}

fn repeat(call: Call) -> Result<Typed> {
    call.kernel(&[Text, Int], HiveType::String, |batch| {
        let (texts, counts) = (batch.text(0), batch.number::<i32>(1));
        batch.written(|row, out| {
            let (text, count) = (texts.at(row)?, counts.at(row)?.max(0) as usize);
            batch.make_room(out, text.len() * count)?;
            (0..count.min(text.len() * count)).try_for_each(|_| put(out, text))
        })
    })
}

fn space(call: Call) -> Result<Typed> {
    let count = call.coerce(0, Int)?;
    repeat(call.with_args(vec![Typed::string(" "), count]))
}

fn replace(call: Call) -> Result<Typed> {
    let is_spark = call.env.switches.spark_strings;
    call.kernel(&[Text], HiveType::String, move |batch| {
        let (texts, olds, news) = (batch.text(0), batch.text(1), batch.text(2));
        batch.written(|row, out| match (texts.at(row)?, olds.at(row)?, news.at(row)?) {
            (text, "", _) if is_spark => put(out, text),
            (text, old, new) => itertools::intersperse(text.split(old), new)
                .try_for_each(|part| batch.make_room(out, part.len()).and_then(|()| put(out, part))),
        })
    })
}

fn translate(call: Call) -> Result<Typed> {
    call.kernel(&[Text], HiveType::String, |batch| {
        let (texts, froms, tos) = (batch.text(0), batch.text(1), batch.text(2));
        batch.written(|row, out| {
            let (from, to) = (froms.at(row)?, tos.at(row)?);
            let replaced = |old| from.chars().position(|from| from == old).map_or(Some(old), |at| to.chars().nth(at));
            put_characters(out, texts.at(row)?.chars().filter_map(replaced))
        })
    })
}

/// `text` and `part` say which argument is which.
fn position(call: Call, text: usize, part: usize) -> Result<Typed> {
    call.or_default(2, Typed::int(1)).kernel(&[Text, Text, Int], HiveType::Int, move |batch| {
        let (texts, parts, starts) = (batch.text(text), batch.text(part), batch.number::<i32>(2));
        batch.numbers(|row| {
            let (text, part) = (texts.at(row)?, parts.at(row)?);
            let found = starts.at(row).filter(|&start| start > 0).and_then(|start| {
                let skipped = first_characters(text, start as usize - 1).len();
                Some(skipped + text[skipped..].find(part)?)
            });
            Some(found.map_or(0, |at| text[..at].chars().count() as i32 + 1))
        })
    })
}

fn find_in_set(call: Call) -> Result<Typed> {
    call.kernel(&[Text], HiveType::Int, |batch| {
        let (texts, lists) = (batch.text(0), batch.text(1));
        batch.numbers(|row| {
            let text = texts.at(row)?;
            Some(lists.at(row)?.split(',').position(|item| item == text).map_or(0, |index| index as i32 + 1))
        })
    })
}

fn elt(call: Call) -> Result<Typed> {
    call.kernel(&[Int, Text], HiveType::String, |batch| {
        let (indices, texts) =
            (batch.number::<i32>(0), (1..batch.arity()).map(|at| batch.text(at)).collect::<Vec<_>>());
        batch.slices(|row| texts.get(usize::try_from(indices.at(row)?).ok()?.checked_sub(1)?)?.at(row))
    })
}

fn levenshtein(call: Call) -> Result<Typed> {
    call.kernel(&[Text], HiveType::Int, |batch| {
        let (lefts, rights) = (batch.text(0), batch.text(1));
        let mut characters = [Vec::new(), Vec::new()];
        batch.numbers(|row| {
            for (characters, text) in characters.iter_mut().zip([lefts.at(row)?, rights.at(row)?]) {
                characters.clear();
                characters.extend(text.chars());
            }
            Some(strsim::generic_levenshtein(&characters[0], &characters[1]) as i32)
        })
    })
}
