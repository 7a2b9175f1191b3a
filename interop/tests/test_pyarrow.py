"""pyarrow has its own readers and writers, in C++, and shifts no time."""

import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from kit import formats, samples

SAMPLES = [*samples.EVERY_TYPE, samples.SKIPPED_HOURS, samples.LONG]
PARQUET_STYLES = {
    "default": {},
    "int96": {"use_deprecated_int96_timestamps": True, "use_compliant_nested_type": False, "version": "1.0"},
    "pages_v2": {"data_page_version": "2.0", "store_decimal_as_integer": True, "use_dictionary": False},
}


def in_nanoseconds(sample):
    """pyarrow has ORC's times only as nanoseconds, which reach from 1677 to 2262."""
    return sample.without("late", "first", "moments") if sample in (samples.TIMES, samples.ANCIENT) else sample


def contents(sample, tables):
    return sample.contents_of(pa.concat_tables(tables).to_pylist())


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_pyarrow_reads_parquet(skep, folder, sample):
    skep.write(folder, sample, formats.PARQUET)
    tables = [parquet.read_table(file, coerce_int96_timestamp_unit="us") for file in folder.iterdir()]
    assert contents(sample, tables) == sample.contents


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
@pytest.mark.parametrize("style", PARQUET_STYLES)
def test_skep_reads_parquet(skep, folder, sample, style):
    parquet.write_table(sample.arrow(), folder / "rows", **PARQUET_STYLES[style])
    assert skep.read(folder, sample, formats.PARQUET) == sample.contents


@pytest.mark.parametrize("sample", map(in_nanoseconds, SAMPLES), ids=str)
def test_pyarrow_reads_orc(skep, folder, sample):
    skep.write(folder, sample, formats.ORC)
    assert contents(sample, [orc.read_table(file) for file in folder.iterdir()]) == sample.contents


@pytest.mark.parametrize("sample", SAMPLES, ids=str)
@pytest.mark.parametrize("version", ["0.11", "0.12"])
def test_skep_reads_orc(skep, folder, sample, version):
    orc.write_table(sample.arrow(), folder / "rows", file_version=version, dictionary_key_size_threshold=0.5)
    assert skep.read(folder, sample, formats.ORC) == sample.contents


@pytest.mark.parametrize("codec", ["snappy", "gzip", "zstd", "lz4"])
@pytest.mark.timeless
def test_skep_reads_each_codec_of_parquet(skep, folder, codec):
    parquet.write_table(samples.LONG.arrow(), folder / "rows", compression=codec, row_group_size=7_000)
    assert skep.read(folder, samples.LONG, formats.PARQUET) == samples.LONG.contents


@pytest.mark.parametrize("codec", ["zlib", "snappy", "zstd", "lz4"])
@pytest.mark.timeless
def test_skep_reads_each_codec_of_orc(skep, folder, codec):
    orc.write_table(samples.LONG.arrow(), folder / "rows", compression=codec, stripe_size=65_536)
    assert skep.read(folder, samples.LONG, formats.ORC) == samples.LONG.contents


@pytest.mark.parametrize("codec", ["ZLIB", "SNAPPY", "ZSTD", "LZ4"])
@pytest.mark.timeless
def test_pyarrow_reads_each_codec_of_orc(skep, folder, codec):
    skep.write(folder, samples.LONG, formats.ORC.having({"orc.compress": codec}))
    assert contents(samples.LONG, [orc.read_table(file) for file in folder.iterdir()]) == samples.LONG.contents


@pytest.mark.parametrize("codec", ["uncompressed", "gzip", "zstd"])
@pytest.mark.timeless
def test_pyarrow_reads_each_codec_of_parquet(skep, folder, codec):
    skep.write(folder, samples.LONG, formats.PARQUET.having({"parquet.compression": codec}))
    assert contents(samples.LONG, [parquet.read_table(folder)]) == samples.LONG.contents
