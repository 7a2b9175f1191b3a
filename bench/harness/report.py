"""The results, as Markdown."""

import math
import os
import platform
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from statistics import median

from harness.contest import Contest, Ratio, Result
from harness.formats import AGGREGATE, Reading
from harness.jdbc import driver
from harness.options import Options
from harness.process import output_of
from harness.soak import CLIENTS, PERIODS, Record
from harness.tables import Table
from harness.tools import CORES
from harness.workloads import Timings, Workload

PACKAGES = {"connectorx": ["connectorx", "pyarrow"], "duckdb": ["duckdb"], "spark": ["pyspark"]}


def _machine(options: Options) -> list[tuple[str, str]]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    machine = f"{processor[1] if processor else platform.machine()}, {CORES} cores, {memory / 2**30:.0f} GiB"
    versions = [output_of(options.skep, "--version")] if "skep" in options.only else []
    versions += [f"{name} {version(name)}" for peer in PACKAGES if peer in options.only for name in PACKAGES[peer]]
    return [
        ("Machine", f"{machine}, {platform.system()} {platform.release()}"),
        ("Versions", ", ".join([*versions, f"Python {platform.python_version()}"])),
    ]


def setting(options: Options, server_version: str, text_bytes: dict[Table, int]) -> str:
    rows = [
        *_machine(options),
        ("Server", f"{server_version} on the same cores, over loopback, with the data in its cache"),
        ("Runs", f"{options.runs} of each whole process, in turn; the figures are medians"),
        ("Start-up", "included; the peers and the limit of an import also start Python"),
    ]
    if left_out := [peer for peer in PACKAGES if peer not in options.only]:
        rows.append(("Peers not chosen", ", ".join(left_out)))
    for table, size in text_bytes.items():
        rows.append((table.name, f"{table.rows:,} rows, {len(table.columns)} columns, {size / 1e6:,.1f} MB as text"))
    return f"# Benchmark on {server_version}\n\n" + _table(["What", "Setting"], rows)


def contest(held: Contest, results: list[Result]) -> str:
    rows = [[result.contender.name, *_figures(result)] for result in results]
    parts = [f"## {held.title}", _table(["Contender", "Wall", "Range", "CPU", "Peak memory", "Files", "Note"], rows)]
    finished = [result for result in results if result.failure is None]
    if ratios := [*_ratios(finished), *_named_ratios(held.ratios, finished)]:
        parts.append("\n".join(ratios))
    return "\n\n".join(parts)


def speedups(held: Contest, results: list[Result]) -> dict[str, float]:
    """The fastest peer's time over that of each way in which skep's own command ran."""
    finished = [result for result in results if result.failure is None]
    best = min((_wall(result) for result in finished if result.contender.role == "peer"), default=None)
    ours = (result for result in finished if result.contender.name.partition(",")[0] == "skep")
    return {held.title + it.contender.name.removeprefix("skep"): best / _wall(it) for it in ours if best}


def pipeline(held: Contest, results: list[Result], steps: int) -> str:
    if steps == 1 or _failures(results):
        return contest(held, results)
    run, *yardsticks = results
    lines = [f"- Each of the {steps:,} steps: {_wall(run) / steps * 1e3:.1f} ms"]
    for other in yardsticks:
        lines.append(
            f"- Of that, beyond the same work in one command: {(_wall(run) - _wall(other)) / steps * 1e3:.1f} ms"
        )
    return "\n\n".join([contest(held, results), "\n".join(lines)])


def formats(table: Table, readings: list[Reading]) -> str:
    header = ["Format", "Files", "skep", "Warm Spark", "Spark over skep", "Note"]
    return "\n\n".join(
        [
            f"## Aggregate {table.rows:,} {table.kind} rows in each format",
            f"`{AGGREGATE.format('t')}`",
            "Both read the files that skep wrote. skep's time is a whole process; Spark's is the query alone, in one "
            "session that has run it before.",
            _table(header, map(_reading, readings)),
        ]
    )


def workload(options: Options, timed: Workload) -> str:
    rows = [
        *_machine(options),
        ("Runs", f"{options.runs} of each query, in turn; the figures are medians"),
        ("skep", "a process for each query, timed whole"),
        ("DuckDB", "a process for each query, timed from when Python and DuckDB have started; it cannot read ORC"),
        ("Warm Spark", "the query alone, in one session that has run it before"),
    ]
    return f"# {timed.title}\n\n" + _table(["What", "Setting"], rows)


def clusters(options: Options, timed: Workload) -> str:
    rows = [
        *_machine(options),
        ("Runs", f"{options.runs} of each query, in turn; the figures are medians"),
        (
            "skep",
            f"a scheduler and {CORES} executors of one core each; a submitting process for each query, timed whole",
        ),
        ("Spark standalone", f"{CORES} workers of one task each; the query alone, in a session that has run it before"),
    ]
    return f"# {timed.title}, on a cluster\n\n" + _table(["What", "Setting"], rows)


def timings(timed: Workload, taken: Timings) -> str:
    names = [result.contender.name for result in next(iter(taken.results.values()))]
    rows = [
        [query, *(_seconds([result]) for result in results), "; ".join(_failures(results))]
        for query, results in taken.results.items()
    ]
    columns = dict(zip(names, zip(*taken.results.values(), strict=True), strict=True))
    rows.append(["**Total**", *map(_seconds, columns.values()), ""])
    totals = {name: sum(map(_wall, column)) for name, column in columns.items() if not _failures(column)}
    ours = totals.pop("skep", None)
    ratios = "\n".join(f"- {name} over skep: {total / ours:.2f}" for name, total in totals.items() if ours)
    return f"## {timed.title}, in {taken.stored_as}\n\n{_table(['Query', *names, 'Note'], rows)}\n\n{ratios}"


def clients(options: Options) -> str:
    machine = _machine(replace(options, only=options.only & {"skep", "spark"}))
    rows = [*machine, ("Client", f"{driver().stem} on the same cores, over loopback, without TLS")]
    return "# Clients of a server\n\n" + _table(["What", "Setting"], rows)


def serve(contests: dict[str, list[Result]]) -> str:
    rows = []
    for title, results in contests.items():
        skep = results[0]
        for result in results:
            times = [run.wall_seconds for run in result.runs]
            figures = ["failed", "", ""] if result.failure else _spread(times)
            ratio = "" if result is skep or _failures([skep, result]) else f"{_wall(result) / _wall(skep):.2f}"
            rows.append(
                [title, result.contender.name, str(len(times)), *figures, ratio, *(_failures([result]) or [""])]
            )
    header = ["Query", "Server", "Runs", "Median", "99th percentile", "Slowest", "Over skep", "Note"]
    return "## From the start of a query to its last value\n\n" + _table(header, rows)


def soak(record: Record) -> str:
    work = {"Queries, read whole and checked": record.queries, "Imports": record.imports}
    rows = [[name, f"{len(times):,}", *_spread(times)] for name, times in work.items()]
    rows += [
        [name, f"{count:,}", "", "", ""]
        for name, count in [("Results left unread", record.left), ("Errors", len(record.errors))]
    ]
    samples, memory = record.resident_bytes, []
    for period in range(PERIODS):
        if sizes := samples[len(samples) * period // PERIODS : len(samples) * (period + 1) // PERIODS]:
            memory.append(
                [f"{period + 1} of {PERIODS}", *(f"{pick(sizes) / 1e6:,.0f} MB" for pick in (min, median, max))]
            )
    parts = [
        f"## {CLIENTS} clients for {record.seconds:.0f} s, during imports",
        _table(["What", "Count", "Median", "99th percentile", "Slowest"], rows),
        _table(["Part of the run", "The server's least resident memory", "Median", "Most"], memory),
        "\n".join(f"- {count} times: {error[:400]}" for error, count in Counter(record.errors).most_common(10)),
    ]
    return "\n\n".join(filter(None, parts))


def _spread(times: list[float]) -> list[str]:
    """The median, the 99th percentile where there are enough for one, and the greatest."""
    if not times:
        return ["", "", ""]
    high = sorted(times)[math.ceil(len(times) * 0.99) - 1] if len(times) >= 100 else None
    return ["" if time is None else f"{time * 1e3:,.1f} ms" for time in (median(times), high, max(times))]


def _seconds(results: Sequence[Result]) -> str:
    return "failed" if _failures(results) else f"{sum(map(_wall, results)):.3f} s"


def _failures(results: Sequence[Result]) -> list[str]:
    return [f"{result.contender.name} failed: {_reason(result.failure)}" for result in results if result.failure]


def _reading(reading: Reading) -> list[str]:
    finished = {result.contender.role: result for result in reading.results if result.failure is None}
    skep, spark = finished.get("skep"), finished.get("peer")
    notes = _failures(reading.results)
    if reading.layout.spark_lacks:
        notes.append(f"skep alone: {reading.layout.spark_lacks}")
    return [
        reading.layout.name,
        _files(skep) if skep else "",
        *(f"{_wall(result):.3f} s" if result else "" for result in (skep, spark)),
        f"{_wall(spark) / _wall(skep):.2f}" if skep and spark else "",
        "; ".join(notes),
    ]


def _size(result: Result) -> float:
    return median(run.file_bytes or 0 for run in result.runs)


def _files(result: Result) -> str:
    return f"{_size(result) / 1e6:,.1f} MB" if _size(result) else ""


def _reason(failure: str) -> str:
    headline, _, detail = failure.partition("\n")
    errors = re.findall(r"^\S*(?:error|exception)\b.*", detail, re.MULTILINE | re.IGNORECASE)
    return ": ".join([headline, *errors[-1:]])[:200].replace("|", "\\|")


def _wall(result: Result) -> float:
    return median(run.wall_seconds for run in result.runs)


def _figures(result: Result) -> list[str]:
    if result.failure is not None:
        return ["failed", "", "", "", "", _reason(result.failure)]
    runs = sorted(result.runs, key=lambda run: run.wall_seconds)
    return [
        f"{_wall(result):.3f} s",
        f"{runs[0].wall_seconds:.2f} to {runs[-1].wall_seconds:.2f} s",
        f"{median(run.cpu_seconds for run in runs):.2f} s",
        f"{median(run.peak_bytes for run in runs) / 1e6:,.0f} MB",
        _files(result),
        "; ".join(re.findall(r"^note: (.*)", runs[len(runs) // 2].output, re.MULTILINE)),
    ]


def _ratios(results: list[Result]) -> list[str]:
    ours, peers, limits = (
        [result for result in results if result.contender.role == role] for role in ("skep", "peer", "limit")
    )
    lines = []
    for skep in ours:
        name = skep.contender.name
        for place, peer in enumerate(sorted(peers, key=_wall)):
            rival = peer.contender.name if place else f"**The fastest peer** ({peer.contender.name})"
            lines.append(f"- {rival} over {name}: {_wall(peer) / _wall(skep):.2f}")
        lines += [f"- {name} over **the limit**: {_wall(skep) / _wall(limit):.2f}" for limit in limits]
    return lines


def _named_ratios(ratios: Sequence[Ratio], results: list[Result]) -> list[str]:
    named, figures = {result.contender.name: result for result in results}, {"time": _wall, "size": _size}
    return [
        f"- The {ratio.figure} of {ratio.of} over {ratio.over}: "
        f"{figures[ratio.figure](named[ratio.of]) / figures[ratio.figure](named[ratio.over]):.2f}"
        for ratio in ratios
        if ratio.of in named and ratio.over in named
    ]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])
