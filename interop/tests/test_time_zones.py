"""What becomes of times when no setting evens out the zones."""

from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from kit import formats, samples
from kit.engine import Storage

TIMES = samples.TIMES.without("days", "late", "autumn")
OURS = {"text": formats.TEXT, "parquet": formats.PARQUET, "orc": formats.ORC, "avro": formats.AVRO}
SHIFTING = {
    "spark_parquet": (formats.PARQUET, Storage("USING parquet")),
    "spark_avro": (formats.AVRO, Storage("USING avro")),
}


def shifted(sample, source, target):
    def shift(text):
        moment = datetime.fromisoformat(text).replace(tzinfo=source)
        return str(moment.astimezone(target).replace(tzinfo=None))

    contents = sample.contents
    return {name: [text and shift(text) for text in contents[name]] for name in contents if name != "id"} | {
        "id": contents["id"]
    }


@pytest.mark.parametrize("sample", [samples.TIMES, samples.ANCIENT, samples.SKIPPED_HOURS], ids=str)
@pytest.mark.parametrize("name", OURS)
def test_the_machines_zone_changes_no_time(skep, folder, name, sample):
    skep.write(folder, sample, OURS[name])
    for reader in (skep, replace(skep, zone="Europe/Berlin")):
        assert reader.read(folder, sample, OURS[name]) == sample.contents


@pytest.mark.parametrize("peer", SHIFTING)
def test_spark_shows_our_times_as_instants_in_utc(skep, spark, zone, folder, peer):
    ours, theirs = SHIFTING[peer]
    skep.write(folder, TIMES, ours)
    assert spark.read(folder, TIMES, theirs) == shifted(TIMES, UTC, ZoneInfo(zone))


@pytest.mark.parametrize(
    ("ours", "theirs"), [*SHIFTING.values(), (formats.PARQUET, formats.PARQUET)], ids=[*SHIFTING, "hive_parquet"]
)
def test_times_that_name_no_zone_are_read_in_utc(skep, spark, zone, folder, ours, theirs):
    spark.write(folder, TIMES, theirs)
    assert skep.read(folder, TIMES, ours) == shifted(TIMES, ZoneInfo(zone), UTC)


@pytest.mark.parametrize("peer", SHIFTING)
def test_a_table_that_names_sparks_zone_shows_the_same_times_in_both(skep, spark, zone, folder, peer):
    ours, theirs = SHIFTING[peer]
    ours = ours.having({"skep.time.zone": zone})
    skep.write(folder / "ours", TIMES, ours)
    spark.write(folder / "theirs", TIMES, theirs)
    assert spark.read(folder / "ours", TIMES, theirs) == TIMES.contents
    assert skep.read(folder / "theirs", TIMES, ours) == TIMES.contents


def test_hive_reads_our_times_in_parquet_unshifted(skep, spark, folder):
    skep.write(folder, samples.TIMES, formats.PARQUET)
    assert spark.read(folder, samples.TIMES, formats.PARQUET) == samples.TIMES.contents


def test_orc_carries_the_zone_of_its_writer(skep, spark, folder):
    spark.write(folder, samples.TIMES, formats.SPARK_ORC)
    assert replace(skep, zone="Europe/Berlin").read(folder, samples.TIMES, formats.ORC) == samples.TIMES.contents


@pytest.mark.parametrize("peer", ["parquet", "avro"])
def test_the_last_second_of_1969_arrives_intact(exchange, peer):
    theirs = {"parquet": formats.SPARK_PARQUET, "avro": formats.SPARK_AVRO}[peer]
    assert exchange(samples.LAST_SECOND, OURS[peer], theirs) == samples.LAST_SECOND.contents


def test_the_last_second_of_1969_is_refused_for_orc_which_cannot_hold_it(skep, folder):
    with pytest.raises(AssertionError, match="last second of 1969"):
        skep.write(folder, samples.LAST_SECOND, formats.ORC)
