"""One Spark session that answers queries, a line of JSON each. It times only the query, and only once it is warm."""

import json
import re
import sys
import time
from typing import Any

from peers.job import DELIMITER, NULL, Job
from peers.with_spark import start

# A query is warm after this many runs, or this many seconds of them.
WARM_RUNS, WARM_SECONDS = 8, 3.0


def open_files(spark: Any, job: Job) -> Any:
    """By Spark's own readers, which are faster than the SerDes of Hive that it ships."""
    declared = ", ".join(f"{name} {kind}" for name, kind in job["columns"].items())
    typed = spark.read.schema(re.sub(r"VARCHAR\(\d+\)", "STRING", declared).replace("DATETIME", "TIMESTAMP"))
    match job["format"]:
        case "text":
            return typed.csv(job["folder"], sep=DELIMITER, nullValue=NULL, quote="")
        case "csv" | "json":
            return typed.format(job["format"]).load(job["folder"])
    return spark.read.format(job["format"]).load(job["folder"])


def answer(spark: Any, job: Job) -> dict[str, Any]:
    started = time.perf_counter()
    rows = spark.sql(job["sql"].replace("bench.t", "files")).collect()
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "output": "\n".join("\t".join(map(str, row)) for row in rows)}


def warm_up(spark: Any, job: Job) -> None:
    open_files(spark, job).createOrReplaceTempView("files")
    deadline = time.perf_counter() + WARM_SECONDS
    for _ in range(WARM_RUNS):
        answer(spark, job)
        if time.perf_counter() > deadline:
            return


def serve() -> None:
    spark, warm = None, None
    for line in sys.stdin:
        job: Job = json.loads(line)
        try:
            spark = spark or start(job)
            if job != warm:
                warm_up(spark, job)
                warm = job
            reply = answer(spark, job)
        except Exception as error:
            reply = {"error": f"Spark failed\n{error}"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
