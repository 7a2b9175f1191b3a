"""The `soak` suite: many JDBC clients query `skep serve` while imports keep changing the tables that they read."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from harness import jdbc, tables
from harness.jdbc import Listener
from harness.mariadb import MariaDb
from harness.options import Options
from harness.process import Command, Failure, Measurement, measure
from peers.job import url

CLIENTS, SECONDS, PERIODS = 50, 300, 5
LOAD = tables.orders(5_000)
# Every load overwrites one table, and every tenth the other, which takes the rest as appends.
CYCLES = (1, 10)
STARVED_SECONDS = 60


@dataclass
class Record:
    seconds: float
    queries: list[float] = field(default_factory=list)
    """The seconds of each that was read to its end."""
    left: int = 0
    """Results that were closed before their end."""
    imports: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    resident_bytes: list[int] = field(default_factory=list)
    """At even intervals."""


class Soak:
    def __init__(self, options: Options, source: MariaDb, scratch: Path) -> None:
        self._program, self._source, self._home = options.skep, source, scratch / "soak"
        self._record, self._ended = Record(SECONDS * options.scale), threading.Event()

    def run(self) -> Record:
        self._source.generate(LOAD)
        self._home.mkdir()
        (self._home / "config.toml").write_text("[storage]\ntrash_hours = 0\n")
        for cycle in CYCLES:
            self._load(cycle, 0)
        # The server stops first, which frees any import that waits for it.
        with ThreadPoolExecutor() as pool, jdbc.skep_server(self._program, self._home) as server:
            tasks = [pool.submit(self._watch, server), *(pool.submit(self._keep_loading, cycle) for cycle in CYCLES)]
            try:
                crowd = measure(jdbc.java("Crowd", server.url, CLIENTS, self._record.seconds, LOAD.rows, *CYCLES))
            finally:
                self._ended.set()
            for task in tasks:
                task.result()
        self._count(crowd.output)
        shutil.rmtree(self._home)
        return self._record

    def _load(self, cycle: int, number: int) -> Measurement:
        """Into several partitions, so that a version is more than one file."""
        arguments = ["import", url(self._source.login), LOAD.name, "--into", f"bench.every_{cycle}"]
        arguments += ["--add", f"batch={number}", "--partition-by", "part=cast(id % 4 as int)"]
        arguments.append("--append" if number % cycle else "--overwrite")
        return measure(Command([self._program, *arguments], {"SKEP_HOME": str(self._home)}))

    def _keep_loading(self, cycle: int) -> None:
        for number in itertools.takewhile(lambda _: not self._ended.is_set(), itertools.count(1)):
            try:
                seconds = self._load(cycle, number).wall_seconds
            except Failure as failure:
                self._record.errors.append(f"an import failed: {' '.join(str(failure).split())}")
                return
            self._record.imports.append(seconds)
            if seconds > STARVED_SECONDS:
                self._record.errors.append(f"an import took over {STARVED_SECONDS} s")

    def _watch(self, server: Listener) -> None:
        while not self._ended.wait(self._record.seconds / SECONDS):
            self._record.resident_bytes.append(server.resident_bytes())

    def _count(self, output: str) -> None:
        for outcome, _, detail in (line.partition(" ") for line in output.splitlines()):
            if outcome == "ok":
                self._record.queries.append(float(detail))
            elif outcome == "left":
                self._record.left += 1
            else:
                self._record.errors.append(detail)
