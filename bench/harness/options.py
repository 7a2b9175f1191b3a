"""The command line."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from harness.layouts import CODECS

REPOSITORY = Path(__file__).resolve().parents[2]
CHOICES = {
    "suites": (
        "import",
        "export",
        "shapes",
        "crowds",
        "distant",
        "memory",
        "query",
        "formats",
        "drop-ins",
        "hdfs",
        "functions",
        "pipeline",
        "tpch",
        "scale-out",
        "shop",
        "serve",
        "soak",
    ),
    "servers": ("mariadb", "postgres"),
    "contenders": ("skep", "connectorx", "duckdb", "spark", "sqoop", "limit"),
    "tables to import": ("orders", "narrow", "wide", "long_text", "blobs", "text_keys", "skewed"),
    "formats": ("parquet", "text", "orc", "avro", "csv", "json"),
    "codecs of the formats suite": CODECS,
}


@dataclass(frozen=True)
class Options:
    rows: int
    scale: float
    runs: int
    only: frozenset[str]
    large: bool
    skep: Path
    build: bool
    data_dir: Path | None
    chart: Path | None


def parse() -> Options:
    kinds = "".join(f"\n  {kind}: {', '.join(names)}" for kind, names in CHOICES.items())
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Times skep and its peers on a private MariaDB and PostgreSQL, and prints Markdown tables.",
        epilog=f"--only takes these names, and keeps all of a kind when it names none of that kind:{kinds}\n\n"
        "serve and soak need Java and Maven. serve runs when it is named or with --spark, and soak only when named.\n"
        "scale-out, too, runs only when named, and needs a skep with the feature `cluster`.\n\n"
        "example:\n  bench/run --data-dir ~/bench-data --only import,postgres,orders,skep,limit",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "--rows",
        type=_positive,
        default=2_000_000,
        help="orders (2000000); narrow has 5 times, serve half, export and formats a quarter",
    )
    add(
        "--scale",
        type=_scale,
        default=1.0,
        help="of TPC-H, where 1 is about 1 GB as text, the shop, pipelines and soak (1)",
    )
    add("--runs", type=_positive, default=3, help="runs of each contender, of which the median is shown (3)")
    add("--only", metavar="A,B", default="", help="run only these; see below")
    add("--spark", action="store_true", help="run Spark too, which needs Java and Maven")
    add("--hdfs", action="store_true", help="run the hdfs suite too, which needs Java, Maven and micromamba")
    add("--large", action="store_true", help="measure memory at ten times the rows too")
    add("--skep", type=Path, metavar="PATH", help="time this program instead of building one")
    add("--data-dir", type=Path, metavar="DIR", help="keep the tables here between runs")
    add("--chart", type=Path, metavar="FILE", help="draw the contests on MariaDB that have a peer, as SVG")
    given = parser.parse_args()

    named = set(filter(None, given.only.split(",")))
    if unknown := named.difference(*CHOICES.values()):
        parser.error(f"--only does not know {', '.join(sorted(unknown))}; it takes{kinds}")
    left_out = {name for name in ("spark", "hdfs") if not getattr(given, name)}
    for name in named & left_out:
        parser.error(f"--only {name} needs --{name}")
    left_out |= {"soak", "scale-out", *([] if given.spark else ["serve"])} - named
    only = {name for names in CHOICES.values() for name in named.intersection(names) or names}
    return Options(
        rows=given.rows,
        scale=given.scale,
        runs=given.runs,
        only=frozenset(only - left_out),
        large=given.large,
        skep=given.skep.resolve() if given.skep else REPOSITORY / "target/release/skep",
        build=given.skep is None and "skep" in only,
        data_dir=given.data_dir.resolve() if given.data_dir else None,
        chart=given.chart,
    )


def _scale(text: str) -> float:
    if not 0 < float(text) <= 100_000:
        raise argparse.ArgumentTypeError(f"{text} is not a scale above 0 and up to 100000")
    return float(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
    return int(text)
