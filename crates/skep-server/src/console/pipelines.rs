//! What pipelines have done. It all comes from their histories, and no pipeline's file is opened.

use serde_json::{Value, json};
use skep_error::{Error, Result};
use skep_pipeline::{Day, History, StepRecord};

use super::reading::Asked;
use crate::site::Site;

const DAYS_IN_PAGE: usize = 21;

/// Each with its newest day. One whose history is damaged has none here, and its own page says why.
pub(super) fn list(site: &Site, _: &Asked) -> Result<Value> {
    let warehouse = site.sessions.warehouse();
    let describe = |name: String| {
        let days = History::open(warehouse, &name).and_then(|history| history.days(None, None, 1));
        let last = days.unwrap_or_default().pop();
        json!({ "name": name, "day": last.as_ref().map(|it| it.day.to_string()), "state": last.map(|it| it.state()) })
    };
    Ok(History::pipelines(warehouse)?.into_iter().map(describe).collect())
}

/// The days up to `end`, oldest first, and the `end` of the page before.
pub(super) fn days(site: &Site, asked: &Asked) -> Result<Value> {
    let (warehouse, name) = (site.sessions.warehouse(), &asked.pipeline);
    let known = History::pipelines(warehouse)?;
    if !known.contains(name) {
        return Err(Error::not_found(format!("no pipeline named {name} has been run")).suggest(name, known));
    }
    let parse =
        |end: &String| end.parse().map_err(|_| Error::invalid(format!("`{end}` is not a day, such as 2024-03-01")));
    let end = asked.end.as_ref().map(parse).transpose()?;
    let days = History::open(warehouse, name)?.days(None, end, DAYS_IN_PAGE + 1)?;
    let (earlier, days) = days.split_at(days.len().saturating_sub(DAYS_IN_PAGE));
    let days: Vec<_> = days.iter().map(day_json).collect();
    Ok(json!({ "days": days, "earlier": earlier.last().map(|it| it.day.to_string()) }))
}

fn day_json(day: &Day) -> Value {
    let steps: Vec<_> = day.steps.iter().map(step_json).collect();
    json!({ "day": day.day.to_string(), "state": day.state(), "steps": steps })
}

fn step_json(step: &StepRecord) -> Value {
    let StepRecord { name, state, rows, started, milliseconds, error, remarks, .. } = step;
    json!({
        "name": name,
        "state": state,
        "rows": rows,
        "started": started,
        "milliseconds": milliseconds,
        "error": error,
        "remarks": remarks,
    })
}
