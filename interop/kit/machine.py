"""One of the machines that share a warehouse, and the table that they import."""

import os
import secrets
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.mariadb import MariaDb
from harness.process import end_with_parent
from harness.tables import orders
from peers.job import url

SECONDS = 300
FINGERPRINT = "SELECT count(*), count(DISTINCT id), sum(paid_amount), sum(crc32(address)) FROM {}"


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    errors: str

    def succeeded(self) -> str:
        assert self.status == 0, self.errors
        return self.output.strip()

    def failed_cleanly(self) -> str:
        assert self.status == 1 and "panicked" not in self.errors, f"status {self.status}\n{self.errors}"
        return self.errors


@dataclass(frozen=True)
class Running:
    process: "subprocess.Popen[str]"

    def reach(self, is_there: Callable[[], bool]) -> None:
        deadline = time.monotonic() + SECONDS
        while not is_there():
            assert self.process.poll() is None, f"skep ended too soon\n{self.end().errors}"
            assert time.monotonic() < deadline, f"skep did not get there\n{self.kill().errors}"
            time.sleep(0.02)

    def kill(self) -> Outcome:
        self.process.kill()
        return self.end()

    def end(self) -> Outcome:
        try:
            output, errors = self.process.communicate(timeout=SECONDS)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"skep hangs\n{self.kill().errors}") from None
        return Outcome(self.process.returncode, output, errors)


class Machine:
    """A home of its own. Of the settings in the environment of the tests, it sees only where the KDC is."""

    def __init__(self, home: Path, config: str, variables: Mapping[str, str]) -> None:
        home.mkdir()
        (home / "config.toml").write_text(config)
        kept = {name: os.environ[name] for name in ["PATH", "KRB5_CONFIG"] if name in os.environ}
        self._environment = {**kept, "HOME": str(home), "SKEP_HOME": str(home), **variables}

    def start(self, *arguments: str) -> Running:
        return Running(
            subprocess.Popen(
                [os.environ["SKEP"], *arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                preexec_fn=end_with_parent,
            )
        )

    def run(self, *arguments: str) -> Outcome:
        return self.start(*arguments).end()

    def sql(self, script: str) -> str:
        return self.run("sql", "--format", "tsv", "--no-header", "-e", script).succeeded()

    def fingerprint(self, table: str) -> str:
        return self.sql(FINGERPRINT.format(table))


class Orders:
    """A table in MariaDB that grows, and the name of its copy."""

    def __init__(self, server: MariaDb) -> None:
        self._server, self._rows = server, 0
        self.name = f"orders_{secrets.token_hex(4)}"
        self.copy = f"db_{self.name}.orders"
        server.create_empty(self.name, orders(1))

    def add(self, rows: int) -> str:
        """Gives the new fingerprint."""
        values = ", ".join(column.value for column in orders(1).columns)
        first, self._rows = self._rows + 1, self._rows + rows
        self._server.query(f"INSERT INTO {self.name} SELECT {values} FROM seq_{first}_to_{self._rows}")
        return self._server.query(FINGERPRINT.format(self.name))

    def load(self, *flags: str, port: int | None = None) -> list[str]:
        """The arguments that import the new rows."""
        login = self._server.login.copy()
        login["port"] = port or login["port"]
        return ["import", url(login), self.name, "--into", self.copy, "--incremental", "id", *flags]
