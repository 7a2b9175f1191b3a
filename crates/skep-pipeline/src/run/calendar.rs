//! Which days a run is for.

use std::ops::RangeInclusive;

use chrono::{Datelike, Days, NaiveDate};
use skep_error::{Error, Result};

use super::Run;
use crate::history::Date;

/// The most days that a plain run fills before yesterday.
const MAX_MISSED_DAYS: usize = 31;
const MAX_DAYS: i64 = 10_000;
const ONE_DAY: Days = Days::new(1);

/// Reads `2024-03-01` or `20240301`.
pub fn parse_day(text: &str) -> Result<NaiveDate, &'static str> {
    let text = text.trim();
    let day =
        NaiveDate::parse_from_str(text, if text.len() == 8 && !text.contains('-') { "%Y%m%d" } else { "%Y-%m-%d" });
    day.ok().filter(|day| (1000..=9999).contains(&day.year())).ok_or("expected a day such as 2024-03-01 or 20240301")
}

pub(super) fn each_day(days: RangeInclusive<NaiveDate>) -> impl Iterator<Item = NaiveDate> {
    days.start().iter_days().take_while(move |day| day <= days.end())
}

pub(super) fn check(days: &RangeInclusive<NaiveDate>, yesterday: NaiveDate) -> Result<()> {
    let (start, end, today) = (*days.start(), *days.end(), yesterday + ONE_DAY);
    if start.max(end) > today {
        Err(Error::usage(format!("{} is in the future", start.max(end)))
            .hint(format!("in the pipeline's time zone, today is {today}")))
    } else if start > end {
        Err(Error::usage(format!("the first day, {start}, comes after the last, {end}")))
    } else if (end - start).num_days() >= MAX_DAYS {
        Err(Error::usage(format!("from {start} to {end} is more than {MAX_DAYS} days")).hint("run them in parts"))
    } else {
        Ok(())
    }
}

impl Run<'_> {
    pub(super) fn choose_days(&mut self) -> Result<()> {
        let (request, yesterday) = (self.runner.request, self.yesterday);
        if request.days.is_none() && !request.restate {
            let start = self.first_missed_day()?;
            self.state.head.next = Some(Date(start));
            self.days = start..=yesterday;
            return Ok(());
        }
        self.days = request.days.clone().unwrap_or(yesterday..=yesterday);
        // Only a run that comes up to date tells where plain runs go on.
        if self.days.contains(&yesterday) {
            let start = match self.state.head.next {
                Some(Date(next)) if !self.are_too_many(next, *self.days.start())? => next,
                Some(Date(next)) => {
                    self.say(format!(
                        "Plain runs no longer fill the days from {next} to {}",
                        *self.days.start() - ONE_DAY
                    ));
                    *self.days.start()
                }
                None => yesterday,
            };
            self.state.head.next = Some(Date(start));
        }
        Ok(())
    }

    fn first_missed_day(&self) -> Result<NaiveDate> {
        let yesterday = self.yesterday;
        let last = match self.state.head.next {
            Some(Date(next)) if self.are_too_many(next, yesterday)? => {
                return Err(Error::refused(format!("more than {MAX_MISSED_DAYS} days have been missed since {next}"))
                    .hint(format!("fill them with --start {next} --end {yesterday}"))
                    .hint(format!("or leave them out with --date {yesterday}")));
            }
            Some(Date(next)) => return Ok(next.min(yesterday)),
            None => self.history.newest()?.filter(|newest| *newest < yesterday),
        };
        let Some(last) = last else { return Ok(yesterday) };
        let first = if self.history.day(last)?.is_finished { last + ONE_DAY } else { last };
        if !self.are_too_many(first, yesterday)? {
            return Ok(first);
        }
        self.say(format!("The last day that was run is {last}. To fill those since, run with --start {first}"));
        Ok(yesterday)
    }

    /// Counts the unfinished days from `start` up to the one before `end`.
    fn are_too_many(&self, start: NaiveDate, end: NaiveDate) -> Result<bool> {
        let mut missed = 0;
        for day in each_day(start..=end - ONE_DAY) {
            missed += usize::from(!self.history.day(day)?.is_finished);
            if missed > MAX_MISSED_DAYS {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lets plain runs start after a day that was asked for, and is finished.
    pub(super) fn pass(&mut self, day: NaiveDate) {
        if self.state.head.next == Some(Date(day)) && day <= self.yesterday && self.days.contains(&day) {
            self.state.head.next = Some(Date(day + ONE_DAY));
        }
    }

    pub(super) fn pass_finished_days(&mut self) -> Result<()> {
        while let Some(Date(next)) = self.state.head.next
            && self.history.day(next)?.is_finished
        {
            self.state.head.next = Some(Date(next + ONE_DAY));
        }
        Ok(())
    }
}
