"""What a peer is asked to do. It imports little, because a peer's start-up is timed."""

import json
import sys
from collections.abc import Iterable
from typing import Literal, TypedDict

Action = Literal["import", "partition", "export", "query"]
Format = Literal["parquet", "text", "orc", "avro", "csv", "json"]

# Hive's text format.
DELIMITER = "\x01"
NULL = "\\N"


class Login(TypedDict):
    scheme: str
    host: str
    port: int
    user: str
    password: str
    database: str


class Files(TypedDict):
    folder: str
    """Where an import writes its files, and an export or a query finds them."""
    format: Format
    columns: dict[str, str]
    """The SQL type of each column."""


class Query(TypedDict):
    tables: dict[str, Files]
    sql: str
    cores: int


class Job(Files):
    action: Action
    login: Login
    table: str
    key_ranges: list[str]
    """Conditions that split the table evenly, one for each core."""
    cores: int
    sql: str
    """For a query: a statement that calls those files `bench.t`. For partitions: their key."""


def receive() -> Job:
    job: Job = json.loads(sys.argv[1])
    return job


def printed(rows: Iterable[Iterable[object]]) -> str:
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def url(login: Login) -> str:
    return "{scheme}://{user}:{password}@{host}:{port}/{database}".format_map(login)
