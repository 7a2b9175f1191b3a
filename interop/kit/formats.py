"""How each format is declared to skep, to Spark and to Hive."""

from kit.engine import Storage

LAZY = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
OPEN_CSV = "org.apache.hadoop.hive.serde2.OpenCSVSerde"


def serde(name: str, **properties: str) -> Storage:
    pairs = ", ".join(f"'{key.replace('_', '.')}'='{value}'" for key, value in properties.items())
    return Storage(f"ROW FORMAT SERDE '{name}' {f'WITH SERDEPROPERTIES ({pairs})' if pairs else ''} STORED AS TEXTFILE")


# Spark shifts the times of Parquet and Avro to its session's zone. The zone of its machine stays as it is.
UNSHIFTED = {"spark.sql.session.timeZone": "UTC"}
# Without being told which calendar to use, Spark refuses to write ancient dates.
GREGORIAN = {
    "spark.sql.avro.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
}

TEXT = Storage("STORED AS TEXTFILE")
ESCAPED_TEXT = serde(LAZY, escape_delim="\\\\", serialization_escape_crlf="true")
PARQUET = Storage("STORED AS PARQUET")
ORC = Storage("STORED AS ORC")
AVRO = Storage("STORED AS AVRO")
JSON = serde("org.apache.hive.hcatalog.data.JsonSerDe")
CSV = serde(OPEN_CSV)

SPARK_PARQUET = Storage("USING parquet", settings=UNSHIFTED | GREGORIAN)
SPARK_ORC = Storage("USING orc")
SPARK_AVRO = Storage("USING avro", settings=UNSHIFTED | GREGORIAN)
SPARK_JSON = Storage("USING json OPTIONS (timestampFormat 'yyyy-MM-dd HH:mm:ss[.SSSSSS]')")
