//! `skep run`.

use std::path::PathBuf;
use std::time::Instant;

use chrono::NaiveDate;
use serde_json::json;
use skep_config::Config;
use skep_error::{Kind, Result};
use skep_jobs::options::values::assignment;
use skep_pipeline::{Alarm, Assumed, Forecast, Pipeline, Report, Request, Runner, parse_day};
use skep_terminal::{Summary, count, open_session, print, say};

/// Run a pipeline for yesterday and the days missed before it, or for other days
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The pipeline's file. `skep init` writes a first one
    #[arg(value_name = "PIPELINE.toml")]
    file: PathBuf,
    /// The one day to run, as 2024-03-01 or 20240301
    #[arg(long, value_name = "DAY", value_parser = parse_day, conflicts_with_all = ["start", "end"])]
    date: Option<NaiveDate>,
    /// The first day to run
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    start: Option<NaiveDate>,
    /// The last day to run [default: yesterday]
    #[arg(long, value_name = "DAY", value_parser = parse_day, requires = "start")]
    end: Option<NaiveDate>,
    /// Do the days again, and all that depends on them
    #[arg(long)]
    restate: bool,
    /// Restate only this step, and all that depends on it. Repeatable
    #[arg(long, value_name = "NAME", requires = "restate")]
    step: Vec<String>,
    /// Show the order, the expanded statements and the days, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Set ${NAME}, in place of its value under [vars]. Repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    var: Vec<(String, String)>,

    /// Fill the missing snapshots of past days with what the source holds now
    #[arg(long, help_heading = WAYS_OUT)]
    fill_snapshots: bool,
    /// Skip this step's append, whose rows are there already. Repeatable
    #[arg(long, value_name = "STEP", help_heading = WAYS_OUT)]
    assume_done: Vec<String>,
    /// Run this step's append, whose rows are not there or have been removed. Repeatable
    #[arg(long, value_name = "STEP", help_heading = WAYS_OUT)]
    assume_undone: Vec<String>,
    /// Give up what earlier runs left to be done again
    #[arg(long, help_heading = WAYS_OUT)]
    forget_restate: bool,
    /// Go on with the history that another file made under this pipeline's name
    #[arg(long, help_heading = WAYS_OUT)]
    take_over: bool,
}

const WAYS_OUT: &str = "Ways out";

const EXAMPLES: &str = "\
Examples:
  skep run shop.toml
  skep run shop.toml --start 2024-01-01 --end 2024-03-31
  skep run shop.toml --date 2024-03-01 --restate --step 'sql sales.hql'";

impl Args {
    pub(super) fn run(self, config: &dyn Fn() -> Result<Config>, json: bool) -> Result<()> {
        let (started, mut report, mut alarm) = (Instant::now(), Report::default(), None);
        let outcome = config().and_then(|config| {
            let pipeline = Pipeline::load(&self.file, &self.var, &config)?;
            alarm = Some(Alarm::of(&pipeline));
            let (session, request) = (open_session(&config)?, self.request(&pipeline));
            let runner = Runner {
                pipeline: &pipeline,
                file: &self.file,
                warehouse: session.warehouse(),
                request: &request,
                progress: session.progress(),
                say: &|line| say(line),
            };
            match self.dry_run {
                true => show(&pipeline, &runner.forecast()?, json),
                false => runner.run(&mut report).and_then(|()| summarize(&pipeline, &report, started, json)),
            }
        });
        outcome.inspect_err(|error| {
            if !self.dry_run
                && !matches!(error.kind(), Kind::Interrupted | Kind::ClosedPipe)
                && let Some(alarm) = alarm.or_else(|| Alarm::in_file(&self.file))
                && let Err(trouble) = alarm.raise(error, &report)
            {
                say(format_args!("Warning: {trouble}"));
            }
        })
    }

    fn request(&self, pipeline: &Pipeline) -> Request {
        let end = self.date.or(self.end).unwrap_or_else(|| pipeline.yesterday());
        let done = self.assume_done.iter().map(|step| (step.clone(), Assumed::Done));
        Request {
            assumed: done.chain(self.assume_undone.iter().map(|step| (step.clone(), Assumed::Undone))).collect(),
            days: self.date.or(self.start).map(|start| start..=end),
            restate: self.restate,
            steps: self.step.clone(),
            fill_snapshots: self.fill_snapshots,
            forget_restate: self.forget_restate,
            take_over: self.take_over,
            vars: self.var.clone(),
        }
    }
}

fn show(pipeline: &Pipeline, Forecast { plan, days }: &Forecast, json: bool) -> Result<()> {
    if json {
        let days: Vec<_> = days.iter().map(|(day, steps)| json!({ "day": day.to_string(), "steps": steps })).collect();
        return print(json!({ "status": "planned", "plan": pipeline.describe_json(plan), "days": days }));
    }
    print(format_args!("{}\n", pipeline.describe(plan).trim_end()))?;
    days.chunk_by(|one, next| one.1 == next.1 && one.0.succ_opt() == Some(next.0)).try_for_each(|alike| {
        let ((first, steps), (last, _)) = (&alike[0], &alike[alike.len() - 1]);
        let days = if first == last { first.to_string() } else { format!("{first} to {last}") };
        match steps.len() {
            0 => print(format_args!("{days}: nothing to run")),
            all if all == plan.tasks.len() => print(format_args!("{days}: would run every step")),
            _ => print(format_args!("{days}: would run {}", steps.join(", "))),
        }
    })
}

fn summarize(pipeline: &Pipeline, report: &Report, started: Instant, json: bool) -> Result<()> {
    let Report { days, steps, rows, skipped, incomplete_days, .. } = report;
    if let (Some(first), Some(last)) = (incomplete_days.first(), incomplete_days.last()) {
        say(format_args!(
            "Snapshots are missing for {}, and the steps that depend on them were left out. Steps that read earlier \
             days see that gap. To fill it with the source's present rows, and redo those steps: \
             --start {first} --end {last} --fill-snapshots",
            count(incomplete_days.len() as u64, "past day")
        ));
    }
    let remarks = [
        (*steps > 0).then(|| count(*rows, "row")),
        (*skipped > 0).then(|| format!("skipped {}", count(*skipped, "finished step"))),
    ];
    Summary {
        headline: format!("Ran {} of {} for {}", count(*steps, "step"), pipeline.name, count(*days, "day")),
        rows: *rows,
        started,
        remarks: remarks.into_iter().flatten().collect(),
        details: json!({
            "pipeline": pipeline.name,
            "days": days,
            "steps": steps,
            "skipped_steps": skipped,
            "incomplete_days": incomplete_days.iter().map(ToString::to_string).collect::<Vec<_>>(),
        }),
    }
    .print(json)
}
