"""One local Spark. Alone, it reads a table that is declared with USING by its own code, and any other by Hive's."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import SparkSession, functions

from kit.engine import Engine
from kit.patience import killed_if_late
from kit.values import parse_json

_AS_JSON = {"timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS", "ignoreNullFields": "false"}
_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
    # Hadoop's own zstd needs a native library, and it has no LZO. Spark ships these for ORC.
    "spark.hadoop.io.compression.codecs": "io.airlift.compress.lzo.LzopCodec,io.airlift.compress.zstd.ZstdCodec",
    # For a few rows, compiling a query takes longer than running it.
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
}
_ALONE = {
    "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    "spark.sql.hive.convertMetastoreOrc": "false",
    "spark.sql.hive.convertMetastoreParquet": "false",
}


class Spark(Engine):
    create = "CREATE TABLE"
    parquet = "USING parquet"

    def __init__(self, session: Any) -> None:
        self._session = session

    @classmethod
    @contextmanager
    def start(cls, scratch: Path, zone: str, conf: Path | None = None) -> Iterator["Spark"]:
        """`conf` is the folder of a cluster's settings. There Spark chooses its readers as it does by default."""
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        java = f"-Duser.timezone={zone} -Dderby.stream.error.file={scratch}/derby.log -Djava.io.tmpdir={scratch}"
        settings = _SETTINGS | {
            "spark.driver.extraClassPath": ":".join([*([str(conf)] if conf else []), os.environ["SPARK_JARS"]]),
            "spark.driver.extraJavaOptions": f"{java} -XX:+UseSerialGC -XX:TieredStopAtLevel=1",
            "spark.hadoop.hive.exec.scratchdir": str(scratch / "hive"),
        }
        if not conf:
            settings |= _ALONE | {"spark.sql.warehouse.dir": str(scratch / "warehouse")}
        # Java names files in the locale's encoding, and partitions have Chinese names.
        os.environ["LC_ALL"] = "C.UTF-8"
        session = SparkSession.builder.master("local[1]").config(map=settings).enableHiveSupport().getOrCreate()
        try:
            yield cls(session)
        finally:
            session.stop()
            _end_java()

    def frame(self, query: str) -> Any:
        return self._session.sql(query)

    def run(self, statements: Sequence[str], settings: Mapping[str, str], query: str | None) -> list[dict[str, Any]]:
        with killed_if_late(SparkContext._gateway.proc):
            return self._run(statements, settings, query)

    def _run(self, statements: Sequence[str], settings: Mapping[str, str], query: str | None) -> list[dict[str, Any]]:
        before = {key: self._session.conf.get(key, None) for key in settings}
        try:
            for key, value in settings.items():
                self._session.conf.set(key, value)
            for statement in statements:
                self._session.sql(statement)
            if query is None:
                return []
            # As Python's objects, times would pass through the zone of this process.
            rows = self._session.sql(query).select(functions.to_json(functions.struct("*"), _AS_JSON))
            return [parse_json(text) for (text,) in rows.collect()]
        finally:
            for key, earlier in before.items():
                if earlier is None:
                    self._session.conf.unset(key)
                else:
                    self._session.conf.set(key, earlier)


def _end_java() -> None:
    """Hive's classes remember the zone, so the next session needs a new JVM. pyspark has no call for that."""
    gateway = SparkContext._gateway
    gateway.shutdown()
    gateway.proc.communicate()
    SparkContext._gateway = SparkContext._jvm = None
