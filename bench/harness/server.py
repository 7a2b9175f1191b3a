"""What the suites need of a database server, and what starting any of them takes."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from harness.process import Command, Failure, end_with_parent, inherited
from harness.tables import Table
from peers.job import Login

HOST = "127.0.0.1"
START_SECONDS = 120


class Server(Protocol):
    name: str
    login: Login
    drain: str
    """The program in `peers` that is the limit of an import."""
    bulk_load: str
    """The statement that is the limit of an export."""
    load_paths: Mapping[str, bool]
    """What to add to skep's name for each way in which rows can travel, and whether it is by `bulk_load`."""

    def query(self, sql: str) -> str:
        """The result, as lines of tab-separated values."""

    def version(self) -> str: ...

    def create_empty(self, name: str, like: Table) -> None: ...

    def generate(self, table: Table) -> None:
        """Fills the table, unless an earlier run filled it by the same recipe."""

    def warm(self, table: Table) -> int:
        """Reads the whole table into the cache, and gives its size in bytes as Hive text."""

    def count_changed(self, copy: str, table: Table) -> int:
        """How many of the table's rows have no exact match in the copy."""

    def prepare_export(self, bulk: bool) -> None: ...

    def dump(self, table: Table, file: Path) -> None: ...

    def load(self, file: Path, into: str) -> Command:
        """The server's own client, loading a `dump` on one connection."""


@contextmanager
def serving(
    command: Sequence[str | Path],
    log: Path,
    ready: str,
    user: int | None = None,
    environment: Mapping[str, str] | None = None,
) -> Iterator[int]:
    """Runs a server, from the moment that its log says `ready`, and gives its process id."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            env={**inherited(), **environment} if environment else None,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            preexec_fn=end_with_parent,
            user=user,
            group=user,
            cwd="/",
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while ready not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{command[0]} did not start\n{log.read_text()}")
            time.sleep(0.1)
        yield process.pid
    finally:
        process.terminate()
        process.wait()


def program(name: str, vendor: str, *folders: str) -> str:
    path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *folders]))
    if path is None:
        raise Failure(f"cannot find {name}: install {vendor}'s server and client")
    return path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])
