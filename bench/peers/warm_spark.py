"""One Spark session that answers queries, a line of JSON each. It times only the query, and only once it is warm."""

import json
import re
import sys
import time
from typing import Any

from peers.job import DELIMITER, NULL, Files, Query, printed
from peers.with_spark import start

# A query is warm after this many runs, or this many seconds of them.
WARM_RUNS, WARM_SECONDS = 8, 3.0
MEMORY = "8g"


def open_files(spark: Any, files: Files) -> Any:
    """By Spark's own readers, which are faster than the SerDes of Hive that it ships."""
    declared = ", ".join(f"{name} {kind}" for name, kind in files["columns"].items())
    typed = spark.read.schema(re.sub(r"VARCHAR\(\d+\)", "STRING", declared).replace("DATETIME", "TIMESTAMP"))
    match files["format"]:
        case "text":
            return typed.csv(files["folder"], sep=DELIMITER, nullValue=NULL, quote="")
        case "csv" | "json":
            return typed.format(files["format"]).load(files["folder"])
    return spark.read.format(files["format"]).load(files["folder"])


def answer(spark: Any, query: Query) -> dict[str, Any]:
    started = time.perf_counter()
    rows = spark.sql(query["sql"]).collect()
    return {"seconds": time.perf_counter() - started, "output": printed(rows)}


def warm_up(spark: Any, query: Query) -> None:
    deadline = time.perf_counter() + WARM_SECONDS
    for _ in range(WARM_RUNS):
        answer(spark, query)
        if time.perf_counter() > deadline:
            return


def serve(master: str | None = None, memory: str = MEMORY) -> None:
    spark, opened, warm = None, None, None
    for line in sys.stdin:
        query: Query = json.loads(line)
        try:
            spark = spark or start(query["cores"], memory, master)
            if query["tables"] != opened:
                for name, files in query["tables"].items():
                    open_files(spark, files).createOrReplaceTempView(name)
                opened = query["tables"]
            if query != warm:
                warm_up(spark, query)
                warm = query
            reply = answer(spark, query)
        except Exception as error:
            reply = {"error": f"Spark failed\n{error}"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
