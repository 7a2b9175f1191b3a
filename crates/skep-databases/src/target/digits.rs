//! Decimal numbers of any width, since a database's go past the 38 digits of Hive's.

use skep_types::parse;

/// The number `0.digits × 10^point`. The digits neither start nor end with 0, so equal numbers are equal here.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Digits {
    negative: bool,
    digits: Vec<u8>,
    point: i64,
}

impl Digits {
    /// Takes the value of `text`, in the same memory. `None` if that is not a number.
    pub(super) fn read(&mut self, text: &[u8]) -> Option<&mut Self> {
        let (number, exponent) = match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
            Some(_) if text.iter().rev().take_while(|byte| !byte.is_ascii_alphabetic()).any(|&byte| byte == b'.') => {
                return None;
            }
            Some(at) => (&text[..at], parse::integer::<i32>(&text[at + 1..])?.value),
            None => (text, 0),
        };
        self.negative = number.starts_with(b"-");
        let number = number.strip_prefix(b"-").or_else(|| number.strip_prefix(b"+")).unwrap_or(number);
        let mut halves = number.splitn(2, |&byte| byte == b'.');
        let (whole, fraction) = (halves.next()?, halves.next().unwrap_or_default());
        if whole.len() + fraction.len() == 0 || !whole.iter().chain(fraction).all(u8::is_ascii_digit) {
            return None;
        }
        self.digits.clear();
        self.digits.extend(whole.iter().chain(fraction).skip_while(|&&digit| digit == b'0'));
        self.point = self.digits.len() as i64 - fraction.len() as i64 + i64::from(exponent);
        self.trim();
        Some(self)
    }

    pub(super) fn is_negative(&self) -> bool {
        self.negative
    }

    /// The number of digits before the point.
    pub(super) fn whole(&self) -> i64 {
        self.point.max(0)
    }

    /// The number of digits after the point.
    pub(super) fn scale(&self) -> i64 {
        (self.digits.len() as i64 - self.point).max(0)
    }

    /// Whether every digit is among the first `scale` after the point. -2 allows only whole hundreds.
    pub(super) fn ends_by(&self, scale: i32) -> bool {
        self.digits.is_empty() || self.digits.len() as i64 - self.point <= scale.into()
    }

    /// Rounds half away from zero, as Hive and MySQL do.
    pub(super) fn round(&mut self, scale: u8) {
        let kept = usize::try_from(self.point + i64::from(scale)).ok();
        let up = kept.and_then(|kept| self.digits.get(kept)).is_some_and(|&digit| digit >= b'5');
        self.digits.truncate(kept.unwrap_or(0));
        if up {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(digit) => *digit += 1,
                None => {
                    self.digits.push(b'1');
                    self.point += 1;
                }
            }
        }
        self.trim();
    }

    /// Without an exponent, so see to [`Self::whole`] and [`Self::scale`] first.
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let digit = |at| usize::try_from(at).ok().and_then(|at| self.digits.get(at)).copied().unwrap_or(b'0');
        out.extend(self.negative.then_some(b'-'));
        out.extend((self.point - self.whole().max(1)..self.point).map(digit));
        out.extend((self.scale() > 0).then_some(b'.'));
        out.extend((self.point..self.point + self.scale()).map(digit));
    }

    fn trim(&mut self) {
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        if self.digits.is_empty() {
            (self.negative, self.point) = (false, 0);
        }
    }
}

/// Finds the numbers that a double gives back with all their digits.
#[derive(Default)]
pub(super) struct Doubles {
    written: Digits,
    stored: Digits,
}

impl Doubles {
    pub(super) fn keep(&mut self, number: &[u8]) -> bool {
        parse::floating::<f64>(number).is_some_and(|double| {
            self.written.read(number) == self.stored.read(zmij::Buffer::new().format(double).as_bytes())
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn reads_and_rounds_as_hive_does(text in r"[-+]?[0459]{0,6}\.?[0459]{0,6}([eE][-+]?[0-9]?\.?)?", scale in 0_u8..9) {
            let ours = Digits::default().read(text.as_bytes()).map(|digits| {
                let (exact, mut written) = (digits.scale() <= scale.into(), Vec::new());
                digits.round(scale);
                digits.write(&mut written);
                parse::Parsed { value: parse::decimal(&written, 38, scale).unwrap().if_exact().unwrap(), exact }
            });
            prop_assert_eq!(ours, parse::decimal(text.as_bytes(), 38, scale));
        }
    }
}
