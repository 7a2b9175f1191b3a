"""Spark in local mode over JDBC, with one task for each core."""

import os
import sys
import time
from typing import Any

from pyspark.sql import SparkSession

from peers.job import DELIMITER, NULL, Job, receive

# Connector/J streams a result, instead of holding all of it, only at this fetch size.
STREAM_ROWS = str(-(2**31))


def start(cores: int, memory: str = "2g", master: str | None = None) -> Any:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, TZ="UTC")
    settings = {
        "spark.driver.extraClassPath": os.environ["SPARK_JARS"],
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.driver.memory": memory,
        "spark.executor.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.executor.memory": memory,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master(master or f"local[{cores}]").config(map=settings).getOrCreate()


def connection(job: Job, **options: str) -> dict[str, Any]:
    login = job["login"]
    properties = {"user": login["user"], "password": login["password"], "driver": "com.mysql.cj.jdbc.Driver"}
    return {
        "url": "jdbc:mysql://{host}:{port}/{database}?sslMode=DISABLED".format_map(login),
        "table": job["table"],
        "properties": properties | options,
    }


def import_table(spark: Any, job: Job) -> None:
    source = connection(job, fetchsize=STREAM_ROWS, useServerPrepStmts="true")
    writer = spark.read.jdbc(predicates=job["key_ranges"], **source).write.mode("append")
    if job["format"] == "parquet":
        writer.parquet(job["folder"], compression="snappy")
    elif job["format"] == "orc":
        writer.orc(job["folder"], compression="snappy")
    else:
        writer.csv(job["folder"], sep=DELIMITER, nullValue=NULL, quote="", timestampFormat="yyyy-MM-dd HH:mm:ss")


def export_table(spark: Any, job: Job) -> None:
    target = connection(job, rewriteBatchedStatements="true", batchsize="10000")
    spark.read.parquet(job["folder"]).write.jdbc(mode="append", **target)


if __name__ == "__main__":
    job = receive()
    spark = start(job["cores"])
    started = time.perf_counter()
    {"import": import_table, "export": export_table}[job["action"]](spark, job)
    print(f"note: {time.perf_counter() - started:.2f} s without start-up")
    spark.stop()
