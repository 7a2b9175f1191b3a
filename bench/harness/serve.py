"""The `serve` suite: one JDBC client queries the same Parquet files through skep and through Spark's Thrift server."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import checks, jdbc, tables
from harness.contest import Contender, Contest, Result
from harness.jdbc import Listener, Timer
from harness.mariadb import MariaDb
from harness.options import Options
from harness.process import Command, Failure, Measurement, measure
from harness.tables import Column, Table
from harness.tools import Skep
from peers.job import url

SMALL = tables.orders(1_000)
# For each of `--runs`.
SMALL_RUNS = 50
FETCH_SIZES = {0: "no fetch size set", 10_000: "a fetch size of 10,000"}
# A query is warm after this many runs, or this many seconds of them.
WARM_RUNS, WARM_SECONDS = 50, 3.0


@dataclass(frozen=True)
class Question:
    sql: str
    columns: list[Column]


def _numbers(*names: str) -> list[Column]:
    return [Column(name, "BIGINT", name) for name in names]


SMALL_QUESTIONS = {
    "SELECT 1": Question("SELECT 1 AS one", _numbers("one")),
    f"A filter and a GROUP BY over {SMALL.rows:,} orders": Question(
        f"SELECT region_id, count(*) AS orders, sum(paid_amount) AS paid FROM {SMALL.name} "
        "WHERE status <> 'refunded' GROUP BY region_id",
        _numbers("region_id", "orders", "paid"),
    ),
}


class Serve:
    def __init__(self, options: Options, source: MariaDb, scratch: Path) -> None:
        self._options, self._source, self._home = options, source, scratch / "serve"
        large = (tables.orders(options.rows // 2), tables.narrow(options.rows // 2))
        self._large = [table for table in large if table.kind in options.only]
        self._servers: dict[str, Listener] = {}

    def hold_each(self) -> Iterator[tuple[str, list[Result]]]:
        """Each contest's title and results."""
        every = list(dict.fromkeys([SMALL, *self._large]))
        for table in every:
            self._import(table)
        os.sync()
        with ExitStack() as stack:
            timer = stack.enter_context(Timer.start())
            self._servers["skep"] = stack.enter_context(jdbc.skep_server(self._options.skep, self._home))
            if "spark" in self._options.only:
                spark = self._servers["Warm Spark"] = stack.enter_context(jdbc.spark_server(self._home / "spark"))
                for table in every:
                    folder = Skep(self._options.skep, self._source.login).files(self._home).with_name(table.name)
                    timer.run(spark, f"CREATE TEMPORARY VIEW {table.name} USING parquet OPTIONS (path '{folder}')")
            for title, question in SMALL_QUESTIONS.items():
                yield from self._hold(timer, question, {0: title}, self._options.runs * SMALL_RUNS)
            for table in self._large:
                titles = {size: f"{table.rows:,} {table.kind} rows, {words}" for size, words in FETCH_SIZES.items()}
                question = Question(f"SELECT * FROM {table.name}", list(table.columns))
                yield from self._hold(timer, question, titles, self._options.runs)

    def _import(self, table: Table) -> None:
        self._source.generate(table)
        arguments = ["import", url(self._source.login), table.name, "--into", "bench"]
        measure(Command([self._options.skep, *arguments], {"SKEP_HOME": str(self._home)}))

    def _hold(
        self, timer: Timer, question: Question, titles: dict[int, str], runs: int
    ) -> Iterator[tuple[str, list[Result]]]:
        """`titles` has one for each fetch size."""
        checksum = int(self._source.query(jdbc.checksum_query(question.columns, question.sql)))

        def ask(server: Listener, fetch_size: int) -> Measurement:
            measured = timer.run(server, question.sql, fetch_size)
            checks.expect("as the checksum", int(measured.output), checksum)
            return measured

        for server in self._servers.values():
            _warm_up(timer, server, question.sql)
        for size, title in titles.items():
            contenders = [
                Contender(name, "skep" if name == "skep" else "peer", partial(ask, server, size))
                for name, server in self._servers.items()
            ]
            yield title, Contest(title, contenders).hold(runs, is_quiet=runs > self._options.runs)


def _warm_up(timer: Timer, server: Listener, sql: str) -> None:
    deadline = time.monotonic() + WARM_SECONDS
    # The contest meets the same failure, and reports it.
    with suppress(Failure):
        for _ in range(WARM_RUNS):
            timer.run(server, sql)
            if time.monotonic() > deadline:
                return
