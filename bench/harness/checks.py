"""Checks of what a contender produced, made after its clock has stopped."""

from decimal import Decimal, InvalidOperation
from pathlib import Path

from pyarrow import parquet

from harness.process import Failure
from harness.tables import Table
from peers.job import DELIMITER, Format


def expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise Failure(f"found {found:,} {what}, not {expected:,}")


def files_hold(folder: Path, stored_as: Format, table: Table) -> None:
    """The folder holds as many rows and values as the table. Like Hive, this skips names that start with . or _."""
    count = _count_parquet if stored_as == "parquet" else _count_text
    counts = [count(file) for file in folder.glob("[!._]*")]
    expect("rows", sum(rows for rows, _ in counts), table.rows)
    expect("values", sum(values for _, values in counts), table.rows * len(table.columns))


def same_numbers(found: str, expected: str) -> None:
    """Two printed results hold the same rows of numbers, in any order."""
    if _numbers(found) != _numbers(expected):
        raise Failure(f"the answer differs from the server's\n{found}")


def _numbers(result: str) -> list[list[Decimal]]:
    try:
        return sorted([Decimal(value) for value in line.split("\t")] for line in result.splitlines())
    except InvalidOperation as error:
        raise Failure(f"the answer is not rows of numbers\n{result}") from error


def _count_parquet(file: Path) -> tuple[int, int]:
    try:
        footer = parquet.read_metadata(file)
    except (OSError, ValueError) as error:
        raise Failure(f"{file.name} is not Parquet\n{error}") from error
    return footer.num_rows, footer.num_rows * footer.num_columns


def _count_text(file: Path) -> tuple[int, int]:
    rows = delimiters = 0
    with file.open("rb") as text:
        while block := text.read(1 << 20):
            rows += block.count(b"\n")
            delimiters += block.count(DELIMITER.encode())
    return rows, rows + delimiters
