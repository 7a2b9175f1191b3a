"""DuckDB. Its mysql extension uses one connection for a statement, so a copy runs one statement for each core."""

from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path
from typing import Any

import duckdb

from peers.job import DELIMITER, NULL, Files, Job, receive

TEXT_OPTIONS = f"delim '{DELIMITER}', nullstr '{NULL}', header false, quote '', escape ''"


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def scan(job: Files, files: object) -> str:
    if job["format"] == "parquet":
        return f"read_parquet({literal(files)})"
    return (
        f"read_csv({literal(files)}, columns = {job['columns']}, auto_detect = false, "
        f"delim = '{DELIMITER}', nullstr = '{NULL}', header = false, quote = '', escape = '')"
    )


def copy(database: Any, job: Job, statements: list[str]) -> None:
    extensions = resources.files("duckdb_extension_mysql_scanner") / "extensions" / f"v{duckdb.__version__}"
    database.execute(f"LOAD {literal(extensions / 'mysql_scanner.duckdb_extension')}")
    # Buffering on the server, compression and TLS would each only cost time on loopback.
    database.execute("SET GLOBAL mysql_sql_buffer_result = false")
    database.execute("SET GLOBAL mysql_query_timeout_enabled = false")
    login = " ".join(f"{key}={value}" for key, value in job["login"].items() if key != "scheme")
    database.execute(f"ATTACH {literal(login + ' compress=0 ssl_mode=disabled')} AS server (TYPE mysql_scanner)")
    with ThreadPoolExecutor(len(statements)) as pool:
        list(pool.map(lambda sql: database.cursor().execute(sql), statements))


def import_table(database: Any, job: Job) -> None:
    options = "FORMAT parquet, COMPRESSION snappy" if job["format"] == "parquet" else f"FORMAT csv, {TEXT_OPTIONS}"
    statements = [
        f"COPY (FROM server.{job['table']} WHERE {keys}) TO {literal(Path(job['folder'], f'part-{part}'))} ({options})"
        for part, keys in enumerate(job["key_ranges"])
    ]
    copy(database, job, statements)


def partition_table(database: Any, job: Job) -> None:
    """Sorted, since DuckDB otherwise starts a new file each time that it comes back to a partition."""
    rows = f"SELECT *, {job['sql']} AS part FROM server.{job['table']} ORDER BY part"
    copy(database, job, [f"COPY ({rows}) TO {literal(job['folder'])} (FORMAT parquet, PARTITION_BY part)"])


def export_table(database: Any, job: Job) -> None:
    files = sorted(Path(job["folder"]).iterdir())
    copy(database, job, [f"INSERT INTO server.{job['table']} FROM {scan(job, file)}" for file in files])


def query(database: Any, job: Job) -> None:
    for row in database.execute(job["sql"].replace("bench.t", scan(job, Path(job["folder"], "**")))).fetchall():
        print(*row, sep="\t")


if __name__ == "__main__":
    job = receive()
    settings = {"threads": job["cores"], "preserve_insertion_order": False, "autoinstall_known_extensions": False}
    actions = {"import": import_table, "partition": partition_table, "export": export_table, "query": query}
    actions[job["action"]](duckdb.connect(config=settings), job)
