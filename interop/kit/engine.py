"""What skep and Spark have in common: each lays a table over a folder, and fills or reads it with SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pyarrow import parquet

from kit.samples import Column, Contents, Sample
from kit.values import literal

MOST_LITERAL_ROWS = 100


@dataclass(frozen=True)
class Storage:
    clause: str
    """Such as `STORED AS ORC`."""
    properties: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)

    def having(self, properties: Mapping[str, str]) -> "Storage":
        return replace(self, properties=properties)


class Engine(ABC):
    create = "CREATE EXTERNAL TABLE"
    parquet = "STORED AS PARQUET"

    @abstractmethod
    def run(self, statements: Sequence[str], settings: Mapping[str, str], query: str | None) -> list[dict[str, Any]]:
        """Runs the statements and then the query, whose rows it gives as parsed JSON."""

    def write(self, folder: Path, sample: Sample, storage: Storage) -> None:
        statements = self._declare("t", folder, sample, storage)
        if len(sample.columns[0].values) <= MOST_LITERAL_ROWS:
            source = values_of(sample)
        else:
            staged = folder.with_name(f"{folder.name}-source")
            staged.mkdir()
            parquet.write_table(sample.arrow(), staged / "rows")
            statements += self._declare("staged", staged, sample, Storage(self.parquet))
            source = "SELECT * FROM staged"
        keys = ", ".join(column.name for column in _keys(sample))
        statements.append(f"INSERT INTO t {f'PARTITION ({keys})' if keys else ''} {source}")
        self.run(statements, storage.settings, None)

    def read(self, folder: Path, sample: Sample, storage: Storage) -> Contents:
        shown = (f"{column.shown} AS {column.name}" for column in sample.columns)
        return sample.contents_of(self.query(folder, sample, storage, f"SELECT {', '.join(shown)} FROM t"))

    def query(self, folder: Path, sample: Sample, storage: Storage, query: str) -> list[dict[str, Any]]:
        """The query calls the table `t`."""
        statements = self._declare("t", folder, sample, storage)
        return self.run([*statements, *(["MSCK REPAIR TABLE t"] if sample.keys else [])], storage.settings, query)

    def _declare(self, name: str, folder: Path, sample: Sample, storage: Storage) -> list[str]:
        columns = definitions(sample.columns[: len(sample.columns) - sample.keys])
        keys = f"PARTITIONED BY ({definitions(_keys(sample))})" if sample.keys else ""
        properties = ", ".join(f"'{key}'='{value}'" for key, value in storage.properties.items())
        # Spark wants USING before the keys, and Hive wants its clause after them.
        layout = f"{storage.clause} {keys}" if storage.clause.startswith("USING") else f"{keys} {storage.clause}"
        return [
            f"DROP TABLE IF EXISTS {name}",
            f"{self.create} {name} ({columns}) {layout} LOCATION 'file://{folder}'"
            + (f" TBLPROPERTIES ({properties})" if properties else ""),
        ]


def _keys(sample: Sample) -> Sequence[Column]:
    return sample.columns[len(sample.columns) - sample.keys :]


def definitions(columns: Iterable[Column]) -> str:
    return ", ".join(f"{column.name} {column.hive_type}" for column in columns)


def values_of(sample: Sample) -> str:
    rows = zip(*(column.values for column in sample.columns), strict=True)
    return "VALUES " + ", ".join(_tuple(row, sample) for row in rows)


def _tuple(row: Sequence[Any], sample: Sample) -> str:
    return f"({', '.join(literal(value, column.kind) for value, column in zip(row, sample.columns, strict=True))})"
