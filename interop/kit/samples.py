"""Small tables that hold every Hive type at its extremes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa

from kit.values import comparable, hive_type

Contents = dict[str, list[Any]]
"""The comparable values of each column, in the order of `id`."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: pa.DataType
    values: Sequence[Any]
    declared: str | None = None
    """The Hive type, where Arrow has none like it."""

    @property
    def hive_type(self) -> str:
        return self.declared or hive_type(self.kind)

    @property
    def shown(self) -> str:
        """What to select for it, since JSON has no bytes."""
        return f"hex({self.name})" if pa.types.is_binary(self.kind) else self.name


@dataclass(frozen=True)
class Sample:
    name: str
    columns: tuple[Column, ...]
    keys: int = 0
    """How many of the last columns are partition keys."""

    @classmethod
    def of(cls, name: str, *columns: Column) -> "Sample":
        """Numbers the rows as `id`, and fills the columns up with NULLs, of which each gets at least one."""
        rows = max(len(column.values) for column in columns) + 1
        filled = (replace(each, values=[*each.values, *[None] * (rows - len(each.values))]) for each in columns)
        return cls(name, (Column("id", pa.int32(), range(rows)), *filled))

    def __str__(self) -> str:
        return self.name

    @property
    def has_dates(self) -> bool:
        return any(name in column.hive_type for column in self.columns for name in ("date", "timestamp"))

    def without(self, *names: str) -> "Sample":
        return replace(self, columns=tuple(column for column in self.columns if column.name not in names))

    def arrow(self) -> pa.Table:
        return pa.table({column.name: pa.array(column.values, column.kind) for column in self.columns})

    @property
    def contents(self) -> Contents:
        return {column.name: [comparable(value, column.kind) for value in column.values] for column in self.columns}

    def contents_of(self, rows: Iterable[dict[str, Any]]) -> Contents:
        """What was read, in the form of `contents`."""
        ordered = sorted(rows, key=lambda row: int(row["id"]))
        return {column.name: [comparable(row[column.name], column.kind) for row in ordered] for column in self.columns}


def _integers(name: str, kind: pa.DataType) -> Column:
    limit = 2 ** (kind.bit_width - 1)
    return Column(name, kind, [-limit, limit - 1, 0, -1, 1])


def _decimals(precision: int, scale: int) -> Column:
    most = 10**precision - 1
    values = [Decimal(f"{digits}E-{scale}") for digits in (-most, most, 0, -1, 1, 10 ** (precision - 1))]
    return Column(f"d_{precision}_{scale}", pa.decimal128(precision, scale), values)


def _dates(name: str, *days: str) -> Column:
    return Column(name, pa.date32(), [date.fromisoformat(day) for day in days])


def times(name: str, *moments: str) -> Column:
    return Column(name, TIME, [datetime.fromisoformat(moment) for moment in moments])


TIME = pa.timestamp("us")
_ODD_FLOATS = [math.nan, math.inf, -math.inf, -0.0, 0.1]

NUMBERS = Sample.of(
    "numbers",
    Column("flag", pa.bool_(), [True, False]),
    _integers("tiny", pa.int8()),
    _integers("small", pa.int16()),
    _integers("medium", pa.int32()),
    _integers("big", pa.int64()),
    Column("single", pa.float32(), [*_ODD_FLOATS, 3.4028235e38, 1.4e-45]),
    Column("twice", pa.float64(), [*_ODD_FLOATS, 1.7976931348623157e308, 5e-324]),
    Column("nothing", pa.int32(), []),
)

# The formats change their encodings after 9 and 18 digits.
DECIMALS = Sample.of(
    "decimals",
    *(_decimals(*width) for width in [(1, 0), (4, 2), (9, 2), (10, 0), (18, 4), (19, 0), (28, 9), (38, 0), (38, 37)]),
)

STRINGS = Sample.of(
    "strings",
    Column("words", pa.string(), ["", "北京市朝阳区", "😀 é 𠮷", " spaces ", "a,b\t\"c\" 'd'", "NULL", "龟" * 1500]),
    Column("bounded", pa.string(), ["", "一二三四五", "a "], "varchar(5)"),
    Column("fixed", pa.string(), ["一二三", "abc"], "char(3)"),
    Column("bytes", pa.binary(), [b"\x00", bytes(range(256)), b"\xff\xfe", b"text"]),
)

CONTROLS = Sample.of(
    "controls",
    Column("words", pa.string(), ["a\nb", "\r\n", "\x00\x01\x02\x03", "\\N", "back\\slash\\"]),
    Column("bytes", pa.binary(), [b""]),
)

# Shanghai put its clocks forward on 1988-04-17 and back on 1988-09-11, Los Angeles on 2024-03-10 and 2024-11-03.
TIMES = Sample.of(
    "times",
    _dates("days", "1970-01-01", "1969-12-31", "2024-02-29", "1988-04-17", "1582-10-15", "9999-12-31"),
    times("recent", "1970-01-01", "2015-01-01", "2014-12-31 23:59:59.999999", "2038-01-19 03:14:08.000001"),
    times("early", "1969-12-31 23:59:58.5", "1960-06-15 12:00:00.000001", "1955-01-01 00:00:00.999", "1902-01-01"),
    times("eve", "1969-12-31 23:59:59.000001", "1969-12-31 23:59:59"),
    times("spring", "1988-04-17 01:59:59.9", "1988-04-17 03:00", "2024-03-10 01:59:59.9", "2024-03-10 03:00"),
    times("autumn", "1988-09-11 01:30", "1988-09-11 02:00", "2024-11-03 01:30", "2024-11-03 02:00"),
    times("late", "2100-07-01 12:00", "2262-04-12", "9999-12-31 23:59:59.999999"),
)

TIME_COLUMNS = [column.name for column in TIMES.columns if column.kind == TIME]

# Before 1582 some programs count Julian days, and before 1900 they differ on the offsets of zones.
ANCIENT = Sample.of(
    "ancient",
    _dates("days", "0001-01-01", "1000-03-01", "1582-10-04"),
    times("first", "0001-01-01"),
    times("moments", "0001-01-02", "1000-03-01 12:00:00.5", "1582-10-04 23:59:59", "1677-09-20", "1899-12-30"),
)

# Hours that the clocks of the two zones skipped. A database holds them all the same.
SKIPPED_HOURS = Sample.of("skipped_hours", times("moments", "1988-04-17 02:30", "2024-03-10 02:30"))

LAST_SECOND = Sample.of("last_second", times("moments", "1969-12-31 23:59:59.5"))

_POINT = pa.struct([("x", pa.int32()), ("label", pa.string())])
_PAYMENT = pa.struct([("amount", pa.decimal128(20, 2)), ("due", pa.date32()), ("paid", TIME)])

NESTED = Sample.of(
    "nested",
    Column("tags", pa.list_(pa.string()), [["甲", None, ""], ["a"]]),
    Column("scores", pa.map_(pa.string(), pa.int64()), [{"语文": 2**63 - 1, "b": None}]),
    Column("names", pa.map_(pa.int32(), pa.string()), [{-1: "负", 2: ""}]),
    Column("point", _POINT, [{"x": 1, "label": "点"}, {"x": None, "label": None}]),
    Column("grid", pa.list_(pa.list_(pa.float64())), [[[1.5, None], None, [-2.0]]]),
    Column("routes", pa.map_(pa.string(), pa.list_(_POINT)), [{"a": [{"x": 1, "label": None}, None], "b": None}]),
    Column(
        "payments",
        pa.list_(_PAYMENT),
        [[{"amount": Decimal("-0.01"), "due": date(1969, 12, 31), "paid": datetime(2024, 7, 1, 8, 30, 0, 5)}]],
    ),
)

EMPTIES = Sample.of(
    "empties",
    Column("tags", pa.list_(pa.int32()), [[], [1]]),
    Column("scores", pa.map_(pa.string(), pa.int32()), [{}, {"a": 1}]),
)

# No string key is NULL, since Spark shows that as the folder's name when Hive's readers are at work.
PARTITIONED = Sample(
    "partitioned",
    (
        Column("id", pa.int32(), range(4)),
        Column("amount", pa.int64(), [1, 2, None, 4]),
        Column("city", pa.string(), ["上海", "a/b=c:d", "100% #1 ?", "上海"]),
        _dates("dt", "2024-03-01", "1969-12-31", "2024-03-01", "2024-03-01"),
        Column("shard", pa.int32(), [-1, 0, None, 7]),
    ),
    keys=3,
)

# Enough rows, of several patterns, for many compression blocks, pages and runs.
_MANY = range(25_000)
LONG = Sample.of(
    "long",
    Column("steps", pa.int64(), [row // 7 * 1000 for row in _MANY]),
    Column("noise", pa.int64(), [row * 2_654_435_761 % 2**32 - 2**31 if row % 11 else None for row in _MANY]),
    Column("spikes", pa.int64(), [row % 5 if row % 97 else 2**40 + row for row in _MANY]),
    Column("few", pa.string(), [f"城市{row % 13}" if row % 3 else None for row in _MANY]),
    Column("unique_words", pa.string(), [f"订单{row * 7_919:x}" for row in _MANY]),
    Column("flag", pa.bool_(), [row % 3 == 0 if row % 7 else None for row in _MANY]),
    Column("price", pa.decimal128(16, 2), [Decimal(row * 37 % 10_007).scaleb(-2) for row in _MANY]),
)

EVERY_TYPE = (NUMBERS, DECIMALS, STRINGS, CONTROLS, TIMES, ANCIENT, NESTED, EMPTIES)
