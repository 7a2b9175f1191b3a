"""A filter loses no row when one side prunes by the statistics that the other wrote."""

import math

import pytest
from pyarrow import types

from kit import formats, samples
from kit.values import comparable, literal

PEERS = {"parquet": (formats.PARQUET, formats.SPARK_PARQUET), "orc": (formats.ORC, formats.SPARK_ORC)}
# In ORC, Spark does not find an hour that came twice or the first hours of the year 1, whatever the statistics.
TIMES, ANCIENT = samples.TIMES.without("autumn"), samples.ANCIENT.without("first")
SAMPLES = [samples.NUMBERS, samples.DECIMALS, samples.STRINGS, TIMES, ANCIENT, samples.LONG]


def filters(column):
    """Conditions that wrong bounds or counts would rule out, each with the number of rows that meet it."""
    yield f"{column.name} IS NULL", sum(value is None for value in column.values)
    present = [value for value in column.values if value is not None]
    if types.is_floating(column.kind):
        present = [value for value in present if not math.isnan(value)]
    if present:
        values = [comparable(value, column.kind) for value in present]
        for bound in (min(present), max(present)):
            yield f"{column.name} = {literal(bound, column.kind)}", values.count(comparable(bound, column.kind))


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
@pytest.mark.parametrize("peer", PEERS)
def test_filters_at_the_bounds_find_their_rows(sides, folder, peer, sample):
    (writer, written), (reader, read) = sides(*PEERS[peer])
    expected = dict(case for column in sample.columns for case in filters(column))
    query = " UNION ALL ".join(f"SELECT {number} AS n FROM t WHERE {where}" for number, where in enumerate(expected))

    writer.write(folder, sample, written)
    found = [int(row["n"]) for row in reader.query(folder, sample, read, query)]

    assert {where: found.count(number) for number, where in enumerate(expected)} == expected
