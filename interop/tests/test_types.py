"""Every type in every format, with Spark's own readers and writers and with Hive's."""

import pytest

from kit import formats, samples

PEERS = {
    "spark_parquet": (formats.PARQUET, formats.SPARK_PARQUET),
    "spark_orc": (formats.ORC, formats.SPARK_ORC),
    "spark_avro": (formats.AVRO, formats.SPARK_AVRO),
    "spark_json": (formats.JSON, formats.SPARK_JSON),
    "hive_text": (formats.TEXT, formats.TEXT),
    "hive_parquet": (formats.PARQUET, formats.PARQUET),
    "hive_orc": (formats.ORC, formats.ORC),
    "hive_avro": (formats.AVRO, formats.AVRO),
    "hive_json": (formats.JSON, formats.JSON),
}

# The columns that a peer cannot exchange, or None for the whole sample.
LEFT_OUT = {
    # These need escapes: see test_serdes.
    ("hive_text", "controls"): None,
    # Hive 2 shifts times and counts Julian days, and its files do not say so: see test_time_zones.
    ("hive_parquet", "ancient"): None,
    ("hive_parquet", "times"): samples.TIME_COLUMNS,
    ("hive_parquet", "nested"): ["payments"],
    ("hive_avro", "ancient"): None,
    ("hive_avro", "times"): samples.TIME_COLUMNS,
    # The keys of Avro's maps are strings.
    ("hive_avro", "nested"): ["names", "payments"],
    ("spark_avro", "nested"): ["names"],
    # Spark reads Avro's int into no narrower type.
    ("spark_avro", "numbers"): ["tiny", "small"],
    # East of Greenwich, ORC's Java library turns the first hours of the year 1 into the year 2.
    ("spark_orc", "ancient"): ["first"],
    ("hive_orc", "ancient"): ["first"],
    # JSON has no NaN and no bytes, and each program has its own way round that.
    ("spark_json", "numbers"): ["single", "twice"],
    ("hive_json", "numbers"): ["single", "twice"],
    ("spark_json", "strings"): ["bytes"],
    ("hive_json", "strings"): ["bytes"],
    ("hive_json", "controls"): ["bytes"],
    # Spark takes only strings as the keys of a map in JSON.
    ("spark_json", "nested"): ["names"],
}

CASES = [
    (peer, sample.without(*left_out))
    for peer in PEERS
    for sample in [*samples.EVERY_TYPE, samples.PARTITIONED]
    if (left_out := LEFT_OUT.get((peer, sample.name), [])) is not None
]


@pytest.mark.parametrize(("peer", "sample"), CASES, ids=str)
def test_values_arrive_intact(exchange, peer, sample):
    assert exchange(sample, *PEERS[peer]) == sample.contents
