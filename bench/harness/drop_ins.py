"""The same jobs as `Skep` runs, written as the scripts of Sqoop, DataX and Hive have them, or as a pipeline."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.process import Command
from harness.tables import Table
from harness.tools import CORES, FOLDER, Skep
from peers.job import DELIMITER, NULL, Format, Login, url


def _jdbc_url(login: Login) -> str:
    return "jdbc:{scheme}://{host}:{port}/{database}".format_map(login)


@dataclass(frozen=True)
class Sqoop(Skep):
    name: str = "sqoop"
    folder: str = FOLDER

    def importing(self, home: Path, table: Table, stored_as: Format) -> Command:
        flags = ["--as-parquetfile"] if stored_as == "parquet" else self._text("--")
        return self._tool(home, "import", "--table", table.name, "--target-dir", self.folder, *flags)

    def exporting(self, home: Path, table: Table, into: str) -> Command:
        """Reads text."""
        return self._tool(home, "export", "--table", into, "--export-dir", self.folder, *self._text("--input-"))

    def _text(self, prefix: str) -> list[str]:
        values = {"fields-terminated-by": r"\001", "null-string": r"\\N", "null-non-string": r"\\N"}
        return [word for flag, value in values.items() for word in (prefix + flag, value)]

    def _tool(self, home: Path, tool: str, *flags: str) -> Command:
        login = ["--connect", _jdbc_url(self.login), "--username", self.login["user"]]
        return self._command(
            home, "sqoop", tool, *login, "--password", self.login["password"], "--outdir", str(home), *flags
        )


@dataclass(frozen=True)
class Datax(Skep):
    name: str = "DataX job"

    def importing(self, home: Path, table: Table, stored_as: Format) -> Command:
        reader = self._database(table.name, [_jdbc_url(self.login)]) | {"splitPk": "id"}
        columns = [{"name": column.name, "type": self._type(column.type)} for column in table.columns]
        writer = self._files(stored_as) | {"fileName": "t", "writeMode": "append", "column": columns}
        if stored_as == "orc":
            writer["compress"] = "SNAPPY"
        return self._job(home, ("mysqlreader", reader), ("hdfswriter", writer))

    def exporting(self, home: Path, table: Table, into: str) -> Command:
        """Reads text."""
        reader = self._files("text") | {"column": ["*"]}
        return self._job(home, ("hdfsreader", reader), ("mysqlwriter", self._database(into, _jdbc_url(self.login))))

    def _type(self, source: str) -> str:
        return (
            "string"
            if source.startswith(("VARCHAR", "MEDIUMTEXT"))
            else source.lower().replace("datetime", "timestamp")
        )

    def _database(self, table: str, url: str | list[str]) -> dict[str, object]:
        connection = [{"jdbcUrl": url, "table": [table]}]
        login = {"username": self.login["user"], "password": self.login["password"]}
        return {**login, "column": ["*"], "connection": connection}

    def _files(self, stored_as: Format) -> dict[str, object]:
        place = {"defaultFS": "hdfs://127.0.0.1:8020", "path": FOLDER}
        return {**place, "fileType": stored_as, "fieldDelimiter": DELIMITER, "nullFormat": NULL}

    def _job(self, home: Path, *plugins: tuple[str, dict[str, object]]) -> Command:
        reader, writer = ({"name": name, "parameter": parameter} for name, parameter in plugins)
        job = {"setting": {"speed": {"channel": CORES}}, "content": [{"reader": reader, "writer": writer}]}
        (home / "job.json").write_text(json.dumps({"job": job}))
        (home / "config.toml").write_text('[storage]\nlocal_aliases = ["hdfs://127.0.0.1:8020"]\n')
        return self._command(home, "datax", str(home / "job.json"))


@dataclass(frozen=True)
class Hive(Skep):
    name: str = "hive -e"

    def querying(self, home: Path, table: Table, stored_as: Format, sql: str) -> Command:
        return self._command(home, "hive", "-e", sql)


@dataclass(frozen=True)
class Pipeline(Skep):
    name: str = "pipeline"

    def importing(self, home: Path, table: Table, stored_as: Format) -> Command:
        step = {"connection": "source", "table": table.name, "into": "bench.t", "stored_as": stored_as}
        lines = [f"{key} = {json.dumps(value)}" for key, value in step.items()]
        (home / "job.toml").write_text("\n".join([f'connections.source = "{url(self.login)}"', "[[import]]", *lines]))
        return self._command(home, "run", str(home / "job.toml"))
