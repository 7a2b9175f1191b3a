//! The lines of DataX's log that scripts and schedulers search for. They go to stdout, as DataX's do.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use chrono::Local;
use skep_engine::Progress;
use skep_error::{Error, Kind};
use skep_jobs::transfer::Transferred;
use skep_terminal::{count, print, say, show_error, with_ticks, written_remarks};

use super::run::Meter;

const PROGRESS_PERIOD: Duration = Duration::from_secs(10);

/// A job does not fail because nobody reads its log.
fn log(source: &str, message: impl Display) {
    let _ = print(format_args!("{} [job-0] INFO  {source} - {message}", Local::now().format("%F %T%.3f")));
}

pub(super) fn with_progress<T>(meter: &Meter, reading: &Progress, job: impl FnOnce() -> T) -> T {
    let show = || {
        let rows = meter.rows.load(Relaxed);
        let done = reading.expected_rows().map_or(0.0, |all| (rows as f64 / all as f64).min(0.99));
        progress(meter, rows, meter.rejected.load(Relaxed), done);
    };
    with_ticks(PROGRESS_PERIOD, show, job)
}

fn progress(meter: &Meter, rows: u64, rejected: u64, done: f64) {
    let (bytes, seconds) = (meter.bytes.load(Relaxed), seconds(meter));
    log(
        "StandAloneJobContainerCommunicator",
        format_args!(
            "Total {rows} records, {bytes} bytes | Speed {}/s, {} records/s | Error {rejected} records, 0 bytes | \
             Percentage {:.2}%",
            size(bytes / seconds),
            rows / seconds,
            done * 100.0
        ),
    );
}

pub(super) fn summary(meter: &Meter, done: &[Transferred], has_transformers: bool) {
    let total = |of: fn(&Transferred) -> u64| done.iter().map(of).sum::<u64>();
    let (read, rejected) = (total(|it| it.rows_read), total(|it| it.written.rejected_rows));
    log("JobContainer", "DataX jobId [0] completed successfully.");
    progress(meter, read, rejected, 1.0);
    let (ended, seconds) = (Local::now(), seconds(meter));
    let line = |label: &str, value: &dyn Display| format!("\n{label:<26}: {:>19}", value.to_string());
    let block = [
        line("任务启动时刻", &(ended - meter.started.elapsed()).format("%F %T")),
        line("任务结束时刻", &ended.format("%F %T")),
        line("任务总计耗时", &format!("{}s", meter.started.elapsed().as_secs())),
        line("任务平均流量", &format!("{}/s", size(meter.bytes.load(Relaxed) / seconds))),
        line("记录写入速度", &format!("{}rec/s", total(|it| it.written.rows) / seconds)),
        line("读出记录总数", &read),
        line("读写失败总数", &rejected),
    ];
    log("JobContainer", block.concat() + "\n");
    if has_transformers {
        let block = [
            line("Transformer成功记录总数", &meter.rows.load(Relaxed)),
            line("Transformer失败记录总数", &meter.failed_edits.load(Relaxed)),
            line("Transformer过滤记录总数", &meter.filtered.load(Relaxed)),
        ];
        log("JobContainer", block.concat() + "\n");
    }
}

/// What DataX's summary has no line for. It goes to stderr, at any log level.
pub(super) fn remarks(done: &Transferred) {
    let skipped = done.exported.as_ref().map_or(0, |exported| exported.skipped);
    let own = [
        (done.rows_read == 0).then(|| "the reader found no rows".to_owned()),
        (done.zero_dates > 0).then(|| format!("{} became NULL", count(done.zero_dates, "zero date"))),
        (skipped > 0).then(|| format!("skipped {} that the table already had", count(skipped, "row"))),
    ];
    for remark in own.into_iter().flatten().chain(written_remarks(&done.written)) {
        say(format_args!("Note: {remark}"));
    }
}

pub(super) fn dry_run_passed() {
    log("JobContainer", "PreCheck通过");
}

pub(super) fn failure(error: &Error) {
    let code = match error.kind() {
        Kind::Usage | Kind::Invalid | Kind::Unsupported => "Common-00",
        Kind::Refused => "Framework-14",
        _ => "Framework-02",
    };
    let _ = print(format_args!("\n经DataX智能分析,该任务最可能的错误原因是:\nCode:[{code}], Description:[{error}]\n"));
    show_error(error);
}

fn seconds(meter: &Meter) -> u64 {
    meter.started.elapsed().as_secs().max(1)
}

fn size(bytes: u64) -> String {
    let units = [(1u64 << 40, "TB"), (1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")];
    let unit = units.into_iter().find(|(unit, _)| bytes >= *unit);
    unit.map_or_else(|| format!("{bytes}B"), |(unit, name)| format!("{:.2}{name}", bytes as f64 / unit as f64))
}
