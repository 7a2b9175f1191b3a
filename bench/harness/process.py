"""Runs a command and measures it together with every process that it starts. Linux only."""

import contextlib
import ctypes
import mmap
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl

# The kernel counts the memory that a process had before `exec` in its peak, so a child of this interpreter could never
# seem smaller than the interpreter. Instead a shell forks the command and exits, which leaves it to us to reap, and the
# command waits for its standard input to close, which is when the clock starts.
LAUNCH = 'exec 3<&0; (read -r _ <&3; exec "$@" 3<&-) &'
TOUCHED_BYTES = 2 << 30


class Failure(Exception):
    """Something could not run, or gave a wrong result."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Measurement:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The peaks of the command and of the processes that outlive it, such as Spark's JVM, added up."""
    output: str
    file_bytes: int | None = None
    """The size of the files that were written or read."""


def end_with_parent() -> None:
    """For `preexec_fn`: has the child terminated even if this process is killed outright."""
    _prctl(PR_SET_PDEATHSIG, int(signal.SIGTERM), 0, 0, 0)


def touch_memory() -> None:
    """A virtual machine's host takes back free memory, and whichever contender first uses it again would pay."""
    with mmap.mmap(-1, TOUCHED_BYTES, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE):
        pass


def measure(command: Command) -> Measurement:
    _prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as errors:
        shell = subprocess.Popen(
            ["sh", "-c", LAUNCH, "sh", *command.arguments],
            env={**inherited(), **command.environment},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            process_group=0,
        )
        try:
            shell.wait()
            started = time.perf_counter()
            shell.communicate()
            statuses, cpu_seconds, peak_bytes = _reap(shell.pid)
            wall_seconds = time.perf_counter() - started
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            raise
        output.seek(0)
        errors.seek(0)
        if status := next(filter(None, statuses), 0):
            raise Failure(f"exit status {status}\n{errors.read().strip()}")
        return Measurement(wall_seconds, cpu_seconds, peak_bytes, output.read())


def _reap(group: int) -> tuple[list[int], float, int]:
    statuses, cpu_seconds, peak_bytes = [], 0.0, 0
    with contextlib.suppress(ChildProcessError):
        while True:
            _, status, usage = os.wait4(-group, 0)
            statuses.append(os.waitstatus_to_exitcode(status))
            cpu_seconds += usage.ru_utime + usage.ru_stime
            peak_bytes += usage.ru_maxrss * 1024
    return statuses, cpu_seconds, peak_bytes


def output_of(*arguments: str | Path) -> str:
    """Runs a command that is not timed."""
    try:
        done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    except OSError as error:
        raise Failure(f"cannot run {arguments[0]}: {error.strerror}") from error
    if done.returncode:
        raise Failure(f"{arguments[0]} failed\n{done.stderr.strip()}")
    return done.stdout.strip()


def inherited() -> dict[str, str]:
    """The environment, without what would lead a tool to the machine's own cluster."""
    cluster = ("HADOOP_", "HIVE_", "SPARK_CONF_DIR", "SPARK_HOME", "KRB5CCNAME", "KRB5_CLIENT_KTNAME")
    return {name: value for name, value in os.environ.items() if not name.startswith(cluster)}
