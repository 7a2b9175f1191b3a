"""A set of named queries over tables that skep wrote, run by skep, DuckDB and a warm Spark. It needs no server."""

import json
import math
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness import clusters
from harness.contest import Contender, Contest, Result
from harness.options import Options
from harness.process import Command, Failure, Measurement, measure
from harness.tools import CORES
from harness.warm_spark import WarmSpark
from peers.job import Files, Format, Query

STORED_AS: dict[Format, str] = {"parquet": "PARQUET", "orc": "ORC", "text": "TEXTFILE"}

Engine = Callable[[str], Measurement]
"""Runs the query of a name."""


@dataclass(frozen=True)
class Workload:
    name: str
    """Of the folder that keeps its tables between runs, so it must tell sizes apart."""
    title: str
    generate: Callable[[Path], None]
    """Fills an empty folder with a folder of Parquet files for each table, under the table's name."""
    queries: Mapping[str, str]
    """By name. Each is one SELECT that names tables without a database."""
    duckdb_queries: Mapping[str, str] = field(default_factory=dict)
    """Those that DuckDB spells in another way."""


@dataclass(frozen=True)
class Timings:
    stored_as: Format
    results: dict[str, list[Result]]
    """By the name of the query."""

    def passed(self) -> bool:
        return all(result.failure is None for results in self.results.values() for result in results)


class Runner:
    """Each format is a database. Every answer is checked against DuckDB's from the Parquet files."""

    def __init__(self, options: Options, workload: Workload, data: Path) -> None:
        self._options, self._workload, self._home = options, workload, data / workload.name
        self._answers: dict[str, str] = {}

    def time_each_format(self) -> Iterator[Timings]:
        self._write("parquet")
        with ExitStack() as stack:
            spark = stack.enter_context(WarmSpark.start()) if "spark" in self._options.only else None
            for stored_as in STORED_AS:
                if stored_as in self._options.only:
                    self._write(stored_as)
                    yield self._time(stored_as, self._engines(stored_as, spark))

    def time_on_clusters(self, scratch: Path) -> Timings:
        self._write("parquet")
        engines: dict[str, Engine] = {}
        with ExitStack() as stack:
            if "skep" in self._options.only:
                address = stack.enter_context(clusters.skep_cluster(self._options.skep, scratch / "executors", CORES))
                engines["skep"] = partial(self._query, "parquet", options=["--cluster", address])
                engines["One process"] = partial(self._query, "parquet")
                engines["One process, one core"] = partial(self._query, "parquet", before=clusters.on_core(0))
            if "spark" in self._options.only:
                master = stack.enter_context(clusters.spark_cluster(scratch / "workers", CORES))
                spark = stack.enter_context(WarmSpark.start(master, f"{clusters.WORKER_MEMORY_MB}m"))
                engines["Spark standalone"] = partial(self._spark, spark, self._tables("parquet"))
            return self._time("parquet", engines)

    def _engines(self, stored_as: Format, spark: WarmSpark | None) -> dict[str, Engine]:
        tables, only = self._tables(stored_as), self._options.only
        engines: dict[str, Engine] = {}
        if "skep" in only:
            engines["skep"] = partial(self._query, stored_as)
        if "duckdb" in only and stored_as != "orc":
            engines["DuckDB"] = partial(self._duckdb, tables=tables)
        if spark:
            engines["Warm Spark"] = partial(self._spark, spark, tables)
        return engines

    def _time(self, stored_as: Format, engines: dict[str, Engine]) -> Timings:
        def hold(name: str) -> list[Result]:
            contenders = [
                Contender(who, "skep" if who == "skep" else "peer", partial(self._checked, name, engine))
                for who, engine in engines.items()
            ]
            return Contest(f"{name} in {stored_as}", contenders).hold(self._options.runs)

        return Timings(stored_as, {name: hold(name) for name in self._workload.queries})

    def _checked(self, name: str, engine: Engine) -> Measurement:
        if name not in self._answers:
            self._answers[name] = self._duckdb(name, self._tables("parquet")).output
        measured = engine(name)
        same_rows(measured.output, self._answers[name])
        return measured

    def _query(
        self, stored_as: Format, name: str, before: Sequence[str] = (), options: Sequence[str] = ()
    ) -> Measurement:
        return self._skep(f"USE in_{stored_as}; {self._workload.queries[name]}", before, options)

    def _skep(self, script: str, before: Sequence[str] = (), options: Sequence[str] = ()) -> Measurement:
        arguments = ["sql", "-e", script, "--format", "tsv", "--no-header", *options]
        return measure(Command([*before, self._options.skep, *arguments], {"SKEP_HOME": str(self._home)}))

    def _spark(self, spark: WarmSpark, tables: dict[str, Files], name: str) -> Measurement:
        return spark.query(Query(tables=tables, sql=self._workload.queries[name], cores=CORES))

    def _duckdb(self, name: str, tables: dict[str, Files]) -> Measurement:
        sql = self._workload.duckdb_queries.get(name, self._workload.queries[name])
        query = json.dumps(Query(tables=tables, sql=sql, cores=CORES))
        measured = measure(Command([sys.executable, "-m", "peers.query_duckdb", query]))
        reply = json.loads(measured.output)
        return replace(measured, wall_seconds=reply["seconds"], output=reply["output"])

    def _database(self, stored_as: Format) -> Path:
        return self._home / f"fs/user/hive/warehouse/in_{stored_as}.db"

    def _tables(self, stored_as: Format) -> dict[str, Files]:
        def columns(table: str) -> dict[str, str]:
            lines = self._skep(f"DESCRIBE in_{stored_as}.{table}").output.splitlines()
            return {name.strip(): kind.strip() for name, kind, *_ in (line.split("\t") for line in lines)}

        return {
            table: Files(folder=str(self._database(stored_as) / table), format=stored_as, columns=columns(table))
            for table in self._skep(f"SHOW TABLES IN in_{stored_as}").output.split()
        }

    def _write(self, stored_as: Format) -> None:
        written, generated = self._home / f"{stored_as}.written", self._home / "generated"
        if written.exists():
            return
        print(f"Writing {self._workload.name} as {stored_as}", file=sys.stderr)
        shutil.rmtree(generated, ignore_errors=True)
        generated.mkdir(parents=True)
        if stored_as == "parquet":
            self._workload.generate(generated)
            sources = {folder.name: f"parquet.`file://{folder}`" for folder in generated.iterdir()}
        else:
            sources = {table: f"in_parquet.{table}" for table in self._tables("parquet")}
        self._skep(f"DROP DATABASE IF EXISTS in_{stored_as} CASCADE; CREATE DATABASE in_{stored_as}")
        for table, source in sources.items():
            self._skep(
                f"CREATE TABLE in_{stored_as}.{table} STORED AS {STORED_AS[stored_as]} AS SELECT * FROM {source}"
            )
        shutil.rmtree(generated)
        os.sync()
        written.touch()


def same_rows(found: str, expected: str) -> None:
    """In any order. Numbers agree to six places, since the engines round a quotient differently."""
    ours, theirs = _rows(found), _rows(expected)
    if len(ours) != len(theirs):
        raise Failure(f"the answer has {len(ours):,} rows, and DuckDB's {len(theirs):,}")
    for row, other in zip(ours, theirs, strict=True):
        if len(row) != len(other) or not all(map(_agree, row, other)):
            raise Failure(f"the answer differs from DuckDB's\n{row}\n{other}")


def _rows(result: str) -> list[list[float | str]]:
    rows = [[_value(text) for text in line.split("\t")] for line in result.splitlines()]
    return sorted(rows, key=lambda row: [value if isinstance(value, str) else f"{value:.3f}" for value in row])


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return {"None": "NULL", "\\N": "NULL", "True": "true", "False": "false"}.get(text, text)


def _agree(ours: float | str, theirs: float | str) -> bool:
    if isinstance(ours, str) or isinstance(theirs, str):
        return ours == theirs
    return math.isclose(ours, theirs, rel_tol=1e-12, abs_tol=1e-6)
