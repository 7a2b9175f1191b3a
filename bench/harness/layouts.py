"""The formats and codecs that the `formats` suite reads, and how skep is told to write each."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from peers.job import Format

UNCOMPRESSED = "uncompressed"
_HADOOP = "org.apache.hadoop.io.compress"
_TEXT_CODECS = {
    "gzip": f"{_HADOOP}.GzipCodec",
    "bzip2": f"{_HADOOP}.BZip2Codec",
    "deflate": f"{_HADOOP}.DefaultCodec",
    "zstd": f"{_HADOOP}.ZStandardCodec",
    "snappy": f"{_HADOOP}.SnappyCodec",
    "lz4": f"{_HADOOP}.Lz4Codec",
    "lzo": "com.hadoop.compression.lzo.LzopCodec",
}
_SPARK_LACKS = {"zstd": "Spark needs Hadoop's native library", "lzo": "Spark needs the hadoop-lzo add-on"}


@dataclass(frozen=True)
class Layout:
    format: Format
    codec: str
    clause: str
    settings: Mapping[str, str] = field(default_factory=dict)
    spark_lacks: str | None = None
    """Why Spark, as pip installs it, cannot read the files."""

    @property
    def name(self) -> str:
        return f"{self.format}, {self.codec}"


def _text(codec: str) -> Layout:
    settings = {
        "hive.exec.compress.output": "true",
        "mapreduce.output.fileoutputformat.compress.codec": _TEXT_CODECS[codec],
    }
    return Layout("text", codec, "STORED AS TEXTFILE", settings, _SPARK_LACKS.get(codec))


def _serde(stored_as: Format, name: str, more: str = "") -> Layout:
    return Layout(stored_as, UNCOMPRESSED, f"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.{name}' {more}")


def _container(stored_as: Format, key: str, codecs: str) -> list[Layout]:
    own_names = {
        ("orc", UNCOMPRESSED): "none",
        ("orc", "deflate"): "zlib",
        ("avro", UNCOMPRESSED): "null",
        ("avro", "zstd"): "zstandard",
    }
    clause = f"STORED AS {stored_as} TBLPROPERTIES ('{key}'='{{}}')"
    return [
        Layout(stored_as, codec, clause.format(own_names.get((stored_as, codec), codec)))
        for codec in [UNCOMPRESSED, *codecs.split()]
    ]


LAYOUTS = (
    Layout("text", UNCOMPRESSED, "STORED AS TEXTFILE"),
    *map(_text, _TEXT_CODECS),
    # OpenCSV has no NULL, and skep writes it as an empty field only when told to.
    _serde("csv", "OpenCSVSerde", "TBLPROPERTIES ('serialization.null.format'='')"),
    _serde("json", "JsonSerDe"),
    *_container("parquet", "parquet.compression", "snappy gzip zstd"),
    *_container("orc", "orc.compress", "snappy deflate zstd lz4"),
    *_container("avro", "avro.output.codec", "snappy deflate zstd bzip2"),
)
CODECS = tuple(dict.fromkeys(layout.codec for layout in LAYOUTS))
