"""Each codec that a peer has, on a table of many blocks."""

from dataclasses import replace

import pytest
from pyarrow import orc, parquet

from kit import formats
from kit.samples import LONG

pytestmark = pytest.mark.timeless

HADOOP = "org.apache.hadoop.io.compress"
# For each suffix: the class that Hive's users name, and the one that does the work here where that is another.
TEXT_CODECS = {
    ".gz": (f"{HADOOP}.GzipCodec", None),
    ".bz2": (f"{HADOOP}.BZip2Codec", None),
    ".deflate": (f"{HADOOP}.DefaultCodec", None),
    ".snappy": (f"{HADOOP}.SnappyCodec", None),
    ".lz4": (f"{HADOOP}.Lz4Codec", None),
    ".zst": (f"{HADOOP}.ZStandardCodec", "io.airlift.compress.zstd.ZstdCodec"),
    ".lzo": ("com.hadoop.compression.lzo.LzopCodec", "io.airlift.compress.lzo.LzopCodec"),
}


def compressing(codec):
    settings = {"hive.exec.compress.output": "true", "mapreduce.output.fileoutputformat.compress.codec": codec}
    return replace(formats.TEXT, settings=settings)


def with_codec(storage, codec):
    return replace(storage, clause=f"{storage.clause} OPTIONS (compression '{codec}')")


def data_files(folder):
    return list(folder.glob("[!._]*"))


@pytest.mark.parametrize("suffix", TEXT_CODECS)
def test_text(exchange, folder, suffix):
    usual, stand_in = TEXT_CODECS[suffix]
    assert exchange(LONG, compressing(usual), compressing(stand_in or usual)) == LONG.contents
    assert {file.suffix for file in data_files(folder)} == {suffix}


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd"])
def test_parquet(exchange, folder, codec):
    ours = formats.PARQUET.having({"parquet.compression": codec})
    assert exchange(LONG, ours, with_codec(formats.SPARK_PARQUET, codec)) == LONG.contents
    used = {parquet.read_metadata(file).row_group(0).column(0).compression for file in data_files(folder)}
    assert used == {codec.upper()}


@pytest.mark.parametrize("codec", ["none", "zlib", "snappy", "zstd", "lz4"])
def test_orc(exchange, folder, codec):
    ours = formats.ORC.having({"orc.compress": codec.upper()})
    assert exchange(LONG, ours, with_codec(formats.SPARK_ORC, codec)) == LONG.contents
    used = {orc.ORCFile(file).compression for file in data_files(folder)}
    assert used == {"UNCOMPRESSED" if codec == "none" else codec.upper()}


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2"])
def test_avro(exchange, folder, codec):
    ours = formats.AVRO.having({"avro.output.codec": codec})
    theirs = with_codec(formats.SPARK_AVRO, "uncompressed" if codec == "null" else codec)
    assert exchange(LONG, ours, theirs) == LONG.contents
    for file in data_files(folder):
        assert codec == "null" or b"avro.codec" + bytes([2 * len(codec)]) + codec.encode() in file.read_bytes()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        pytest.param(formats.PARQUET, with_codec(formats.SPARK_PARQUET, "lz4"), id="parquet-lz4"),
        pytest.param(formats.PARQUET, with_codec(formats.SPARK_PARQUET, "lz4raw"), id="parquet-lz4raw"),
        pytest.param(formats.ORC, with_codec(formats.SPARK_ORC, "lzo"), id="orc-lzo"),
    ],
)
def test_skep_reads_the_rarer_codecs(skep, spark, folder, ours, theirs):
    spark.write(folder, LONG, theirs)
    assert skep.read(folder, LONG, ours) == LONG.contents
