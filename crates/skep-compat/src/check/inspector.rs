//! What is learnt while one file, and all that it uses, is checked.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use skep_error::{Error, Result};

use super::inputs::{self, Inputs, MAX_FILE_BYTES};
use super::secrets::Secrets;
use super::stand_in::{StandIns, is_known};
use super::{Finding, Place, Verdict, pattern};

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \b (?:jdbc:hive2|hdfs|viewfs|s3[an]?|oss|obs|cosn|ufile|gs|wasbs?|abfss?) ://
          (?:[^\s/'\x22]*@)? [a-z0-9_\[] [a-z0-9_.:,\[\]-]*",
    )
});

pub(super) struct Inspector<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) stand_ins: StandIns,
    pub(super) secrets: Secrets,
    /// The files that the script has written so far, by the names that it gave them.
    pub(super) written: HashMap<String, String>,
    /// The script's long strings and where each starts, to find the line of a statement that came through variables.
    pub(super) strings: Vec<(String, Place)>,
    /// The files of statements that are being read, each named by the one before.
    pub(super) sourced: Vec<String>,
    pub(super) learnt: Learnt,
}

#[derive(Default)]
pub(super) struct Learnt {
    pub(super) findings: Vec<Finding>,
    pub(super) addresses: BTreeSet<String>,
    pub(super) folders: BTreeMap<String, BTreeSet<&'static str>>,
    /// The permanent functions that are made, each with its class.
    pub(super) functions: BTreeMap<String, String>,
    /// By [`inputs::identity`].
    pub(super) used_files: BTreeSet<PathBuf>,
    /// Those that are piped into MySQL's client.
    pub(super) mysql_files: BTreeSet<PathBuf>,
}

/// A file's text without a byte order mark, and with plain line ends.
pub(super) struct Source {
    pub(super) text: String,
    /// `None` for text that a script makes.
    pub(super) file: Option<PathBuf>,
}

impl<'a> Inspector<'a> {
    pub(super) fn new(inputs: &'a Inputs) -> Self {
        Self {
            inputs,
            stand_ins: StandIns::default(),
            secrets: Secrets::default(),
            written: HashMap::new(),
            strings: Vec::new(),
            sourced: Vec::new(),
            learnt: Learnt::default(),
        }
    }

    pub(super) fn report(&mut self, verdict: Verdict, place: &Place, error: &Error) {
        let message = error.to_string();
        let verdict = if is_known(&message) { verdict } else { verdict.min(Verdict::CannotTell) };
        self.learnt.findings.push(Finding { verdict, place: place.clone(), message, hints: error.hints().to_vec() });
    }

    pub(super) fn cannot_tell(&mut self, place: &Place, why: impl std::fmt::Display) {
        self.report(Verdict::CannotTell, place, &Error::invalid(why));
    }

    /// Notes the addresses and passwords in what a tool is given.
    pub(super) fn scan(&mut self, text: &str, place: &Place) {
        self.secrets.note_within(text);
        for address in ADDRESS.find_iter(text).map(|found| found.as_str().trim_end_matches([',', '.', ':'])) {
            // What comes before the `@` may be a store's keys.
            if let Some((scheme, _)) = address.split_once("://").filter(|_| address.contains('@')) {
                let error = Error::unsupported(format_args!("a {scheme}:// address with a login is not supported"));
                self.report(Verdict::Stops, place, &error.hint("write the path alone"));
            } else if !is_known(address) {
                let error = Error::invalid(format_args!("the address {address} is known only when the script runs"));
                self.report(Verdict::CannotTell, place, &error);
            } else {
                self.learnt.addresses.insert(address.to_owned());
            }
        }
    }

    pub(super) fn locate(&self, written: &str, from: &Place) -> Option<PathBuf> {
        self.inputs.locate(written.strip_prefix("file://").unwrap_or(written), &from.file)
    }

    /// A file that a script names. If it cannot be read, that is reported.
    pub(super) fn open(&mut self, written: &str, from: &Place, is_shell: bool) -> Option<Source> {
        if let Some(text) = self.written.get(written) {
            return Some(Source { text: text.clone(), file: None });
        }
        let Some(path) = self.locate(written, from) else {
            let error = match is_known(written.rsplit('/').next().unwrap_or(written)) {
                true => Error::not_found(format_args!("cannot find {written}")).hint("check it along with this file"),
                false => Error::not_found(format_args!("the file {written} is known only when the script runs")),
            };
            self.report(Verdict::CannotTell, from, &error);
            return None;
        };
        self.learnt.used_files.insert(inputs::identity(&path));
        self.read(&path, is_shell)
    }

    pub(super) fn read(&mut self, path: &Path, is_shell: bool) -> Option<Source> {
        let at =
            |before: &[u8]| Place { file: path.to_owned(), line: 1 + before.iter().filter(|&&b| b == b'\n').count() };
        let bytes = read_whole(path).inspect_err(|error| self.report(Verdict::CannotTell, &at(b""), error)).ok()?;
        if let Err(error) = str::from_utf8(&bytes) {
            let place = at(&bytes[..error.valid_up_to()]);
            // A shell reads any bytes but UTF-16's, and they do no harm in a comment.
            let is_readable = is_shell && !bytes.contains(&0);
            let verdict = if is_readable { Verdict::Runs } else { Verdict::Stops };
            self.report(verdict, &place, &Error::not_utf8("the file"));
            if !is_readable {
                return None;
            }
        }
        let text = String::from_utf8_lossy(&bytes);
        if text.starts_with('\u{feff}') {
            let mark = "the file starts with a byte order mark (BOM)";
            let (verdict, error) = match is_shell {
                true => (
                    Verdict::CannotTell,
                    Error::invalid(format_args!("{mark}, so the shell fails on its first line"))
                        .hint(r"remove it: sed -i '1s/^\xEF\xBB\xBF//' FILE"),
                ),
                false => (Verdict::Runs, Error::invalid(format_args!("{mark}, which skep passes over"))),
            };
            self.report(verdict, &at(b""), &error);
        }
        if let Some(first) = text.find("\r\n") {
            let ends = "the file has Windows line ends (CRLF)";
            let (verdict, error) = match is_shell {
                true => (
                    Verdict::Stops,
                    Error::invalid(format_args!("{ends}, and the shell takes each CR for a part of a word"))
                        .hint(r"remove them: sed -i 's/\r$//' FILE"),
                ),
                false => (Verdict::Runs, Error::invalid(format_args!("{ends}, which skep reads"))),
            };
            self.report(verdict, &at(text[..first].as_bytes()), &error);
        }
        self.secrets.note_within(&text);
        Some(Source { text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n"), file: Some(path.to_owned()) })
    }

    /// The line on which a script wrote `text`, if it wrote it in one piece.
    pub(super) fn place_of(&self, text: &str) -> Option<Place> {
        self.strings.iter().find_map(|(string, start)| {
            let before = &string[..string.find(text)?];
            Some(Place { line: start.line + before.matches('\n').count(), ..start.clone() })
        })
    }

    pub(super) fn finish(self) -> Learnt {
        let shown = |text: &String| self.stand_ins.show(&self.secrets.hide(text));
        let findings = self.learnt.findings.iter().unique_by(|finding| (&finding.place, &finding.message));
        let findings = findings.map(|finding| Finding {
            message: shown(&finding.message),
            hints: finding.hints.iter().map(shown).collect(),
            ..finding.clone()
        });
        let folders = self.learnt.folders.iter().map(|(folder, doors)| (self.stand_ins.quote(folder), doors.clone()));
        Learnt { findings: findings.collect(), folders: folders.collect(), ..self.learnt }
    }
}

fn read_whole(path: &Path) -> Result<Vec<u8>> {
    let bytes = inputs::read_start(path, MAX_FILE_BYTES + 1)?;
    match bytes.len() > MAX_FILE_BYTES {
        true => Err(Error::unsupported(format_args!("the file is larger than {} MB", MAX_FILE_BYTES >> 20))),
        false => Ok(bytes),
    }
}
