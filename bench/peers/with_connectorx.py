"""ConnectorX reads one key range for each core, and pyarrow writes one file for each core.

The second argument is ConnectorX's return type: `arrow` reads everything first, `arrow_stream` writes as it reads.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import connectorx

from peers.job import DELIMITER, NULL, Format, receive, url

BATCH_ROWS = 65_536


def open_writer(path: str, stored_as: Format, schema: Any) -> Any:
    if stored_as == "parquet":
        from pyarrow import parquet

        return parquet.ParquetWriter(path, schema, compression="snappy")
    from pyarrow import csv

    options = csv.WriteOptions(
        include_header=False, batch_size=8192, delimiter=DELIMITER, null_string=NULL, quoting_style="none"
    )
    return csv.CSVWriter(path, schema, write_options=options)


def main() -> None:
    job, return_type = receive(), sys.argv[2]
    queries = [f"SELECT * FROM {job['table']} WHERE {keys}" for keys in job["key_ranges"]]
    result = connectorx.read_sql(url(job["login"]), queries, return_type=return_type, batch_size=BATCH_ROWS)
    batches = iter(result.to_batches(BATCH_ROWS) if return_type == "arrow" else result)
    turn = threading.Lock()

    def take() -> Any:
        with turn:
            return next(batches, None)

    def write(part: int) -> None:
        with open_writer(f"{job['folder']}/part-{part}", job["format"], result.schema) as writer:
            while (batch := take()) is not None:
                writer.write_batch(batch)

    with ThreadPoolExecutor(job["cores"]) as pool:
        list(pool.map(write, range(job["cores"])))


if __name__ == "__main__":
    main()
