"""The options of text tables, with Hive's own SerDes on the other side."""

import pyarrow as pa
import pytest

from kit import formats, samples
from kit.engine import Storage
from kit.formats import LAZY, OPEN_CSV, serde
from kit.samples import Column, Sample

pytestmark = pytest.mark.timeless

PEOPLE = Sample.of(
    "people",
    Column("name", pa.string(), ["张伟", "丂亐", "a b", "x"]),
    Column("city", pa.string(), ["北京", None, "Los Angeles", "é"]),
)
PUNCTUATED = Sample.of(
    "punctuated",
    Column("words", pa.string(), ["a,b", 'say "你好"', "a|b;c", "it's", " x "]),
    Column("more", pa.string(), ['"', ",", "\t", "y", "z"]),
)

CASES = {
    "delimiters": (
        samples.NESTED.without("grid", "routes", "payments"),
        Storage(
            "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' COLLECTION ITEMS TERMINATED BY ',' "
            "MAP KEYS TERMINATED BY ':'"
        ),
    ),
    "null_token": (PEOPLE, serde(LAZY, field_delim=",", serialization_null_format="nil")),
    "escapes": (PUNCTUATED, Storage("ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\\\'")),
    "escaped_controls": (samples.CONTROLS, formats.ESCAPED_TEXT),
    "gbk": (PEOPLE, serde(LAZY, field_delim="|", serialization_encoding="GBK")),
    "multi_delimit": (PEOPLE, serde("org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe", field_delim="@#@")),
}


@pytest.mark.parametrize("case", CASES)
def test_values_arrive_intact(exchange, case):
    sample, storage = CASES[case]
    assert exchange(sample, storage, storage) == sample.contents


OPEN_CSVS = {"commas": formats.CSV, "semicolons": serde(OPEN_CSV, separatorChar=";")}


@pytest.mark.parametrize("marks", OPEN_CSVS)
def test_hive_reads_our_csv(skep, spark, folder, marks):
    skep.write(folder, PUNCTUATED, OPEN_CSVS[marks])
    assert spark.read(folder, PUNCTUATED, OPEN_CSVS[marks]) == PUNCTUATED.contents


@pytest.mark.parametrize("marks", OPEN_CSVS)
def test_hives_csv_is_read_as_hive_reads_it(skep, spark, folder, marks):
    spark.write(folder, PUNCTUATED, OPEN_CSVS[marks])
    # Hive writes NULL as an empty field, and reads that as an empty string.
    expected = PUNCTUATED.contents
    expected["words"][-1] = expected["more"][-1] = ""
    assert [reader.read(folder, PUNCTUATED, OPEN_CSVS[marks]) for reader in (skep, spark)] == [expected, expected]


def test_regex_is_read_as_hive_does(skep, spark, folder):
    storage = serde("org.apache.hadoop.hive.serde2.RegexSerDe", input_regex="(\\\\d+) \\\\[([^\\\\]]*)\\\\](?: (.+))?")
    (folder / "log").write_text("0 [张伟] 北京\n1 [丂亐]\nno match\n2 [a b] Los Angeles\n3 [] é\n", encoding="utf-8")
    ours, theirs = (each.query(folder, PEOPLE, storage, "SELECT * FROM t ORDER BY id") for each in (skep, spark))
    assert ours == theirs
    assert [row["name"] for row in ours] == [None, "张伟", "丂亐", "a b", ""]
