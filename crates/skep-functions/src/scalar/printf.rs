//! `printf`, whose format is that of Java's `Formatter`.

use std::io::Write;

use regex::Regex;
use skep_error::{Error, Result};
use skep_types::{HiveType, print, quote_value};

use super::number_format::{put_fixed, put_grouped};
use super::reflect::value::{Column, Value, java_hash};
use super::rounding::round_double;
use super::strings::{first_characters, padded, put, put_characters};
use crate::Typed;
use crate::call::Call;
use crate::call::Parameter::{Any, Double, Text};
use crate::decimal::Rounding;

/// A width or a precision has at most four digits.
const SPECIFIER: &str = r"\A%(?:([1-9]\d{0,3})\$)?([-#+ 0,(<]*)([1-9]\d{0,3})?(?:\.(\d{1,4}))?([sSbBhHcCdoxXeEfgGn%])";

enum Piece {
    Plain(String),
    Value(Specifier),
}

struct Specifier {
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: u8,
}

pub(super) fn printf(call: Call) -> Result<Typed> {
    let format = call.pattern(0, read)?;
    let argument = |index| match &call.arg(index).hive_type {
        _ if index == 0 => call.coerce(index, Text),
        HiveType::Decimal(..) => call.coerce(index, Double),
        HiveType::Char(_) => padded(call.arg(index).clone(), call.env),
        own if own.is_numeric() || *own == HiveType::Boolean => Ok(call.arg(index).clone()),
        _ => call.coerce(index, Text),
    };
    let args = (0..call.len()).map(argument).collect::<Result<_>>()?;
    call.with_args(args).kernel(&[Any], HiveType::String, move |batch| {
        let (mut formats, columns, mut body) = (format.read(batch), Column::all(batch), Vec::new());
        batch.written(|row, out| {
            formats.at(row)?.iter().try_for_each(|piece| match piece {
                Piece::Plain(text) => put(out, text),
                Piece::Value(specifier) => {
                    batch.make_room(out, specifier.width)?;
                    let missing = || Error::invalid(format!("the format needs {} values or more", specifier.argument));
                    let value = batch.check(columns.get(specifier.argument).ok_or_else(missing))?.at(row);
                    batch.check(specifier.write(&value, &mut body, out).ok_or_else(|| specifier.mismatch(&value)))
                }
            })
        })
    })
}

fn read(format: &str) -> Result<Vec<Piece>> {
    static PATTERN: std::sync::LazyLock<Result<Regex>> =
        std::sync::LazyLock::new(|| Regex::new(SPECIFIER).map_err(Error::internal));
    let (mut pieces, mut rest, mut counted, mut last) = (Vec::new(), format, 0, 1);
    while let Some(start) = rest.find('%') {
        let Some(found) = PATTERN.as_ref().map_err(Error::clone)?.captures(&rest[start..]) else {
            return Err(Error::unsupported(format!("{} starts with no known conversion", quote_value(&rest[start..])))
                .hint("write %s, %d, %f, %e, %g, %x, %o, %c, %b or %h; %% for a percent sign; or use date_format"));
        };
        pieces.push(Piece::Plain(rest[..start].to_owned()));
        rest = &rest[start + found[0].len()..];
        let number = |group| found.get(group).and_then(|digits| digits.as_str().parse().ok());
        pieces.push(match found[5].as_bytes()[0] {
            b'%' => Piece::Plain("%".to_owned()),
            b'n' => Piece::Plain("\n".to_owned()),
            conversion => {
                if !found[2].contains('<') {
                    counted += usize::from(number(1).is_none());
                    last = number(1).unwrap_or(counted);
                }
                let (flags, width) = (found[2].to_owned(), number(3).unwrap_or(0));
                Piece::Value(Specifier { argument: last, flags, width, precision: number(4), conversion })
            }
        });
    }
    pieces.push(Piece::Plain(rest.to_owned()));
    Ok(pieces)
}

impl Specifier {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn mismatch(&self, value: &Value) -> Error {
        Error::invalid(format!("%{} cannot write {}", char::from(self.conversion), value.kind()))
            .hint("%d takes an integer, %f a double or a decimal, and %s anything")
    }

    /// `None` if the conversion does not take such a value. `body` is room to work in.
    fn write(&self, value: &Value, body: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<()> {
        body.clear();
        let conversion = self.conversion.to_ascii_lowercase();
        // For a number, what stands before and after its digits.
        let mut signs = None;
        match (conversion, value) {
            (b'b', _) => print::boolean(!matches!(value, Value::Null | Value::Boolean(false)), body),
            (b's', _) | (_, Value::Null) => value.write(body),
            (b'h', Value::Text(text)) => write!(body, "{:x}", java_hash(text)).ok()?,
            (b'c', &Value::Integer(code, _)) => {
                put_characters(body, [char::from_u32(code.try_into().ok()?)?].into_iter())?
            }
            (b'd', &Value::Integer(whole, _)) => {
                signs = Some(self.signs(whole < 0));
                print::integer(whole.unsigned_abs(), body);
            }
            (b'x' | b'o' | b'h', &Value::Integer(whole, bits)) => {
                let unsigned = whole.cast_unsigned() & (u64::MAX >> (u64::BITS - bits));
                signs = Some([
                    if !self.has('#') {
                        ""
                    } else if conversion == b'o' {
                        "0"
                    } else {
                        "0x"
                    },
                    "",
                ]);
                if conversion == b'o' { write!(body, "{unsigned:o}") } else { write!(body, "{unsigned:x}") }.ok()?;
            }
            (b'e' | b'f' | b'g', Value::Float(_) | Value::Double(_)) => match value.double()? {
                number if number.is_finite() => {
                    signs = Some(self.signs(number.is_sign_negative()));
                    self.put_floating(number.abs(), body)?;
                }
                _ => value.write(body),
            },
            _ => return None,
        }
        let start = out.len();
        self.lay_out(signs, str::from_utf8(body).ok()?, out)?;
        if self.conversion.is_ascii_uppercase() {
            let upper = str::from_utf8(&out[start..]).ok()?.to_uppercase();
            out.splice(start.., upper.bytes());
        }
        Some(())
    }

    fn signs(&self, is_negative: bool) -> [&'static str; 2] {
        match is_negative {
            true if self.has('(') => ["(", ")"],
            true => ["-", ""],
            false if self.has('+') => ["+", ""],
            false => [if self.has(' ') { " " } else { "" }, ""],
        }
    }

    fn put_floating(&self, number: f64, body: &mut Vec<u8>) -> Option<()> {
        let precision = self.precision.unwrap_or(6);
        let rounded = |digits: i32| round_double(number, digits, Rounding::HalfUp);
        if self.conversion == b'f' {
            return put_fixed(rounded(precision as i32)?, precision, body);
        }
        let is_general = self.conversion.eq_ignore_ascii_case(&b'g');
        let digits = precision.saturating_sub(is_general.into());
        let split = |number: f64| {
            let printed = format!("{number:e}");
            let (mantissa, exponent) = printed.split_once('e')?;
            Some((mantissa.replace('.', ""), exponent.parse::<i32>().ok()?))
        };
        let number = rounded(digits as i32 - split(number)?.1).filter(|it| it.is_finite()).unwrap_or(number);
        let (mantissa, exponent) = split(number)?;
        if is_general && (-4..=digits as i32).contains(&exponent) {
            return put_fixed(number, (digits as i32 - exponent) as usize, body);
        }
        let (first, rest) = mantissa.split_at(1);
        write!(body, "{first}{}{rest:0<digits$.digits$}e{exponent:+03}", if digits > 0 { "." } else { "" }).ok()
    }

    fn lay_out(&self, signs: Option<[&str; 2]>, body: &str, out: &mut Vec<u8>) -> Option<()> {
        let is_cut = signs.is_none() && b"sbh".contains(&self.conversion.to_ascii_lowercase());
        let body = self.precision.filter(|_| is_cut).map_or(body, |length| first_characters(body, length));
        let ([before, after], start) = (signs.unwrap_or_default(), out.len());
        put(out, before)?;
        let grouped = if signs.is_some() && self.has(',') { body.find('.').unwrap_or(body.len()) } else { 0 };
        put_grouped(0, &body.as_bytes()[..grouped], 3, out);
        put(out, &body[grouped..]).and(put(out, after))?;
        let length = str::from_utf8(&out[start..]).ok()?.encode_utf16().count();
        let (at, filler) = match signs {
            _ if self.has('-') => (out.len(), b' '),
            Some(_) if self.has('0') => (start + before.len(), b'0'),
            _ => (start, b' '),
        };
        out.splice(at..at, std::iter::repeat_n(filler, self.width.saturating_sub(length)));
        Some(())
    }
}
