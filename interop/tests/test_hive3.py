"""Hive 3.1, whose treatment of times and dates is not that of the Hive 2.3 inside Spark."""

import json

import pytest

from kit import formats, samples
from kit.formats import ESCAPED_TEXT
from kit.hive3 import Hive3
from kit.samples import Sample, times

OURS = {"parquet": formats.PARQUET, "orc": formats.ORC, "avro": formats.AVRO}
# Hive takes any time in Avro for milliseconds, and its SerDe alone cannot write the narrow integers there.
NOT_IN_AVRO = [*samples.TIME_COLUMNS, "first", "moments", "payments", "names", "tiny", "small"]
CASES = [
    (stored_as, sample.without(*NOT_IN_AVRO) if stored_as == "avro" else sample)
    for stored_as in OURS
    for sample in [*samples.EVERY_TYPE, samples.LONG]
]
MILLISECONDS = Sample.of("milliseconds", times("moments", "1960-06-15 12:00:00.001", "2024-07-01 08:30:00.999"))
MILLISECONDS_SCHEMA = {
    "type": "record",
    "name": "t",
    "fields": [
        {"name": "id", "type": "int"},
        {"name": "moments", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}]},
    ],
}


@pytest.fixture(scope="session")
def hive(zone):
    with Hive3.start(zone) as hive:
        yield hive


@pytest.fixture
def read_by_hive(skep, hive, folder, tmp_path):
    def read(stored_as, sample):
        hive.convert(sample, (stored_as, folder), ("textfile", tmp_path / "text"))
        return skep.read(tmp_path / "text", sample, ESCAPED_TEXT)

    return read


@pytest.mark.parametrize(
    ("stored_as", "sample"), [*CASES, ("parquet", samples.SKIPPED_HOURS), ("orc", samples.SKIPPED_HOURS)], ids=str
)
def test_hive_reads_what_skep_writes(skep, read_by_hive, folder, stored_as, sample):
    skep.write(folder, sample, OURS[stored_as])
    assert read_by_hive(stored_as, sample) == sample.contents


def test_hive_reads_times_in_avro_under_a_schema_in_milliseconds(skep, read_by_hive, folder):
    skep.write(folder, MILLISECONDS, formats.AVRO.having({"avro.schema.literal": json.dumps(MILLISECONDS_SCHEMA)}))
    assert read_by_hive("avro", MILLISECONDS) == MILLISECONDS.contents


@pytest.mark.parametrize(("stored_as", "sample"), [*CASES, ("avro", MILLISECONDS)], ids=str)
def test_skep_reads_what_hive_writes(skep, hive, folder, tmp_path, stored_as, sample):
    skep.write(tmp_path / "text", sample, ESCAPED_TEXT)
    hive.convert(sample, ("textfile", tmp_path / "text"), (stored_as, folder))
    assert skep.read(folder, sample, OURS[stored_as]) == sample.contents
