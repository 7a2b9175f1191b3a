//! Programs that must not outlive skep, even if it is killed.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use skep_error::{Context, Result};

/// Leads a process group, and kills it when its input ends. Only skep holds the other end, so that happens however skep
/// dies. Dropping it kills the group too.
pub struct Watchdog(Child);

impl Watchdog {
    pub fn start() -> Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "trap '' TERM INT HUP; read -r _; kill -KILL 0"]).process_group(0);
        let shell = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        shell.map(Self).context(|| "cannot start /bin/sh")
    }

    /// Starts a command in the group, which whatever it starts then joins too.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(Pid::from_child(&self.0).as_raw_nonzero().get()).spawn()
    }

    /// Asks the group's processes to end.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub(crate) fn kill(&self) {
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        // The group may have ended already.
        let _ = kill_process_group(Pid::from_child(&self.0), signal);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.kill();
        let _ = self.0.wait();
    }
}
