"""Hive 3.1, whose treatment of times and dates is not that of the Hive 2.3 inside Spark."""

import pytest

from kit import samples
from kit.engine import Storage
from kit.formats import ESCAPED_TEXT
from kit.hive3 import Hive3

CASES = [
    (stored_as, sample)
    for stored_as in ["parquet", "orc", "avro"]
    for sample in [*samples.EVERY_TYPE, samples.SKIPPED_HOURS, samples.LONG]
]
# Hive shifts these to UTC as it writes, and so moves an hour that its zone skipped.
LOST_BY_HIVE = [("parquet", samples.SKIPPED_HOURS), ("avro", samples.SKIPPED_HOURS)]


@pytest.fixture(scope="session")
def hive(zone):
    with Hive3.start(zone) as hive:
        yield hive


@pytest.mark.parametrize(("stored_as", "sample"), CASES, ids=str)
def test_hive_reads_what_skep_writes(skep, hive, folder, tmp_path, stored_as, sample):
    skep.write(folder, sample, Storage(f"STORED AS {stored_as}"))
    hive.convert(sample, (stored_as, folder), ("textfile", tmp_path / "text"))
    assert skep.read(tmp_path / "text", sample, ESCAPED_TEXT) == sample.contents


@pytest.mark.parametrize(("stored_as", "sample"), [case for case in CASES if case not in LOST_BY_HIVE], ids=str)
def test_skep_reads_what_hive_writes(skep, hive, folder, tmp_path, stored_as, sample):
    skep.write(tmp_path / "text", sample, ESCAPED_TEXT)
    hive.convert(sample, ("textfile", tmp_path / "text"), (stored_as, folder))
    assert skep.read(folder, sample, Storage(f"STORED AS {stored_as}")) == sample.contents
