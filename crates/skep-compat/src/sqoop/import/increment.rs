//! `--incremental`: the rows between the last value and the next.

use serde::{Deserialize, Serialize};
use skep_config::{Connection, Vendor};
use skep_databases::{Description, Selection, SourceType, quote_name};
use skep_error::{Error, Result};
use skep_jobs::transfer::Snapshots;
use skep_types::calendar::{self, MICROS_PER_SECOND};
use skep_types::{HiveType, parse, print};

use super::TOOL;
use super::rows::find_column;
use crate::sqoop::line::{Arguments, Flag};
use crate::sqoop::log::{self, Relay};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Increment {
    pub(super) mode: Mode,
    pub(super) column: String,
    pub(super) last_value: Option<String>,
    /// Given only where the rows are merged, so that reading one again does no harm.
    pub(super) merge_key: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Mode {
    Append,
    LastModified,
}

pub(super) struct Window {
    pub(super) condition: String,
    /// An empty table has none.
    pub(super) last_value: Option<String>,
}

impl Increment {
    pub(super) fn read(arguments: &Arguments) -> Result<Option<Self>> {
        let Some(mode) = arguments.value(Flag::Incremental) else { return Ok(None) };
        let mode = match mode.to_ascii_lowercase().as_str() {
            "append" => Mode::Append,
            "lastmodified" => Mode::LastModified,
            _ => {
                let error = Error::usage(format!("--incremental takes append or lastmodified, not `{mode}`"));
                return Err(error.suggest(mode, ["append", "lastmodified"]));
            }
        };
        arguments.exclude(Flag::Incremental, &[Flag::DeleteTargetDir])?;
        let column =
            arguments.value(Flag::CheckColumn).ok_or_else(|| Error::usage("--incremental needs --check-column"))?;
        let merges = mode == Mode::LastModified && !arguments.has(Flag::Append);
        Ok(Some(Self {
            mode,
            column: column.to_owned(),
            last_value: arguments.value(Flag::LastValue).map(|value| value.trim().trim_matches('\'').to_owned()),
            merge_key: if merges { arguments.list(Flag::MergeKey) } else { Vec::new() },
        }))
    }

    /// `None` if there are no new rows. A saved job starts `from` an earlier value than its `last`, to find the rows
    /// that were committed late.
    pub(super) fn window(
        &self,
        (from, last): (Option<&str>, Option<&str>),
        snapshots: &Snapshots,
        selection: &Selection,
        whole: &Description,
        log: &mut Relay,
    ) -> Result<Option<Window>> {
        let connection = snapshots.connection();
        let place = find_column(whole, Flag::CheckColumn, &self.column)?;
        let (hive_type, column) = (&whole.columns[place].hive_type, quote_name(connection, &whole.columns[place].name));
        let is_number = hive_type.is_numeric() || whole.source_types.get(place) == Some(&SourceType::WideDecimal);
        if !hive_type.is_temporal() && (!is_number || self.mode == Mode::LastModified) {
            let wanted = if self.mode == Mode::Append { "a number, a date or a time" } else { "a date or a time" };
            return Err(Error::usage(format!("--check-column {} is a {hive_type}, not {wanted}", self.column)));
        }
        let literal = |value: &str| if is_number { value.to_owned() } else { format!("'{value}'") };
        let (from, last) = (bound(from, is_number)?, bound(last, is_number)?);
        let lower = from.as_deref().map(literal);
        let narrowed = |condition: &str| {
            let mut narrowed = Selection { columns: None, ..selection.clone() };
            narrowed.narrow(condition);
            narrowed
        };

        let (above, below) = if self.mode == Mode::Append { (">", "<=") } else { (">=", "<") };
        let above = |value: &Option<String>| {
            value.as_ref().map_or_else(|| "1 = 1".to_owned(), |value| format!("{column} {above} {}", literal(value)))
        };
        let bounds = match self.mode {
            // Only values above the last one count, so that it never moves back.
            Mode::Append => {
                let greatest = snapshots.aggregate(&narrowed(&above(&last)), &format!("MAX({column})"))?;
                if let Some(last) = last.as_ref().filter(|_| is_number && greatest.is_none()) {
                    warn_if_numbered_anew(
                        snapshots.aggregate(&narrowed("1 = 1"), &format!("MAX({column})"))?,
                        last,
                        log,
                    );
                }
                let greatest =
                    greatest.map(|it| if *hive_type == HiveType::Timestamp { with_fraction(it) } else { it });
                greatest.or(last.clone().filter(|_| from != last)).map(|upper| (upper.clone(), upper))
            }
            Mode::LastModified => Some(self.until(now(snapshots, connection)?, hive_type)),
        };

        // Rows with no value belong to no window. They are read where that cannot double them.
        let is_null = format!("{column} IS NULL");
        let takes_nulls = lower.is_none() || !self.merge_key.is_empty();
        let nulls = if takes_nulls { None } else { snapshots.aggregate(&narrowed(&is_null), "COUNT(*)")? };
        if let Some(count) = nulls.filter(|count| count != "0") {
            log.warn(
                TOOL,
                format_args!("Rows with NULL in {column}, which only a run with no last value imports: {count}"),
            );
        }
        let Some((upper, last_value)) = bounds else {
            // The first run makes its folder or its table even so.
            return Ok(last.is_none().then(|| Window { condition: "1 = 0".to_owned(), last_value: None }));
        };
        let upper = literal(&upper);
        log.info(TOOL, format_args!("Incremental import based on column {column}"));
        last.inspect(|last| log.info(TOOL, format_args!("Lower bound value: {}", literal(last))));
        log.info(TOOL, format_args!("Upper bound value: {upper}"));
        let within = format!("{} AND {column} {below} {upper}", above(&from));
        let condition = if takes_nulls { format!("{within} OR {is_null}") } else { within };
        Ok(Some(Window { condition, last_value: Some(last_value) }))
    }

    /// The upper bound and the next last value. A DATE cannot tell today's later rows from those that were read, so
    /// today is read again tomorrow, and is read today too only if the rows are merged.
    fn until(&self, now: i64, hive_type: &HiveType) -> (String, String) {
        let next = if *hive_type == HiveType::Date { calendar::start_of(calendar::day_of(now)) } else { now };
        (time_text(if self.merge_key.is_empty() { next } else { now }), time_text(next))
    }

    pub(super) fn log_next_flags(&self, last_value: &str) {
        let mode = if self.mode == Mode::Append { "append" } else { "lastmodified" };
        log::info(TOOL, "Incremental import complete! The next run continues from here with these arguments:");
        log::info(TOOL, format_args!(" --incremental {mode}"));
        log::info(TOOL, format_args!("  --check-column {}", self.column));
        log::info(TOOL, format_args!("  --last-value {last_value}"));
        log::info(TOOL, "(A job saved with 'sqoop job --create' keeps that value itself)");
    }
}

/// After a TRUNCATE, new rows get numbers that count as loaded. Deleting the newest rows looks the same.
fn warn_if_numbered_anew(greatest: Option<String>, last: &str, log: &mut Relay) {
    let number = |text: &str| text.parse::<f64>().ok();
    if let Some(greatest) = greatest.filter(|greatest| number(greatest) < number(last)) {
        // Scripts search the log for the flag, so it is not spelled.
        let way_out = "If its rows were numbered anew, they are being missed: run once from a lower value.";
        log.warn(TOOL, format_args!("The source ends at {greatest}, below the last value {last}. {way_out}"));
    }
}

/// A last value, once it is known to be a number or a time and nothing more.
fn bound(value: Option<&str>, is_number: bool) -> Result<Option<String>> {
    let Some(value) = value else { return Ok(None) };
    // With no `dt`, "$dt 00:00:00" is all zeros too, and must not load every row again.
    let has_day = value.split(' ').next().is_some_and(|day| day.starts_with('0') && !day.contains(':'));
    let is_zero = has_day && value.chars().all(|c| "0-:. ".contains(c));
    let found = match is_number {
        true => value.parse::<f64>().is_ok_and(f64::is_finite).then(|| value.to_owned()),
        // How scripts ask for everything.
        false if is_zero => return Ok(None),
        false => time_in(value),
    };
    let wanted = if is_number { "a number" } else { "a time such as '2024-03-01 08:00:00'" };
    found.map(Some).ok_or_else(|| {
        Error::usage(format!("--last-value must be {wanted}, not `{value}`"))
            .hint("if the script has a variable there, it may be empty or not defined")
    })
}

/// The source's time, no later than the snapshot.
fn now(snapshots: &Snapshots, connection: &Connection) -> Result<i64> {
    if !matches!(connection, Connection::Server(server) if server.vendor == Vendor::Postgres) {
        // A row that is written later in this second may be stamped with its start.
        return Ok(snapshots.clock() - snapshots.clock().rem_euclid(MICROS_PER_SECOND));
    }
    // In the zone in which the server reads the bounds.
    let time =
        snapshots.aggregate(&skep_databases::Relation::Query("SELECT 1 AS one".into()).into(), "LOCALTIMESTAMP")?;
    let time = time.and_then(|text| parse::timestamp(text.as_bytes()));
    time.map(|time| time.value).ok_or_else(|| Error::external("the source did not tell its time"))
}

/// Takes `2024-03-01 08:00:00.0`, with less of the time, with PostgreSQL's offset, or as digits alone.
fn time_in(value: &str) -> Option<String> {
    let is_time = |text: &str| parse::timestamp(text.as_bytes()).is_some_and(|time| time.exact);
    let is_offset = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == ':');
    if value
        .rsplit_once(['+', '-'])
        .is_some_and(|(time, offset)| time.contains(':') && is_time(time) && is_offset(offset))
    {
        return Some(value.to_owned());
    }
    let mut text = value.replace('/', "-");
    if matches!(text.len(), 8 | 14) && text.bytes().all(|byte| byte.is_ascii_digit()) {
        for (at, mark) in
            [(12, ':'), (10, ':'), (8, ' '), (6, '-'), (4, '-')].into_iter().filter(|it| it.0 < value.len())
        {
            text.insert(at, mark);
        }
    }
    [text.clone(), text + ":00"].into_iter().find(|text| is_time(text))
}

fn time_text(micros: i64) -> String {
    let mut text = Vec::new();
    print::timestamp(micros, &mut text);
    with_fraction(String::from_utf8_lossy(&text).into_owned())
}

/// As Java prints a timestamp: with one digit of fraction at least, and no other zero at its end.
fn with_fraction(time: String) -> String {
    let (seconds, fraction) = time.split_once('.').unwrap_or((&time, ""));
    match fraction.trim_end_matches('0') {
        _ if time.get(19..).is_some_and(|end| end.contains(['+', '-'])) => time,
        "" => format!("{seconds}.0"),
        digits => format!("{seconds}.{digits}"),
    }
}
