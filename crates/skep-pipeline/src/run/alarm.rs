//! A pipeline's `on_failure` command.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use skep_error::{Context, Error, Result};

use super::Report;
use super::attempt::fit_to_keep;
use crate::Pipeline;

const TIME_LIMIT: Duration = Duration::from_secs(120);
const NAP: Duration = Duration::from_millis(10);

pub struct Alarm {
    /// The pipeline's name.
    pub pipeline: String,
    command: Option<String>,
    folder: PathBuf,
}

impl Alarm {
    pub fn of(pipeline: &Pipeline) -> Self {
        Self { pipeline: pipeline.name.clone(), command: pipeline.on_failure.clone(), folder: pipeline.folder.clone() }
    }

    /// For a file that cannot be loaded, such as one whose variables are not set. `None` if it is not even TOML.
    pub fn in_file(path: &Path) -> Option<Self> {
        let file: toml::Table = fs::read_to_string(path).ok()?.trim_start_matches('\u{feff}').parse().ok()?;
        let text = |key| file.get(key).and_then(toml::Value::as_str).map(str::to_owned);
        Some(Self {
            pipeline: text("name").or_else(|| Some(path.file_stem()?.to_string_lossy().into_owned()))?,
            command: text("on_failure").map(|written| Pipeline::alert_command(&written).unwrap_or(written)),
            folder: std::path::absolute(path).ok()?.parent()?.to_owned(),
        })
    }

    pub fn raise(&self, error: &Error, report: &Report) -> Result<()> {
        let Some(command) = &self.command else { return Ok(()) };
        let mut child = Command::new("sh")
            .args(["-c", command])
            .current_dir(&self.folder)
            .env("SKEP_PIPELINE", &self.pipeline)
            .env("SKEP_DATE", report.day.map(|day| day.to_string()).unwrap_or_default())
            .env("SKEP_STEP", report.failed_step.as_deref().unwrap_or_default())
            .env("SKEP_ERROR", fit_to_keep(error, None))
            .stdin(Stdio::null())
            .stdout(io::stderr())
            .spawn()
            .context(|| "cannot start on_failure")?;
        let started = Instant::now();
        loop {
            match child.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(Error::external(format!("on_failure ended with {status}"))),
                None if started.elapsed() < TIME_LIMIT => thread::sleep(NAP),
                None => {
                    child.kill().and_then(|()| child.wait())?;
                    return Err(Error::external(format!("on_failure was stopped after {} s", TIME_LIMIT.as_secs())));
                }
            }
        }
    }
}
