"""The `pipeline` suite: what `skep run` costs beside the work of its steps."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from harness import checks
from harness.contest import Contender, Contest
from harness.mariadb import MariaDb
from harness.options import Options
from harness.process import Command, Measurement, measure
from peers.job import url

STEPS, DAYS, TABLES, ROWS = 500, 365, 200, 100
FIRST_DAY = date(2023, 1, 1)


@dataclass(frozen=True)
class Trial:
    title: str
    steps: int
    """How many the pipeline runs, over all its days."""
    pipeline: str
    days: int
    yardstick: list[str] | None
    """One command that does the same work."""
    rows: int
    count: str
    """A query that must give `rows` afterwards."""
    jobs: int = 4


class Pipelines:
    def __init__(self, options: Options, server: MariaDb, scratch: Path) -> None:
        self._options, self._server, self._home = options, server, scratch / "pipeline"

    def contests(self) -> Iterator[tuple[Contest, int]]:
        """Each with its number of steps."""
        steps, days, tables = (max(1, round(size * self._options.scale)) for size in (STEPS, DAYS, TABLES))
        for trial in (_trivial(steps), self._backfill(days), *self._small_tables(tables)):
            last = FIRST_DAY + timedelta(days=trial.days - 1)
            run = ["run", str(self._home / "bench.toml"), "--start", str(FIRST_DAY), "--end", str(last)]
            contenders = [Contender("skep run", "skep", partial(self._time, trial, run))]
            if trial.yardstick:
                name = f"One skep {trial.yardstick[0]}"
                contenders.append(Contender(name, "yardstick", partial(self._time, trial, trial.yardstick)))
            yield Contest(trial.title, contenders), trial.steps

    def _backfill(self, days: int) -> Trial:
        self._server.query(
            "CREATE OR REPLACE TABLE pipeline_sales (id int PRIMARY KEY, day date, amount int, KEY (day)); "
            f"INSERT INTO pipeline_sales SELECT seq, '{FIRST_DAY}' + INTERVAL seq % {days} DAY, seq % 97 "
            f"FROM seq_1_to_{days * ROWS}"
        )
        sums = (
            "create table if not exists bench.sums (sales bigint, amount bigint) partitioned by (dt string); "
            "insert overwrite table bench.sums partition (dt = '${date}') "
            "select count(*), sum(amount) from bench.sales where dt = '${date}'"
        )
        day = _step("import", connection="db", table="pipeline_sales", into="bench.sales", where="day = '${date}'")
        pipeline = (
            f'{day}partition = {{ dt = "${{date}}" }}\n'
            + _step("sql", query=sums)
            + _step("check", query="select * from bench.sums where dt = '${date}' and sales = 0")
        )
        title = f"Backfill {days} days, each an import of {ROWS} rows, a sum and a check"
        return Trial(title, days * 3, pipeline, days, None, days * ROWS, "select sum(sales) from bench.sums")

    def _small_tables(self, tables: int) -> list[Trial]:
        names = [f"pipeline_{number}" for number in range(tables)]
        for name in names:
            self._server.query(
                f"CREATE OR REPLACE TABLE {name} (PRIMARY KEY (id)) "
                f"SELECT CAST(seq AS SIGNED) id, CONCAT('商品', seq) name, NOW() changed FROM seq_1_to_{ROWS}"
            )
        one = ["import", url(self._server.login), *names, "--into", "bench", "--overwrite"]
        step = partial(_step, "import", connection="db", overwrite=True)
        forms = {
            "one step": [step(tables=names, into="bench")],
            "a step each": [step(table=name, into=f"bench.{name}") for name in names],
        }
        title, rows = f"Import {tables} tables of {ROWS} rows from MariaDB", tables * ROWS
        count = "".join(f"select count(*) from bench.{name};" for name in names)
        return [Trial(f"{title}, in {form}", len(s), "".join(s), 1, one, rows, count) for form, s in forms.items()]

    def _time(self, trial: Trial, arguments: list[str]) -> Measurement:
        def skep(*words: str) -> Measurement:
            environment = {"SKEP_HOME": str(self._home), "BENCH_URL": url(self._server.login)}
            return measure(Command([self._options.skep, *words], environment))

        self._home.mkdir()
        try:
            head = f'jobs = {trial.jobs}\n[connections]\ndb = "${{env:BENCH_URL}}"\n'
            (self._home / "bench.toml").write_text(head + trial.pipeline)
            skep("sql", "-e", "create database bench")
            measured = skep(*arguments)
            counts = skep("sql", "--format", "tsv", "--no-header", "-e", trial.count).output
            checks.expect("rows", sum(map(int, counts.split())), trial.rows)
            return measured
        finally:
            shutil.rmtree(self._home)


def _trivial(steps: int) -> Trial:
    statements = [f"create view bench.v{number} as select 1 as one" for number in range(steps)]
    pipeline = "".join(_step("sql", name=f"step {number}", query=sql) for number, sql in enumerate(statements))
    count = "".join(f"select one from bench.v{number};" for number in range(steps))
    yardstick = ["sql", "-e", ";".join(statements)]
    return Trial(f"{steps} trivial steps, one at a time", steps, pipeline, 1, yardstick, steps, count, jobs=1)


def _step(kind: str, **keys: str | bool | list[str]) -> str:
    return f"[[{kind}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
