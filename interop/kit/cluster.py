"""skep, Hive and Spark as the users of one warehouse. Each takes statements, and gives rows in the same form."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kit.engine import Engine, values_of
from kit.samples import Contents, Sample
from kit.values import parse_json
from kit.whole_hive import WholeHive

Row = dict[str, Any]


class User(ABC):
    @abstractmethod
    def run(self, *statements: str) -> None: ...

    @abstractmethod
    def select(self, columns: Mapping[str, str], table: str, condition: str = "true") -> list[Row]:
        """`columns` gives the expression for each name."""

    @abstractmethod
    def partitions(self, table: str) -> list[str]: ...

    def read(self, table: str, sample: Sample) -> Contents:
        return sample.contents_of(self.select({column.name: column.shown for column in sample.columns}, table))

    def lines(self, table: str, *expressions: str, where: str = "true") -> list[str]:
        """The rows as sorted text, such as `1|甲|NULL`."""
        columns = {f"c{place}": f"cast({each} AS string)" for place, each in enumerate(expressions)}
        rows = self.select(columns, table, where)
        return sorted("|".join("NULL" if row[name] is None else row[name] for name in columns) for row in rows)


@dataclass(frozen=True)
class EngineUser(User):
    engine: Engine

    def run(self, *statements: str) -> None:
        self.engine.run(statements, {}, None)

    def select(self, columns: Mapping[str, str], table: str, condition: str = "true") -> list[Row]:
        shown = ", ".join(f"{expression} AS {name}" for name, expression in columns.items())
        return self.query(table, f"SELECT {shown} FROM {table} WHERE {condition}")

    def partitions(self, table: str) -> list[str]:
        return sorted(row["partition"] for row in self.query(table, f"SHOW PARTITIONS {table}"))

    def query(self, _table: str, query: str) -> list[Row]:
        return self.engine.run([], {}, query)

    def insert(self, table: str, sample: Sample, settings: Mapping[str, str] | None = None) -> None:
        self.engine.run([f"INSERT INTO {table} {values_of(sample)}"], settings or {}, None)


class SparkUser(EngineUser):
    def query(self, table: str, query: str) -> list[Row]:
        # A session remembers a table's files, whoever writes to it.
        return self.engine.run([f"REFRESH TABLE {table}"], {}, query)


@dataclass(frozen=True)
class HiveUser(User):
    hive: WholeHive

    def run(self, *statements: str) -> None:
        for statement in statements:
            self.hive.run(statement)

    def select(self, columns: Mapping[str, str], table: str, condition: str = "true") -> list[Row]:
        members = ", ".join(f"'{name}', {expression}" for name, expression in columns.items())
        lines = self.hive.run(f"SELECT named_struct({members}) FROM {table} WHERE {condition}")
        # Hive prints a struct as JSON, but leaves the numbers that are a map's keys bare.
        return [parse_json(re.sub(r"(?<=[{,])(-?\d+):", r'"\1":', line)) for line in lines]

    def partitions(self, table: str) -> list[str]:
        return sorted(self.hive.run(f"SHOW PARTITIONS {table}"))
