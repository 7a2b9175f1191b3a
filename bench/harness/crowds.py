"""The `crowds` suite: tables of very many partitions, or of very many small files."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import checks
from harness.contest import Contender, Contest
from harness.drop_ins import Hive
from harness.options import Options
from harness.process import Command, Measurement, measure
from harness.server import Server
from harness.tables import Table
from harness.tools import Peer, Skep, Tool

COUNTS = (1_000, 10_000)
TOTALS = "SELECT count(*), sum(paid_amount) FROM {} WHERE status <> 'refunded'"


class Crowds:
    def __init__(self, options: Options, server: Server, scratch: Path) -> None:
        self._server, self._home = server, scratch / "crowds"
        self._skep, self._hive = Skep(options.skep, server.login), Hive(options.skep, server.login)
        self._peers = [Peer("DuckDB", "with_duckdb", server.login)] if "duckdb" in options.only else []

    def contests(self, sources: list[Table]) -> Iterator[Contest]:
        (table,) = sources
        for count in COUNTS:
            key = f"id % {count}"
            writers = [Contender("skep", "skep", partial(self._import, self._skep, table, key))]
            writers += [Contender(it.name, "peer", partial(self._import, it, table, key)) for it in self._peers]
            yield Contest(f"Import {table.rows:,} orders into {count:,} partitions", writers)

            self._import(self._skep, table, key)
            yield self._queries(f"Aggregate {count:,} partitions", table, TOTALS, TOTALS)
            one = [f"{TOTALS} AND {part} = 7" for part in ("part", key)]
            yield self._queries(f"Aggregate one of {count:,} partitions", table, *one)
            self._flatten()
            yield self._queries(f"Aggregate {count:,} small files", table, TOTALS, TOTALS)
            shutil.rmtree(self._home)

    def _import(self, tool: Tool, table: Table, key: str) -> Measurement:
        shutil.rmtree(self._home, ignore_errors=True)
        self._home.mkdir()
        os.sync()
        measured = measure(tool.partitioning(self._home, table, key))
        rows = sum(checks.parquet_rows(folder) for folder in tool.files(self._home).glob("part=*"))
        checks.expect("rows", rows, table.rows)
        return measured

    def _flatten(self) -> None:
        """Leaves the same files in a table without partitions."""
        folder, flat = self._skep.files(self._home), self._home / "flat"
        flat.mkdir()
        for number, file in enumerate(folder.glob("part=*/[!._]*")):
            file.rename(flat / f"{number:06}")
        self._sql("CREATE TABLE bench.u STORED AS PARQUET AS SELECT id, status, paid_amount FROM bench.t")
        self._sql("DROP TABLE bench.t PURGE; ALTER TABLE bench.u RENAME TO bench.t")
        shutil.rmtree(folder)
        flat.rename(folder)

    def _sql(self, script: str) -> None:
        measure(Command([self._skep.program, "sql", "-e", script], {"SKEP_HOME": str(self._home)}))

    def _queries(self, title: str, table: Table, sql: str, on_server: str) -> Contest:
        answer = self._server.query(on_server.format(table.name))

        def run(tool: Tool, home: Path) -> Measurement:
            measured = measure(tool.querying(home, table, "parquet", sql.format("bench.t")))
            checks.same_numbers(measured.output, answer)
            return replace(measured, output="")

        ours = [Contender(it.name, "skep", partial(run, it, self._home)) for it in (self._skep, self._hive)]
        files = self._skep.files(self._home)
        return Contest(title, ours + [Contender(it.name, "peer", partial(run, it, files)) for it in self._peers])
