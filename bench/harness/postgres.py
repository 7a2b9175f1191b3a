"""A private PostgreSQL server on a free loopback port, and all the SQL that is particular to it."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.mariadb import MariaDb
from harness.process import Command, Failure, output_of
from harness.server import HOST, free_port, program, serving
from harness.tables import Table
from peers.job import Login, url

NOBODY = 65_534
TYPES = {"DATETIME": "timestamp", "DOUBLE": "double precision"}


class Postgres:
    """Its tables are copied from MariaDB, so that both servers hold the same rows."""

    name = "PostgreSQL"
    drain = "drain_postgres"
    bulk_load = "COPY"

    def __init__(self, scratch: Path, origin: MariaDb) -> None:
        self._scratch, self._sockets, self._origin = scratch, scratch / "postgres-socket", origin
        password = secrets.token_hex(12)
        self.login = Login(
            scheme="postgresql", host=HOST, port=free_port(), user="bench", password=password, database="postgres"
        )
        self.load_paths: Mapping[str, bool] = {"": True}

    @classmethod
    @contextmanager
    def start(cls, data: Path, scratch: Path, cache_bytes: int, origin: MariaDb) -> Iterator["Postgres"]:
        """Runs a server on the files in `data`, which are created if there are none."""
        server = cls(scratch, origin)
        # The server will not run as root.
        user = NOBODY if os.geteuid() == 0 else None
        for folder in (data, server._sockets):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if user is not None:
                scratch.chmod(0o711)
                os.chown(folder, user, user)
        if not (data / "PG_VERSION").exists():
            _install(data, user)
        settings = [
            f"listen_addresses={HOST}",
            f"port={server.login['port']}",
            f"unix_socket_directories={server._sockets}",
            f"shared_buffers={(cache_bytes >> 20) + 256}MB",
            "max_wal_size=4GB",
            # It would go on in the background of the timings.
            "autovacuum=off",
        ]
        command = [_program("postgres"), "-D", str(data), *(f"--{setting}" for setting in settings)]
        with serving(command, scratch / "postgres.log", "ready to accept connections", user):
            server.query(f"ALTER USER bench PASSWORD '{server.login['password']}'")
            yield server

    def query(self, sql: str) -> str:
        login = [f"--host={self._sockets}", f"--port={self.login['port']}", "--username=bench", "--dbname=postgres"]
        return output_of(*_client(), *login, "--no-align", "--tuples-only", "--field-separator=\t", "-c", sql)

    def version(self) -> str:
        return f"{self.name} {self.query('SHOW server_version').split()[0]}"

    def create_empty(self, name: str, like: Table) -> None:
        columns = ", ".join(f"{column.name} {TYPES.get(column.type, column.type)}" for column in like.columns)
        self.query(f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} ({columns}, PRIMARY KEY (id))")

    def generate(self, table: Table) -> None:
        if self.query(f"SELECT obj_description(to_regclass('{table.name}'), 'pg_class')") == table.recipe:
            return
        self._origin.generate(table)
        print(f"copying {table.name} to {self.name}", file=sys.stderr)
        file = self._scratch / "origin.tsv"
        self._origin.dump(table, file)
        self.create_empty(table.name, table)
        self.query(f"\\copy {table.name} FROM {_literal(file)}")
        file.unlink()
        self.query(f"VACUUM (FREEZE, ANALYZE) {table.name}")
        self.query(f"COMMENT ON TABLE {table.name} IS '{table.recipe}'; CHECKPOINT")

    def warm(self, table: Table) -> int:
        values = ", ".join(f"coalesce({column.name}::text, '\\N')" for column in table.columns)
        return int(self.query(f"SELECT sum(octet_length(concat_ws(',', {values})) + 1) FROM {table.name}"))

    def count_changed(self, copy: str, table: Table) -> int:
        return int(
            self.query(f"SELECT count(*) FROM {table.name} a LEFT JOIN {copy} b USING (id) WHERE a IS DISTINCT FROM b")
        )

    def prepare_export(self, bulk: bool) -> None:
        """Keeps a checkpoint from falling on one contender."""
        self.query("CHECKPOINT")

    def dump(self, table: Table, file: Path) -> None:
        self.query(f"\\copy {table.name} TO {_literal(file)}")

    def load(self, file: Path, into: str) -> Command:
        return Command([*_client(), url(self.login), "-c", f"\\copy {into} FROM {_literal(file)}"])


def _install(data: Path, user: int | None) -> None:
    # The limit of an import speaks the protocol itself, and a plain password is the least that it can say.
    options = ["--username=bench", "--encoding=UTF8", "--locale=C", "--auth-local=trust", "--auth-host=password"]
    command = [_program("initdb"), "-D", str(data), *options]
    done = subprocess.run(command, user=user, group=user, cwd="/", capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"initdb failed\n{done.stderr.strip()}")


def _client() -> list[str]:
    return [_program("psql"), "--no-psqlrc", "--quiet"]


def _program(name: str) -> str:
    """From beside the server, since Debian's `psql` on the path is a script that would add to the limit's time."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = program("initdb", Postgres.name, *map(str, versions))
    return str(Path(initdb).resolve().with_name(name))


def _literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
