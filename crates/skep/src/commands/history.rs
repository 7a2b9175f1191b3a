//! `skep history`.

use std::path::Path;

use chrono::{DateTime, Local, NaiveDate, SecondsFormat};
use serde_json::{Value, json};
use skep_config::Config;
use skep_error::{Error, Result};
use skep_jobs::words::draw_table;
use skep_pipeline::{Alarm, Day, History, Pipeline, StepRecord, StepState, parse_day};
use skep_terminal::{count, open_warehouse, print, say};

/// Show what pipelines have run: days against steps, with rows, times and errors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A pipeline's name or its file [default: every pipeline]
    pipeline: Option<String>,
    /// The first day to show [default: the last 14 that were run]
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    start: Option<NaiveDate>,
    /// The last day to show
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    end: Option<NaiveDate>,
}

const EXAMPLES: &str = "\
Examples:
  skep history
  skep history shop --start 2024-03-01 --json";

const RECENT_DAYS: usize = 14;
/// More steps than this do not fit side by side, so each gets a line.
const MAX_STEP_COLUMNS: usize = 6;

impl Args {
    pub(super) fn run(self, config: &Config, json: bool) -> Result<()> {
        let warehouse = open_warehouse(config)?;
        let known = History::pipelines(&warehouse)?;
        let names = match &self.pipeline {
            None => known,
            Some(name) if known.contains(name) => vec![name.clone()],
            Some(text) => vec![name_in_file(Path::new(text), config).ok_or_else(|| {
                Error::not_found(format!("no pipeline named {text} has been run, and no pipeline's file is there"))
                    .suggest(text, &known)
            })?],
        };
        let most = if self.start.is_some() { usize::MAX } else { RECENT_DAYS };
        let read =
            |name: String| History::open(&warehouse, &name)?.days(self.start, self.end, most).map(|it| (name, it));
        let pipelines = names.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        if json {
            return print(
                json!({ "status": "done", "pipelines": Value::from_iter(pipelines.iter().map(pipeline_json)) }),
            );
        }
        if pipelines.iter().all(|(_, days)| days.is_empty()) {
            say("No days have been run");
        }
        pipelines.iter().filter(|(_, days)| !days.is_empty()).try_for_each(|(name, days)| show(name, days))
    }
}

/// The history can be read without the variables that a run needs.
fn name_in_file(path: &Path, config: &Config) -> Option<String> {
    Pipeline::load(path, &[], config).ok().map(|it| it.name).or_else(|| Alarm::in_file(path).map(|it| it.pipeline))
}

fn show(name: &str, days: &[Day]) -> Result<()> {
    let steps = || days.iter().flat_map(|day| day.steps.iter().map(|step| (day.day, step)));
    let mut names = Vec::new();
    for step in days.iter().rev().flat_map(|day| &day.steps) {
        if names.len() <= MAX_STEP_COLUMNS && !names.contains(&step.name) {
            names.push(step.name.clone());
        }
    }
    let table = if names.len() <= MAX_STEP_COLUMNS {
        let row = |day: &Day| {
            let cells =
                names.iter().map(|name| day.steps.iter().find(|it| it.name == *name).map(cell).unwrap_or_default());
            let start = clock(day.steps.iter().filter_map(|step| step.started).min());
            [day.day.to_string(), day.state().label().to_owned(), start].into_iter().chain(cells).collect()
        };
        let header = [&["day", "state", "started"].map(str::to_owned)[..], &names].concat();
        draw_table(Some(&header), &[], days.iter().map(row))
    } else {
        let rows = steps().map(|(day, step)| vec![day.to_string(), step.name.clone(), clock(step.started), cell(step)]);
        draw_table(Some(&["day", "step", "started", "result"].map(str::to_owned)), &[], rows)
    };
    print(format_args!("{name}\n{table}"))?;
    steps().try_for_each(|(day, step)| match &step.error {
        Some(error) => print(format_args!("{day} {}: {}", step.name, error.replace(is_unprintable, " "))),
        None => Ok(()),
    })
}

fn is_unprintable(character: char) -> bool {
    character.is_control() && character != '\n'
}

fn cell(step: &StepRecord) -> String {
    match seconds(step).filter(|_| step.state == StepState::Done) {
        Some(seconds) if step.rows == 0 => format!("done, {seconds:.2} s"),
        Some(seconds) => format!("{}, {seconds:.2} s", count(step.rows, "row")),
        None => step.state.label().to_owned(),
    }
}

fn seconds(step: &StepRecord) -> Option<f64> {
    step.milliseconds.map(|milliseconds| milliseconds as f64 / 1e3)
}

fn time(milliseconds: Option<i64>) -> Option<DateTime<Local>> {
    DateTime::from_timestamp_millis(milliseconds?).map(Into::into)
}

fn clock(milliseconds: Option<i64>) -> String {
    time(milliseconds).map(|time| time.format("%Y-%m-%d %H:%M:%S").to_string()).unwrap_or_default()
}

fn pipeline_json((name, days): &(String, Vec<Day>)) -> Value {
    json!({ "name": name, "days": Value::from_iter(days.iter().map(day_json)) })
}

fn day_json(day: &Day) -> Value {
    let step = |step: &StepRecord| {
        json!({
            "name": step.name,
            "state": step.state,
            "rows": step.rows,
            "started": time(step.started).map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true)),
            "seconds": seconds(step),
            "error": step.error,
            "remarks": step.remarks,
        })
    };
    json!({ "day": day.day.to_string(), "state": day.state(), "steps": Value::from_iter(day.steps.iter().map(step)) })
}
