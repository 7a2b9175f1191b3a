"""A private MariaDB server on a free loopback port, and all the SQL that is particular to it."""

import getpass
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.process import Command, output_of
from harness.server import HOST, free_port, program, serving
from harness.tables import Table
from peers.job import Login


class MariaDb:
    name = "MariaDB"
    drain = "drain"
    bulk_load = "LOAD DATA"

    def __init__(self, scratch: Path) -> None:
        self._socket = scratch / "mariadb.sock"
        password = secrets.token_hex(12)
        self.login = Login(
            scheme="mysql", host=HOST, port=free_port(), user="bench", password=password, database="bench"
        )
        self.load_paths: Mapping[str, bool] = {", local_infile on": True, ", local_infile off": False}

    @classmethod
    @contextmanager
    def start(cls, data: Path, scratch: Path, cache_bytes: int) -> Iterator["MariaDb"]:
        """Runs a server on the files in `data`, which are created if there are none."""
        server = cls(scratch)
        common = ["--no-defaults", f"--datadir={data}", f"--tmpdir={scratch}", f"--user={getpass.getuser()}"]
        if not (data / "mysql").is_dir():
            data.mkdir(parents=True, exist_ok=True)
            output_of(_program("mariadb-install-db"), *common, "--skip-test-db", "--skip-name-resolve")
        options = [
            f"--bind-address={HOST}",
            f"--port={server.login['port']}",
            f"--socket={server._socket}",
            f"--pid-file={scratch / 'mariadb.pid'}",
            f"--secure-file-priv={scratch}",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            f"--innodb-buffer-pool-size={(cache_bytes >> 20) + 256}M",
            "--innodb-log-file-size=1G",
            # Reloading the last run's cache would go on in the background of the first timings.
            "--innodb-buffer-pool-load-at-startup=0",
        ]
        with serving([_program("mariadbd"), *common, *options], scratch / "mariadb.log", "ready for connections"):
            server._create_login()
            yield server

    def _create_login(self) -> None:
        self._run(
            f"CREATE DATABASE IF NOT EXISTS bench; CREATE OR REPLACE USER bench@'{HOST}' "
            f"IDENTIFIED BY '{self.login['password']}'; GRANT ALL ON bench.* TO bench@'{HOST}'"
        )

    def _run(self, sql: str) -> str:
        return output_of(*_client(), f"--socket={self._socket}", f"--user={getpass.getuser()}", "-BNe", sql)

    def query(self, sql: str) -> str:
        return self._run(f"USE bench; {sql}")

    def version(self) -> str:
        return "MariaDB " + self.query("SELECT VERSION()").partition("-")[0]

    def create_empty(self, name: str, like: Table) -> None:
        columns = ", ".join(f"{column.name} {column.type}" for column in like.columns)
        # Strict mode refuses a table whose rows could, at their longest, outgrow a page.
        definition = f"CREATE OR REPLACE TABLE {name} ({columns}, PRIMARY KEY (id)) ENGINE = InnoDB"
        self.query(f"SET innodb_strict_mode = 0; {definition}")

    def generate(self, table: Table) -> None:
        if self.query(f"SHOW TABLE STATUS WHERE name = '{table.name}' AND comment = '{table.recipe}'"):
            return
        print(f"generating {table.name}", file=sys.stderr)
        self.create_empty(table.name, table)
        values = ", ".join(column.value for column in table.columns)
        # With the checks off, InnoDB fills an empty table in bulk.
        self.query(
            "SET unique_checks = 0, foreign_key_checks = 0; "
            f"INSERT INTO {table.name} SELECT {values} FROM seq_1_to_{table.rows} AS numbers; "
            f"ANALYZE TABLE {table.name}; "
            f"FLUSH TABLES {table.name} FOR EXPORT; UNLOCK TABLES; ALTER TABLE {table.name} COMMENT '{table.recipe}'"
        )

    def warm(self, table: Table) -> int:
        values = ", ".join(f"IFNULL({column.name}, '\\\\N')" for column in table.columns)
        return int(self.query(f"SELECT SUM(LENGTH(CONCAT_WS(',', {values})) + 1) FROM {table.name}"))

    def count_changed(self, copy: str, table: Table) -> int:
        same = " AND ".join(f"a.{column.name} <=> b.{column.name}" for column in table.columns)
        return int(self.query(f"SELECT COUNT(*) FROM {table.name} a LEFT JOIN {copy} b USING (id) WHERE NOT ({same})"))

    def prepare_export(self, bulk: bool) -> None:
        self.query(f"SET GLOBAL local_infile = {int(bulk)}")

    def dump(self, table: Table, file: Path) -> None:
        self.query(f"SELECT * FROM {table.name} INTO OUTFILE {_literal(file)}")

    def load(self, file: Path, into: str) -> Command:
        login = [f"--{key}={value}" for key, value in self.login.items() if key != "scheme"]
        sql = f"LOAD DATA LOCAL INFILE {_literal(file)} INTO TABLE {into}"
        return Command([*_client(), *login, "--protocol=tcp", "--skip-ssl", "--local-infile", "-e", sql])


def _client() -> list[str]:
    return [_program("mariadb"), "--no-defaults", "--default-character-set=utf8mb4"]


def _program(name: str) -> str:
    return program(name, MariaDb.name, "/usr/sbin")


def _literal(path: Path) -> str:
    return "'" + str(path).replace("\\", "\\\\").replace("'", "''") + "'"
