//! One run of a program. Each of its three pipes has a thread, so it can read and write in any rhythm.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, iter, thread};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use skep_error::{Error, Result};
use tokio::sync::mpsc::{self, Sender};
use tokio::task::block_in_place;

use super::Script;
use crate::Watchdog;
use crate::error::{from_datafusion, to_datafusion};
use crate::executor::Executor;
use crate::source::stream_of;

/// How much output is gathered before it is made into rows.
const CHUNK_BYTES: u64 = 256 << 10;
const MAX_LINE_BYTES: u64 = 256 << 20;
/// How much of the end of its standard error a failure shows.
const COMPLAINT_BYTES: usize = 4 << 10;
const POLL: Duration = Duration::from_millis(2);

type Output = Sender<DataFusionResult<RecordBatch>>;

/// A running program, with whatever it has started.
struct Process {
    child: Mutex<Child>,
    watchdog: Watchdog,
}

impl Process {
    /// Leaves the lock free between looks, so that the process can be killed.
    fn wait(&self) -> Result<ExitStatus> {
        loop {
            let status = self.child.lock().try_wait()?;
            match status {
                Some(status) => return Ok(status),
                None => thread::sleep(POLL),
            }
        }
    }

    fn kill(&self) {
        self.watchdog.kill();
        let mut child = self.child.lock();
        // It may have ended already, or left its group.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

/// The processes of a session.
#[derive(Default)]
pub(super) struct Children(Mutex<Vec<Weak<Process>>>);

impl Children {
    fn adopt(&self, process: Process) -> Arc<Process> {
        let (process, mut children) = (Arc::new(process), self.0.lock());
        children.retain(|child| child.strong_count() > 0);
        children.push(Arc::downgrade(&process));
        process
    }

    pub(super) fn kill_all(&self) {
        self.0.lock().iter().filter_map(Weak::upgrade).for_each(|process| process.kill());
    }
}

/// Ends the process when its rows are no longer wanted.
struct Killer(Arc<Process>);

impl Drop for Killer {
    fn drop(&mut self) {
        self.0.kill();
    }
}

pub(super) struct Run {
    pub(super) input: Arc<dyn ExecutionPlan>,
    pub(super) script: Arc<Script>,
    pub(super) schema: SchemaRef,
}

impl Run {
    /// The program runs here even if its input is computed on a cluster.
    fn input_rows(&self, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = Arc::clone(&self.input);
        let Some(executor) = context.session_config().get_extension::<Executor>() else {
            return execute_stream(input, context).map_err(from_datafusion);
        };
        Ok(stream_of(&input.schema(), block_in_place(|| executor.merged(input))?).execute(context))
    }

    fn start(&self, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut rows = self.input_rows(context)?;
        let watchdog = Watchdog::start()?;
        let mut child = self.script.command.spawn(&watchdog)?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let process = self.script.children.adopt(Process { child: Mutex::new(child), watchdog });
        let killer = Killer(Arc::clone(&process));
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { return Err(Error::internal("a pipe is missing")) };
        let ((output, results), (input, mut batches)) = (mpsc::channel(2), mpsc::channel(2));

        let failures: Output = output.clone();
        let feeder = SpawnedTask::spawn(async move {
            while let Some(batch) = rows.next().await {
                // A failure is passed on before the program can see its input end.
                let is_wanted = match batch {
                    Ok(batch) => input.send(batch).await.is_ok(),
                    Err(error) => {
                        let _ = failures.send(Err(error)).await;
                        false
                    }
                };
                if !is_wanted {
                    break;
                }
            }
        });
        let script = Arc::clone(&self.script);
        let writer =
            thread::Builder::new().spawn(move || feed(&script, iter::from_fn(|| batches.blocking_recv()), stdin))?;
        let complaint = Arc::<Mutex<Vec<u8>>>::default();
        let mut tail = Tail(Arc::clone(&complaint));
        let listener = thread::Builder::new().spawn(move || io::copy(&mut { stderr }, &mut tail))?;
        let script = Arc::clone(&self.script);
        thread::Builder::new().spawn(move || {
            let finish = || {
                read(&script, stdout, &output)?;
                let status = process.wait()?;
                if status.success() {
                    return writer.join().unwrap_or_else(|_| Err(Error::internal("a worker panicked")));
                }
                // A process that it started may keep the pipe open.
                let deadline = Instant::now() + Duration::from_secs(1);
                while !listener.is_finished() && Instant::now() < deadline {
                    thread::sleep(POLL);
                }
                let said = String::from_utf8_lossy(&complaint.lock()).trim().to_owned();
                Err(Error::external(if said.is_empty() { status.to_string() } else { format!("{status}\n{said}") }))
            };
            // The rows must not simply end if this thread does.
            let finished = std::panic::catch_unwind(std::panic::AssertUnwindSafe(finish));
            if let Err(error) = finished.unwrap_or_else(|_| Err(Error::internal("a worker panicked"))) {
                let error = error.context(format!("the program {} failed", script.command.name));
                let _ = output.blocking_send(Err(to_datafusion(error)));
            }
        })?;

        let batches = stream::unfold((results, killer, feeder), |mut state| async move {
            state.0.recv().await.map(|batch| (batch, state))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches)))
    }
}

fn feed(script: &Script, batches: impl Iterator<Item = RecordBatch>, stdin: ChildStdin) -> Result<()> {
    let is_broken = Arc::<AtomicBool>::default();
    let written = script.lines.write(batches, Box::new(Pipe { stdin, is_broken: Arc::clone(&is_broken) }));
    match (is_broken.load(Ordering::Relaxed), script.may_stop_reading) {
        (false, _) => written,
        (true, true) => Ok(()),
        (true, false) => Err(Error::refused("it ended without reading all of its rows")
            .hint("if that is meant, SET hive.exec.script.allow.partial.consumption=true")),
    }
}

fn read(script: &Script, stdout: ChildStdout, output: &Output) -> Result<()> {
    let mut stdout = BufReader::with_capacity(64 << 10, stdout);
    loop {
        let mut text = Vec::new();
        if (&mut stdout).take(CHUNK_BYTES).read_to_end(&mut text)? == 0 {
            return Ok(());
        }
        if (&mut stdout).take(MAX_LINE_BYTES).read_until(b'\n', &mut text)? as u64 == MAX_LINE_BYTES {
            return Err(Error::unsupported(format!("it printed a line of more than {} MB", MAX_LINE_BYTES >> 20)));
        }
        for batch in script.lines.read(text)? {
            output.blocking_send(Ok(batch?)).map_err(|_| Error::internal("its rows are no longer wanted"))?;
        }
    }
}

/// Notes that the program has closed its input.
struct Pipe {
    stdin: ChildStdin,
    is_broken: Arc<AtomicBool>,
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdin.write(bytes).inspect_err(|error| {
            self.is_broken.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps the end of what is written.
struct Tail(Arc<Mutex<Vec<u8>>>);

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock();
        kept.extend(bytes);
        let excess = kept.len().saturating_sub(COMPLAINT_BYTES);
        kept.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl PartitionStream for Run {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        self.start(context).unwrap_or_else(|error| {
            Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), stream::iter([Err(to_datafusion(error))])))
        })
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Run")
    }
}
