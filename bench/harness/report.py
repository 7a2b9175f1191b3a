"""The results, as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from harness.contest import Result
from harness.options import Options
from harness.process import output_of
from harness.tables import Table
from harness.tools import CORES

PACKAGES = {"connectorx": ["connectorx", "pyarrow"], "duckdb": ["duckdb"], "spark": ["pyspark"]}


def setting(options: Options, server_version: str, text_bytes: dict[Table, int]) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    machine = f"{processor[1] if processor else platform.machine()}, {CORES} cores, {memory / 2**30:.0f} GiB"
    versions = [output_of(options.skep, "--version")] if "skep" in options.only else []
    versions += [f"{name} {version(name)}" for peer in PACKAGES if peer in options.only for name in PACKAGES[peer]]
    rows = [
        ("Machine", f"{machine}, {platform.system()} {platform.release()}"),
        ("Server", f"{server_version} on the same cores, over loopback, with the data in its cache"),
        ("Versions", ", ".join([*versions, f"Python {platform.python_version()}"])),
        ("Runs", f"{options.runs} of each whole process, in turn; the figures are medians"),
        ("Start-up", "included; the peers and the limit of an import also start Python"),
    ]
    if left_out := [peer for peer in PACKAGES if peer not in options.only]:
        rows.append(("Peers not chosen", ", ".join(left_out)))
    for table, size in text_bytes.items():
        rows.append((table.name, f"{table.rows:,} rows, {len(table.columns)} columns, {size / 1e6:,.1f} MB as text"))
    return f"# Benchmark on {server_version}\n\n" + _table(["What", "Setting"], rows)


def contest(title: str, results: list[Result]) -> str:
    rows = [[result.contender.name, *_figures(result)] for result in results]
    parts = [f"## {title}", _table(["Contender", "Wall", "Range", "CPU", "Peak memory", "Note"], rows)]
    if ratios := _ratios([result for result in results if result.failure is None]):
        parts.append("\n".join(ratios))
    return "\n\n".join(parts)


def _wall(result: Result) -> float:
    return median(run.wall_seconds for run in result.runs)


def _figures(result: Result) -> list[str]:
    if result.failure is not None:
        headline, _, detail = result.failure.partition("\n")
        errors = re.findall(r"^\S*(?:error|exception)\b.*", detail, re.MULTILINE | re.IGNORECASE)
        reason = ": ".join([headline, *errors[-1:]])
        return ["failed", "", "", "", reason[:200].replace("|", "\\|")]
    runs = sorted(result.runs, key=lambda run: run.wall_seconds)
    return [
        f"{_wall(result):.3f} s",
        f"{runs[0].wall_seconds:.2f} to {runs[-1].wall_seconds:.2f} s",
        f"{median(run.cpu_seconds for run in runs):.2f} s",
        f"{median(run.peak_bytes for run in runs) / 1e6:,.0f} MB",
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


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])
