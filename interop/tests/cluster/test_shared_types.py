"""One program writes a table, and all three read it. No setting evens out their zones or calendars."""

from dataclasses import replace

import pytest

from kit import formats, samples
from kit.cluster import EngineUser
from kit.engine import definitions
from kit.samples import Sample, times
from kit.whole_hive import HiveError

FORMATS = {"text": formats.ESCAPED_TEXT, "orc": formats.ORC, "parquet": formats.PARQUET}


def side_by_side(name, *parts):
    columns = (replace(column, name=f"{part}_{column.name}") for part in parts for column in part.columns[1:])
    return Sample.of(name, *columns)


# Shanghai had summer time from 1986 to 1991, and kept its own mean time until 1901.
CHINA = Sample.of(
    "china",
    times("summers", *(f"{year}-07-01 00:00:00" for year in range(1985, 1993))),
    times("war", "1940-06-01 01:00", "1945-09-01 23:30", "1949-05-27 12:00"),
)
MODERN = side_by_side("modern", *(sample for sample in samples.EVERY_TYPE if sample is not samples.ANCIENT), CHINA)
OLD = Sample.of(
    "old",
    *samples.ANCIENT.without("id", "first").columns,
    times("mean_time", "1900-01-01", "1900-06-01 12:00", "1900-12-31 23:00"),
)
FIRST_MOMENT = Sample.of("first_moment", times("moments", "0001-01-01"))
# Spark refuses to write old dates to Parquet until it is told which calendar to use.
JULIAN = dict.fromkeys(formats.GREGORIAN, "LEGACY")
# Otherwise it stores short decimals as integers.
FOR_HIVE = {"spark.sql.parquet.writeLegacyFormat": "true"}


@pytest.fixture
def write(everyone, skep, hive, table):
    def write(writer, stored_as, sample, settings=None):
        columns = definitions(sample.columns)
        everyone[writer].run(f"CREATE TABLE {table} ({columns}) {FORMATS[stored_as].clause}")
        if writer != "hive":
            everyone[writer].insert(table, sample, settings)
            return
        # Hive has no constants for NULLs of nested types, and its vectorized copy changes some of them.
        skep.run(f"CREATE TABLE {table}_rows ({columns}) STORED AS ORC")
        skep.insert(f"{table}_rows", sample)
        switch = "SET hive.vectorized.execution.enabled"
        hive.run(f"{switch}=false", f"INSERT INTO {table} SELECT * FROM {table}_rows", f"{switch}=true")

    return write


@pytest.fixture
def misread(everyone, table):
    """For each reader that errs, what it gives in place of the values that were written."""

    def differences(reader, sample):
        seen = everyone[reader].read(table, sample)
        pairs = (pair for name, values in sample.contents.items() for pair in zip(values, seen[name], strict=True))
        return {str(written): read for written, read in pairs if written != read}

    def misread(sample, readers=tuple(everyone)):
        return {reader: wrong for reader in readers if (wrong := differences(reader, sample))}

    return misread


@pytest.mark.parametrize("stored_as", FORMATS)
@pytest.mark.parametrize("writer", ["skep", "hive", "spark"])
def test_all_read_every_type_as_it_was_written(write, misread, writer, stored_as):
    write(writer, stored_as, MODERN, FOR_HIVE if writer == "spark" else None)
    assert misread(MODERN) == {}


@pytest.mark.parametrize(
    ("writer", "stored_as"),
    [*(("skep", name) for name in FORMATS), ("hive", "text"), ("spark", "text"), ("spark", "parquet")],
)
def test_all_read_old_dates_as_they_were_written(write, misread, writer, stored_as):
    write(writer, stored_as, OLD, formats.GREGORIAN if writer == "spark" else None)
    assert misread(OLD) == {}


@pytest.mark.parametrize(
    ("writer", "stored_as", "other", "shown"),
    [
        ("hive", "orc", "spark", "1582-09-24"),
        ("spark", "orc", "hive", "1582-10-14"),
        ("spark", "parquet", "hive", "1582-10-14"),
    ],
)
def test_skep_follows_the_writer_where_hive_and_spark_count_days_differently(
    write, misread, writer, stored_as, other, shown
):
    write(writer, stored_as, OLD, JULIAN)
    wrong = misread(OLD)
    assert list(wrong) == [other]
    assert wrong[other]["1582-10-04"] == shown


def test_spark_refuses_hives_old_dates_in_parquet_and_skep_reads_them(write, misread):
    write("hive", "parquet", OLD)
    assert misread(OLD, ["skep", "hive"]) == {}
    with pytest.raises(Exception, match="READ_ANCIENT_DATETIME"):
        misread(OLD, ["spark"])


def test_hive_fails_on_sparks_default_layout_of_parquet_and_skep_reads_it(write, misread):
    write("spark", "parquet", MODERN)
    assert misread(MODERN, ["skep", "spark"]) == {}
    with pytest.raises(HiveError, match="ParquetDecodingException"):
        misread(MODERN, ["hive"])


@pytest.mark.parametrize("writer", ["skep", "hive", "spark"])
def test_hive_misreads_a_time_in_parquet_that_is_before_the_year_1_in_utc(write, misread, writer):
    write(writer, "parquet", FIRST_MOMENT, formats.GREGORIAN if writer == "spark" else None)
    assert misread(FIRST_MOMENT, ["skep", "hive"]) == {"hive": {"0001-01-01 00:00:00": "0002-01-01 00:00:00"}}


@pytest.mark.parametrize(("writer", "stored_as"), [("skep", "text"), ("skep", "orc"), ("hive", "orc")])
def test_spark_has_no_time_for_an_hour_that_the_clocks_skipped(write, misread, writer, stored_as):
    write(writer, stored_as, samples.SKIPPED_HOURS)
    assert misread(samples.SKIPPED_HOURS) == {"spark": {"1988-04-17 02:30:00": "1988-04-17 03:30:00"}}


@pytest.mark.parametrize("writer", ["hive", "spark"])
def test_the_others_change_a_skipped_time_in_parquet_and_skep_refuses_it(write, misread, skep, table, writer):
    write(writer, "parquet", samples.SKIPPED_HOURS)
    late = {"1988-04-17 02:30:00": "1988-04-17 03:30:00"}
    assert misread(samples.SKIPPED_HOURS) == dict.fromkeys(["skep", "hive", "spark"], late)
    with pytest.raises(AssertionError, match=r"1988-04-17 02:30:00.*skipped"):
        skep.insert(table, samples.SKIPPED_HOURS)


def test_times_keep_their_wall_clock_for_skep_and_hive_when_the_writer_is_elsewhere(skep, misread, table):
    in_berlin = EngineUser(replace(skep.engine, zone="Europe/Berlin"))
    in_berlin.run(f"CREATE TABLE {table} ({definitions(CHINA.columns)}) STORED AS PARQUET")
    in_berlin.insert(table, CHINA)
    assert misread(CHINA, ["skep", "hive"]) == {}


def test_a_folder_that_skep_writes_has_the_same_times_for_all(skep, agreed, table):
    folder = f"/tmp/{table}"
    skep.run(
        f"INSERT OVERWRITE DIRECTORY '{folder}' STORED AS PARQUET SELECT timestamp '1988-07-01 08:30:00' AS paid",
        f"CREATE TABLE {table} (paid timestamp) STORED AS PARQUET LOCATION '{folder}'",
    )
    assert agreed(table, "paid") == ["1988-07-01 08:30:00"]
