//! Permissions, as `-chmod` takes them and `-ls` shows them.

use std::str::FromStr;

use skep_error::{Error, Result};
use skep_types::quote_value;

const STICKY: u32 = 0o1000;
const EXECUTE: u32 = 0o111;

#[derive(Debug)]
pub(super) struct Mode(Vec<Step>);

#[derive(Debug)]
struct Step {
    /// The bits that it may change.
    scope: u32,
    operator: char,
    bits: u32,
    /// `X`: execute, for a folder or for what someone may execute already.
    searches: bool,
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let octal = u32::from_str_radix(text, 8).ok().filter(|&bits| text.len() >= 3 && bits <= 0o1777);
        let steps = match octal {
            Some(bits) => Some(vec![Step { scope: 0o1777, operator: '=', bits, searches: false }]),
            None => text.split(',').map(Step::read).collect(),
        };
        steps.map(Self).ok_or_else(|| Error::usage(format!("{} is no mode, such as 755 or g+w", quote_value(text))))
    }
}

impl Step {
    fn read(text: &str) -> Option<Self> {
        let sum = |letters: &str, meanings: &[(char, u32)]| {
            letters.chars().try_fold(0, |bits, letter| Some(bits | meanings.iter().find(|it| it.0 == letter)?.1))
        };
        let (who, rest) = text.split_at(text.find(['+', '-', '='])?);
        let scope = sum(who, &[('u', 0o700), ('g', 0o70), ('o', 0o1007), ('a', 0o1777)])?;
        let bits = sum(&rest[1..], &[('r', 0o444), ('w', 0o222), ('x', EXECUTE), ('X', 0), ('t', STICKY)])?;
        let scope = if who.is_empty() { 0o1777 } else { scope };
        Some(Self { scope, operator: rest.chars().next()?, bits, searches: rest.contains('X') })
    }
}

impl Mode {
    pub(super) fn apply(&self, mode: u32, is_folder: bool) -> u32 {
        self.0.iter().fold(mode, |mode, step| {
            let searches = step.searches && (is_folder || mode & EXECUTE != 0);
            let bits = (step.bits | if searches { EXECUTE } else { 0 }) & step.scope;
            match step.operator {
                '+' => mode | bits,
                '-' => mode & !bits,
                _ => mode & !step.scope | bits,
            }
        })
    }
}

/// As in `rwxr-xr-x`.
pub(super) fn letters(mode: u32) -> String {
    let letter = |(at, letter): (usize, char)| match (mode & (0o400 >> at) != 0, at == 8 && mode & STICKY != 0) {
        (true, true) => 't',
        (false, true) => 'T',
        (true, false) => letter,
        (false, false) => '-',
    };
    "rwxrwxrwx".chars().enumerate().map(letter).collect()
}
