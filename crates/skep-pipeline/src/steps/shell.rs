//! A shell command. It runs in a process group of its own, which ends with the step, or with skep if that is killed.

use std::io::{self, Read};
use std::path::Path;
use std::process::{ChildStderr, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use skep_engine::{Progress, Session, Watchdog};
use skep_error::{Context, Error, Result};
use skep_jobs::secrets::{STARS, Secrets, passwords_in};

use super::{Attempt, Done};
use crate::passwords;
use crate::plan::Task;

const POLL: Duration = Duration::from_millis(50);
/// How long a cancelled command has to clear up.
const GRACE: Duration = Duration::from_secs(1);
const TAIL_BYTES: usize = 4 << 10;
const TAIL_LINES: usize = 15;

pub(super) fn run(
    task: &Task,
    attempt: &Attempt,
    session: &Session,
    command: &str,
    environment: &[(String, String)],
    folder: &Path,
) -> Result<Done> {
    let watchdog = Watchdog::start()?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).current_dir(Path::new(".").join(folder)).envs(environment.iter().cloned());
    shell.env("SKEP_PIPELINE", attempt.pipeline).env("SKEP_DATE", attempt.day.to_string()).env("SKEP_STEP", &task.name);
    let config = session.warehouse().config();
    shell.env("SKEP_HOME", std::path::absolute(&config.home)?);
    shell.env(skep_config::SCHEDULER_VARIABLE, config.scheduler().unwrap_or(skep_config::NO_SCHEDULER));
    // skep's own stdout is for its results.
    shell.stdin(Stdio::null()).stdout(io::stderr()).stderr(Stdio::piped());
    let child = watchdog.spawn(&mut shell);
    let mut child = child.context(|| format!("cannot start the command in {}", folder.display()))?;

    let stderr = child.stderr.take();
    let tail = in_background(move || stderr.map(read_tail).unwrap_or_default())?;
    let status = wait(&in_background(move || child.wait())?, &watchdog, session.progress())?;
    drop(watchdog);
    if status.success() {
        return Ok(Done::default());
    }
    // A process that has left the group may keep the pipe open.
    let tail = tail.recv_timeout(GRACE).unwrap_or_default();
    let ending = status.code().map_or_else(|| format!("was ended by {status}"), |code| format!("exited with {code}"));
    let mut secrets = Secrets::default();
    passwords_in(command).for_each(|place| secrets.add(STARS, &command[place]));
    let given = environment.iter().filter(|(name, _)| passwords::is_used_as_one(command, name));
    given.map(|(_, value)| value.clone()).chain(passwords::inherited()).for_each(|it| secrets.add(STARS, &it));
    Err(Error::external(match secrets.hide(&last_lines(&tail)) {
        lines if lines.is_empty() => format!("the command {ending}"),
        lines => format!("the command {ending}. The end of its stderr:\n{lines}"),
    }))
}

fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(work()))).map(|_| receiver)
}

fn wait(ended: &Receiver<io::Result<ExitStatus>>, watchdog: &Watchdog, progress: &Progress) -> Result<ExitStatus> {
    loop {
        match (ended.recv_timeout(POLL), progress.check()) {
            (Ok(status), _) => return Ok(status?),
            (Err(RecvTimeoutError::Disconnected), _) => return Err(Error::internal("the command's end was missed")),
            (_, Ok(())) => {}
            (_, Err(cancelled)) => {
                watchdog.terminate();
                let _ = ended.recv_timeout(GRACE);
                return Err(cancelled);
            }
        }
    }
}

fn read_tail(mut stderr: ChildStderr) -> Vec<u8> {
    let mut tail = Vec::new();
    while (&mut stderr).take(TAIL_BYTES as u64).read_to_end(&mut tail).is_ok_and(|bytes| bytes > 0) {
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }
    tail
}

fn last_lines(tail: &[u8]) -> String {
    let text = String::from_utf8_lossy(tail).replace('\r', "\n");
    let text = text.replace(|it: char| it.is_control() && !it.is_whitespace(), "");
    let lines = text.trim_start_matches(char::REPLACEMENT_CHARACTER).lines().filter(|line| !line.trim().is_empty());
    lines.tail(TAIL_LINES).map(|line| format!("  {line}")).join("\n")
}
