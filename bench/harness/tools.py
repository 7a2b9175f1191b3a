"""How each tool is told to import, export and query. Each keeps its copy of one table in a folder, its `home`."""

import json
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from harness.process import Command
from harness.tables import Table
from peers.job import Action, Format, Job, Login, url

CORES = len(os.sched_getaffinity(0))
# Where skep keeps `bench.t`.
FOLDER = "/user/hive/warehouse/bench.db/t"


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    def files(self, home: Path) -> Path:
        """The folder that `importing` fills."""

    def importing(self, home: Path, table: Table, stored_as: Format) -> Command: ...

    def partitioning(self, home: Path, table: Table, key: str) -> Command:
        """Imports Parquet into a folder `part=VALUE` for each value of an expression."""

    def exporting(self, home: Path, table: Table, into: str) -> Command:
        """Appends the table, which was imported as Parquet unless the tool says otherwise, to a table on the server."""

    def querying(self, home: Path, table: Table, stored_as: Format, sql: str) -> Command:
        """Prints tab-separated rows. The statement calls the imported table `bench.t`."""


@dataclass(frozen=True)
class Skep:
    program: Path
    login: Login
    name: str = "skep"

    def files(self, home: Path) -> Path:
        return home / f"fs{FOLDER}"

    def importing(self, home: Path, table: Table, stored_as: Format) -> Command:
        return self._command(home, "import", url(self.login), table.name, "--into", "bench.t", "--stored-as", stored_as)

    def partitioning(self, home: Path, table: Table, key: str) -> Command:
        whole = self.importing(home, table, "parquet")
        return replace(whole, arguments=[*whole.arguments, "--partition-by", f"part={key}"])

    def exporting(self, home: Path, table: Table, into: str) -> Command:
        return self._command(home, "export", url(self.login), into, "--from", "bench.t", "--append")

    def querying(self, home: Path, table: Table, stored_as: Format, sql: str) -> Command:
        return self._command(home, "sql", "-e", sql, "--format", "tsv", "--no-header")

    def _command(self, home: Path, *arguments: str) -> Command:
        return Command([self.program, *arguments], {"SKEP_HOME": str(home)})


@dataclass(frozen=True)
class Peer:
    """One of the programs in `peers`."""

    name: str
    module: str
    login: Login
    arguments: tuple[str, ...] = ()

    def files(self, home: Path) -> Path:
        return home

    def importing(self, home: Path, table: Table, stored_as: Format) -> Command:
        return self._command("import", home, table, table.name, stored_as)

    def partitioning(self, home: Path, table: Table, key: str) -> Command:
        return self._command("partition", home, table, table.name, "parquet", key)

    def exporting(self, home: Path, table: Table, into: str) -> Command:
        return self._command("export", home, table, into, "parquet")

    def querying(self, home: Path, table: Table, stored_as: Format, sql: str) -> Command:
        return self._command("query", home, table, table.name, stored_as, sql)

    def _command(self, action: Action, home: Path, like: Table, table: str, form: Format, sql: str = "") -> Command:
        job = self.job(action, home, like, table, form, sql)
        return Command([sys.executable, "-m", f"peers.{self.module}", json.dumps(job), *self.arguments])

    def job(self, action: Action, home: Path, like: Table, table: str, form: Format, sql: str) -> Job:
        return Job(
            action=action,
            login=self.login,
            table=table,
            columns={column.name: column.type for column in like.columns},
            key_ranges=like.key_ranges(CORES),
            cores=CORES,
            folder=str(home),
            format=form,
            sql=sql,
        )
