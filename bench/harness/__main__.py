"""Builds skep, starts the servers, and holds each contest. Exits with 1 if any contender failed."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import chart, report, shop, tpch
from harness.formats import Formats
from harness.functions import Functions
from harness.mariadb import MariaDb
from harness.options import CHOICES, REPOSITORY, Options, parse
from harness.pipelines import Pipelines
from harness.postgres import Postgres
from harness.process import Failure
from harness.serve import Serve
from harness.server import Server
from harness.soak import Soak
from harness.suites import Suites, tables_of
from harness.tables import Table
from harness.workloads import Runner

# The suites that need no server.
WORKLOADS = {"tpch": tpch.workload, "shop": shop.workload}


def build(options: Options) -> None:
    command = ["cargo", "build", "--release", "--locked", "--target-dir", "target"]
    if "scale-out" in options.only:
        command += ["--features", "cluster"]
    try:
        subprocess.run(command, cwd=REPOSITORY, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Failure(f"cannot build skep: {error}") from error


def run_workloads(options: Options, scratch: Path) -> bool:
    passed = True
    if {"functions", "skep"} <= options.only:
        print(Functions(options.skep, scratch, options.rows // 2).report() + "\n", flush=True)
    for workload in (make(options) for suite, make in WORKLOADS.items() if suite in options.only):
        print(report.workload(options, workload), flush=True)
        for timings in Runner(options, workload, options.data_dir or scratch).time_each_format():
            print(f"\n{report.timings(workload, timings)}\n", flush=True)
            passed &= timings.passed()
    if "scale-out" in options.only:
        workload = tpch.workload(options)
        print(report.clusters(options, workload), flush=True)
        timings = Runner(options, workload, options.data_dir or scratch).time_on_clusters(scratch)
        print(f"\n{report.timings(workload, timings)}\n", flush=True)
        passed &= timings.passed()
    return passed


def run_on_servers(options: Options, scratch: Path) -> bool:
    plans = {server: tables_of(options, server) for server in CHOICES["servers"] if server in options.only}
    if not any(plans.values()):
        return True
    # An export makes a second copy of its table.
    cached = [[*distinct(plan), *plan.get("export", [])] for plan in plans.values()]
    cache_bytes = max(sum(table.rows * table.stored_row_bytes for table in tables) for tables in cached)
    data, passed = options.data_dir or scratch, True
    with MariaDb.start(data / "mariadb", scratch, cache_bytes) as mariadb:
        if plans.get("mariadb"):
            passed &= hold(options, mariadb, plans["mariadb"], scratch)
        if plans.get("postgres"):
            with Postgres.start(data / "postgres", scratch, cache_bytes, mariadb) as postgres:
                passed &= hold(options, postgres, plans["postgres"], scratch)
    return passed


def run_pipelines(options: Options, scratch: Path) -> bool:
    if not {"pipeline", "skep", "mariadb"} <= options.only:
        return True
    passed = True
    with MariaDb.start((options.data_dir or scratch) / "mariadb", scratch, cache_bytes=0) as server:
        print(report.setting(options, server.version(), {}), flush=True)
        for contest, steps in Pipelines(options, server, scratch).contests():
            results = contest.hold(options.runs)
            print("\n" + report.pipeline(contest, results, steps), flush=True)
            passed &= all(result.failure is None for result in results)
    print()
    return passed


def run_clients(options: Options, scratch: Path) -> bool:
    if not (options.only & {"serve", "soak"} and {"skep", "mariadb"} <= options.only):
        return True
    passed = True
    with MariaDb.start((options.data_dir or scratch) / "mariadb", scratch, cache_bytes=0) as source:
        print(report.clients(options), flush=True)
        if "serve" in options.only:
            contests = dict(Serve(options, source, scratch).hold_each())
            print("\n" + report.serve(contests), flush=True)
            passed &= all(result.failure is None for results in contests.values() for result in results)
        if "soak" in options.only:
            record = Soak(options, source, scratch).run()
            print("\n" + report.soak(record), flush=True)
            passed &= not record.errors
    print()
    return passed


def distinct(plan: dict[str, list[Table]]) -> list[Table]:
    return list(dict.fromkeys(table for sources in plan.values() for table in sources))


def hold(options: Options, server: Server, plan: dict[str, list[Table]], scratch: Path) -> bool:
    tables, passed = distinct(plan), True
    speedups: dict[str, float] = {}
    for table in tables:
        server.generate(table)
    print(report.setting(options, server.version(), {table: server.warm(table) for table in tables}), flush=True)
    suites = Suites(options, server, scratch)
    for suite, sources in plan.items():
        if suite == "formats":
            readings = list(Formats(options, server, scratch, sources[0]).read_each())
            print("\n" + report.formats(sources[0], readings), flush=True)
            passed &= all(result.failure is None for reading in readings for result in reading.results)
            continue
        for contest in suites.contests(suite, sources):
            results = contest.hold(options.runs)
            print("\n" + report.contest(contest, results), flush=True)
            passed &= all(result.failure is None for result in results)
            speedups |= report.speedups(contest, results)
    if options.chart and isinstance(server, MariaDb):
        options.chart.write_text(chart.svg(speedups))
    print()
    return passed


def main() -> int:
    options = parse()
    # Leaving by an exception stops the server and removes the scratch folder.
    for stop in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        if options.build:
            build(options)
        with tempfile.TemporaryDirectory(prefix="skep-bench-") as scratch:
            parts = (run_on_servers, run_pipelines, run_workloads, run_clients)
            outcomes = [run(options, Path(scratch)) for run in parts]
            return 0 if all(outcomes) else 1
    except Failure as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
