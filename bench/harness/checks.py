"""Checks of what a contender produced, made after its clock has stopped."""

import json
import os
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import BinaryIO

from pyarrow import orc, parquet

from harness.process import Failure
from harness.tables import Table
from peers.job import DELIMITER, Format


def expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise Failure(f"found {found:,} {what}, not {expected:,}")


def files_hold(folder: Path, stored_as: Format, table: Table) -> None:
    """The folder holds as many rows and values as the table."""
    count = {"parquet": _count_parquet, "orc": _count_orc, "avro": _count_avro, "text": _count_text}[stored_as]
    counts = [count(file) for file in _data_files(folder)]
    expect("rows", sum(rows for rows, _ in counts), table.rows)
    expect("values", sum(values for _, values in counts), table.rows * len(table.columns))


def each_id_once(folder: Path, stored_as: Format, table: Table) -> None:
    """For Parquet or text, once `files_hold` has passed."""
    missing = set(range(1, table.rows + 1))
    for file in _data_files(folder):
        if stored_as == "parquet":
            missing.difference_update(parquet.read_table(file, columns=["id"])["id"].to_pylist())
        else:
            with file.open("rb") as text:
                missing.difference_update(int(line.partition(DELIMITER.encode())[0]) for line in text)
    expect("missing ids", len(missing), 0)


def orc_codec_is(folder: Path, codec: str) -> None:
    if others := {orc.ORCFile(file).compression.lower() for file in _data_files(folder)} - {codec}:
        raise Failure(f"the files are compressed with {others.pop()}, not {codec}")


def parquet_rows(folder: Path) -> int:
    return sum(_count_parquet(file)[0] for file in _data_files(folder))


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in _data_files(folder))


def _data_files(folder: Path) -> Iterator[Path]:
    """Like Hive, this skips names that start with . or _."""
    return folder.glob("[!._]*")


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


def _count_orc(file: Path) -> tuple[int, int]:
    try:
        footer = orc.ORCFile(file)
    except (OSError, ValueError) as error:
        raise Failure(f"{file.name} is not ORC\n{error}") from error
    return footer.nrows, footer.nrows * len(footer.schema)


def _count_avro(file: Path) -> tuple[int, int]:
    """Adds up the counts that head the blocks, since pyarrow has no reader."""
    marker_bytes, header, rows = 16, {}, 0
    with file.open("rb") as avro:
        if avro.read(4) != b"Obj\x01":
            raise Failure(f"{file.name} is not Avro")
        while entries := _avro_number(avro):
            for _ in range(entries):
                key = avro.read(_avro_number(avro))
                header[key] = avro.read(_avro_number(avro))
        while avro.seek(marker_bytes, os.SEEK_CUR) < file.stat().st_size:
            rows += _avro_number(avro)
            avro.seek(_avro_number(avro), os.SEEK_CUR)
    return rows, rows * len(json.loads(header[b"avro.schema"])["fields"])


def _avro_number(avro: BinaryIO) -> int:
    """A count or a length, which is never negative."""
    number = shift = 0
    while (byte := int.from_bytes(avro.read(1))) >= 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return (number | byte << shift) >> 1


def _count_text(file: Path) -> tuple[int, int]:
    rows = delimiters = 0
    with file.open("rb") as text:
        while block := text.read(1 << 20):
            rows += block.count(b"\n")
            delimiters += block.count(DELIMITER.encode())
    return rows, rows + delimiters
