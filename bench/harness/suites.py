"""The suites: what is run, on which data, and how its result is checked. `formats` has a module of its own."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import checks, link, tables
from harness.contest import Contender, Contest, Ratio
from harness.crowds import Crowds
from harness.drop_ins import Datax, Hive, Pipeline, Sqoop
from harness.hdfs import Hdfs
from harness.options import Options
from harness.process import Command, Measurement, measure, touch_memory
from harness.server import Server
from harness.tables import Table
from harness.tools import Peer, Skep, Tool
from peers.job import Format

FORMATS: tuple[Format, ...] = ("parquet", "text")
OTHER_FORMATS: tuple[Format, ...] = ("orc", "avro")
# The default of both skep and Spark. Sizes compare only in one codec.
ORC_CODEC = "snappy"
EXPORT_TARGET = "exported"
GROUP_BY = "SELECT region_id, count(*), sum(paid_amount) FROM {} WHERE status <> 'refunded' GROUP BY region_id"


def tables_of(options: Options, server: str) -> dict[str, list[Table]]:
    """The tables that each chosen suite reads. Only imports and exports depend on the server."""
    rows = options.rows
    imported = [tables.orders(rows), tables.narrow(rows * 5)]
    shapes = [
        tables.wide(rows // 40),
        tables.long_text(rows // 200),
        tables.blobs(rows // 600),
        tables.text_keys(rows // 4),
        tables.skewed(rows // 4),
    ]
    every = {
        "import": [table for table in imported if table.kind in options.only],
        "export": [tables.orders(rows // 4)],
        "shapes": [table for table in shapes if table.kind in options.only],
        "crowds": [tables.orders(rows // 10)],
        "distant": [tables.orders(rows // 10), tables.orders(1_000), tables.text_keys(rows // 4)],
        "memory": [tables.orders(size) for size in [rows // 10, rows, *([rows * 10] if options.large else [])]],
        "query": [tables.orders(rows)],
        "formats": [tables.orders(rows // 4)],
        "drop-ins": [tables.orders(rows), tables.orders(rows // 4), tables.orders(1_000)],
        "hdfs": [tables.orders(rows)],
    }
    if "skep" not in options.only:
        del every["crowds"], every["memory"], every["formats"], every["drop-ins"]
    if server == "postgres" and "mariadb" in options.only:
        every = {suite: every[suite] for suite in ("import", "export")}
    return {suite: needed for suite, needed in every.items() if suite in options.only}


class Suites:
    def __init__(self, options: Options, server: Server, scratch: Path) -> None:
        self._options, self._server, self._scratch = options, server, scratch
        self._formats = [stored_as for stored_as in FORMATS if stored_as in options.only]
        login = server.login
        self._tools: dict[str, list[Tool]] = {
            "skep": [Skep(options.skep, login)],
            "connectorx": [
                Peer("ConnectorX", "with_connectorx", login, ("arrow",)),
                Peer("ConnectorX, streaming", "with_connectorx", login, ("arrow_stream",)),
            ],
            "duckdb": [Peer("DuckDB", "with_duckdb", login)],
            "spark": [Peer("Spark JDBC", "with_spark", login)],
        }
        if login["scheme"] != "mysql":
            # Only their MySQL drivers are installed.
            self._tools |= {"duckdb": [], "spark": []}

    def contests(self, suite: str, sources: list[Table]) -> Iterator[Contest]:
        every: dict[str, Callable[[list[Table]], Iterator[Contest]]] = {
            "import": self._imports,
            "export": self._exports,
            "shapes": self._shapes,
            "crowds": Crowds(self._options, self._server, self._scratch).contests,
            "distant": self._distant,
            "memory": self._memory,
            "query": self._queries,
            "drop-ins": self._drop_ins,
            "hdfs": partial(Hdfs(self._options, self._server.login, self._scratch).contests, formats=self._formats),
        }
        return (contest for contest in every[suite](sources) if contest.contenders)

    def _chosen(self, *names: str) -> list[Tool]:
        return [tool for name in names if name in self._options.only for tool in self._tools[name]]

    def _imports(self, sources: list[Table]) -> Iterator[Contest]:
        for table in sources:
            yield from (self._import_contest(table, stored_as) for stored_as in self._formats)
            yield self._other_imports(table)

    def _import_contest(self, table: Table, stored_as: Format, doors: Sequence[type[Skep]] = ()) -> Contest:
        tools = self._chosen("skep", "connectorx", "duckdb", "spark")
        if "skep" in self._options.only:
            tools[1:1] = [door(self._options.skep, self._server.login) for door in doors]
        contenders = [_entry(tool, partial(self._import, tool, table, stored_as)) for tool in tools]
        if "limit" in self._options.only:
            contenders.append(Contender("The limit: rows dropped unread", "limit", partial(self._drain, table)))
        return Contest(f"Import {table.rows:,} {table.kind} rows from {self._server.name} to {stored_as}", contenders)

    def _shapes(self, sources: list[Table]) -> Iterator[Contest]:
        doors: dict[Format, list[type[Skep]]] = {"parquet": [Sqoop, Pipeline], "text": [Sqoop, Datax]}
        for table in sources:
            # Each tool spells bytes in text in its own way.
            formats = [it for it in self._formats if it == "parquet" or table.kind != "blobs"]
            yield from (self._import_contest(table, stored_as, doors[stored_as]) for stored_as in formats)
        yield from self._exports([table for table in sources if table.kind in ("wide", "long_text", "blobs")])

    def _distant(self, sources: list[Table]) -> Iterator[Contest]:
        with link.delayed(self._server.login["port"]) as port:
            server = copy(self._server)
            server.name += f" {link.ROUND_TRIP_SECONDS * 1e3:.0f} ms away"
            server.login = {**server.login, "port": port}
            far = Suites(self._options, server, self._scratch)
            yield from (far._import_contest(table, "parquet") for table in sources)
            yield from far._exports(sources[:2])

    def _other_imports(self, table: Table) -> Contest:
        """ORC and Avro take turns with Parquet, which is their yardstick."""
        others: list[Format] = [stored_as for stored_as in OTHER_FORMATS if stored_as in self._options.only]
        with_yardstick: list[Format] = ["parquet", *others] if others else []
        contenders = [
            Contender(f"skep to {stored_as}", "skep", partial(self._import, skep, table, stored_as))
            for skep in self._chosen("skep")
            for stored_as in with_yardstick
        ]
        for spark in self._chosen("spark") if "orc" in others else []:
            contenders.append(Contender("Spark JDBC to orc", "yardstick", partial(self._import, spark, table, "orc")))
        ratios = [Ratio("time", f"skep to {stored_as}", "skep to parquet") for stored_as in others]
        title = f"Import {table.rows:,} {table.kind} rows from {self._server.name} to {' and '.join(others)}"
        return Contest(title, contenders, [*ratios, Ratio("size", "skep to orc", "Spark JDBC to orc")])

    def _exports(self, sources: list[Table]) -> Iterator[Contest]:
        for table in sources:
            contenders = []
            for skep in self._chosen("skep"):
                for path, bulk in self._server.load_paths.items():
                    run = partial(self._export, skep, table, bulk)
                    contenders.append(Contender(f"skep{path}", "skep", run))
            for peer in self._chosen("duckdb", "spark"):
                contenders.append(_entry(peer, partial(self._export, peer, table, False)))
            if "limit" in self._options.only:
                contenders.append(
                    Contender(
                        f"The limit: {self._server.bulk_load} of a ready file", "limit", partial(self._load, table)
                    )
                )
            yield Contest(f"Export {table.rows:,} {table.kind} rows to {self._server.name}", contenders)

    def _memory(self, sources: list[Table]) -> Iterator[Contest]:
        for stored_as in self._formats:
            contenders = [
                Contender(f"skep, {table.rows:,} rows", "skep", partial(self._import, skep, table, stored_as))
                for skep in self._chosen("skep")
                for table in sources
            ]
            yield Contest(f"Memory of an import of orders to {stored_as}", contenders)

    def _queries(self, sources: list[Table]) -> Iterator[Contest]:
        tools = self._chosen("skep", "duckdb")
        for table in sources:
            answer = self._server.query(GROUP_BY.format(table.name))
            for stored_as in self._formats:
                contenders = [_entry(tool, partial(self._group, tool, table, stored_as, answer)) for tool in tools]
                yield Contest(f"GROUP BY over {table.rows:,} {table.kind} rows in {stored_as}", contenders)
            yield Contest("Start-up: SELECT 1", [_entry(tool, partial(self._start, tool, table)) for tool in tools])

    def _drop_ins(self, sources: list[Table]) -> Iterator[Contest]:
        """Each takes turns with the native command that does the same job."""
        imported, exported, small = sources
        skep, sqoop, datax, hive = (door(self._options.skep, self._server.login) for door in (Skep, Sqoop, Datax, Hive))

        def beside_skep(title: str, doors: list[Skep], run: Callable[[Skep], Measurement]) -> Contest:
            contenders = [_entry(tool, partial(run, tool)) for tool in [skep, *doors]]
            return Contest(title, contenders, [Ratio("time", door.name, skep.name) for door in doors])

        writers: dict[Format, list[Skep]] = {"text": [sqoop, datax], "parquet": [sqoop], "orc": [datax]}
        for stored_as, doors in writers.items():
            title = f"Drop-in import of {imported.rows:,} orders rows to {stored_as}"
            yield beside_skep(title, doors, partial(self._import, table=imported, stored_as=stored_as))
        title = f"Drop-in export of {exported.rows:,} orders rows from text"
        yield beside_skep(title, [sqoop, datax], partial(self._export, table=exported, bulk=True, stored_as="text"))
        answer = self._server.query(GROUP_BY.format(small.name))
        title = f"GROUP BY over {small.rows:,} orders rows in text"
        yield beside_skep(title, [hive], partial(self._group, table=small, stored_as="text", answer=answer))

    def _import(self, tool: Tool, table: Table, stored_as: Format) -> Measurement:
        home = self._scratch / "import"
        try:
            return _import_into(home, tool, table, stored_as)
        finally:
            # Left in place, the files would be flushed to disk during the next contender's turn.
            shutil.rmtree(home)

    def _imported(self, tool: Tool, table: Table, stored_as: Format) -> Path:
        """A home that holds the table as the tool itself writes it, which is how it reads best."""
        home = self._scratch / f"{tool.name}-{table.name}-{stored_as}".replace(" ", "-")
        done = home.with_suffix(".done")
        if not done.exists():
            _import_into(home, tool, table, stored_as)
            os.sync()
            done.touch()
        return home

    def _drain(self, table: Table) -> Measurement:
        measured = measure(
            Peer("drain", self._server.drain, self._server.login).importing(self._scratch, table, "text")
        )
        checks.expect("rows", int(measured.output), table.rows)
        return measured

    def _export(self, tool: Tool, table: Table, bulk: bool, stored_as: Format = "parquet") -> Measurement:
        command = tool.exporting(self._imported(tool, table, stored_as), table, EXPORT_TARGET)
        return self._fill_target(command, table, bulk)

    def _load(self, table: Table) -> Measurement:
        file = self._scratch / f"{self._server.login['scheme']}-{table.name}.tsv"
        if not file.exists():
            self._server.dump(table, file)
        return self._fill_target(self._server.load(file, EXPORT_TARGET), table, bulk=True)

    def _fill_target(self, command: Command, table: Table, bulk: bool) -> Measurement:
        self._server.prepare_export(bulk)
        self._server.create_empty(EXPORT_TARGET, table)
        try:
            measured = measure(command)
            checks.expect("rows", int(self._server.query(f"SELECT COUNT(*) FROM {EXPORT_TARGET}")), table.rows)
            checks.expect("changed rows", self._server.count_changed(EXPORT_TARGET, table), 0)
            return measured
        finally:
            self._server.query(f"DROP TABLE {EXPORT_TARGET}")

    def _group(self, tool: Tool, table: Table, stored_as: Format, answer: str) -> Measurement:
        home = self._imported(tool, table, stored_as)
        measured = measure(tool.querying(home, table, stored_as, GROUP_BY.format("bench.t")))
        checks.same_numbers(measured.output, answer)
        return measured

    def _start(self, tool: Tool, table: Table) -> Measurement:
        measured = measure(tool.querying(self._imported(tool, table, "parquet"), table, "parquet", "SELECT 1"))
        checks.same_numbers(measured.output, "1")
        return measured


def _entry(tool: Tool, run: Callable[[], Measurement]) -> Contender:
    return Contender(tool.name, "skep" if isinstance(tool, Skep) else "peer", run)


def _import_into(home: Path, tool: Tool, table: Table, stored_as: Format) -> Measurement:
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    touch_memory()
    measured = measure(tool.importing(home, table, stored_as))
    checks.files_hold(tool.files(home), stored_as, table)
    if stored_as == "orc":
        checks.orc_codec_is(tool.files(home), ORC_CODEC)
    return replace(measured, file_bytes=checks.size_of(tool.files(home)))
