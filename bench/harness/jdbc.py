"""The servers of HiveServer2's protocol, and the programs that reach them through Hive's JDBC driver."""

import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import spark_home
from harness.process import Command, Failure, Measurement, end_with_parent
from harness.server import HOST, free_port, serving
from harness.tables import Column
from harness.tools import CORES

PROGRAMS = Path(__file__).resolve().parents[1] / "peers/jdbc"
# Spark takes any password.
LOGIN = {"SKEP_SERVE_PASSWORD": secrets.token_hex(12)}


@dataclass(frozen=True)
class Listener:
    url: str
    pid: int

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@contextmanager
def skep_server(program: Path, home: Path) -> Iterator[Listener]:
    port = free_port()
    command: list[str | Path] = [program, "serve", "--hive-port", str(port), "--web-port", "0"]
    with serving(command, home / "serve.log", "jdbc:hive2:", environment={**LOGIN, "SKEP_HOME": str(home)}) as pid:
        yield Listener(f"jdbc:hive2://{HOST}:{port}/bench", pid)


@contextmanager
def spark_server(folder: Path) -> Iterator[Listener]:
    port = free_port()
    settings = {
        "driver.extraJavaOptions": f"-XX:+UseParallelGC -Djava.io.tmpdir={folder}",
        "driver.maxResultSize": 0,
        "driver.memory": "8g",
        "hadoop.hive.exec.scratchdir": folder / "scratch",
        "hadoop.hive.server2.logging.operation.enabled": "false",
        "hadoop.hive.server2.thrift.bind.host": HOST,
        "hadoop.hive.server2.thrift.port": port,
        "master": f"local[{CORES}]",
        "sql.shuffle.partitions": CORES,
        "ui.enabled": "false",
    }
    environment = spark_home.configure(folder, "org.apache.hive.service.cli.thrift.ThriftCLIService", settings)
    main = "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"
    command = ["env", f"--chdir={folder}", spark_home.program("spark-submit"), "--class", main, "spark-internal"]
    with serving(command, folder / "spark.log", "Starting ThriftBinaryCLIService", environment=environment) as pid:
        yield Listener(f"jdbc:hive2://{HOST}:{port}/default", pid)


def driver() -> Path:
    return Path(os.environ["HIVE_JDBC_JAR"])


def java(program: str, *arguments: object) -> Command:
    options = ["-XX:+UseParallelGC", "-Xmx2g", "-Duser.timezone=UTC", "-cp", str(driver())]
    return Command(["java", *options, PROGRAMS / f"{program}.java", *map(str, arguments)], LOGIN)


def checksum_query(columns: list[Column], source: str) -> str:
    """Has MariaDB compute what `Timer.java` does from the rows."""

    def digest(column: Column) -> str:
        if column.type.startswith("VARCHAR"):
            return f"CRC32({column.name})"
        if column.type == "DATETIME":
            return f"TIMESTAMPDIFF(SECOND, '1970-01-01', {column.name})"
        return f"CAST(ROUND({column.name} * 1000) AS SIGNED)"

    row = " + ".join(f"IFNULL({digest(column)}, 0)" for column in columns)
    return f"SELECT SUM(({row}) * ({columns[0].name} % 100 + 1)) % {2**64} FROM ({source}) result"


class Timer:
    """Our end of `Timer.java`."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    @classmethod
    @contextmanager
    def start(cls) -> Iterator["Timer"]:
        command, pipe = java("Timer"), subprocess.PIPE
        environment = {**os.environ, **command.environment}
        with subprocess.Popen(
            command.arguments, env=environment, stdin=pipe, stdout=pipe, text=True, preexec_fn=end_with_parent
        ) as process:
            try:
                yield cls(process)
            finally:
                process.terminate()

    def run(self, server: Listener, sql: str, fetch_size: int = 0) -> Measurement:
        """Its output is the checksum."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), f"{server.url}\t{fetch_size}\t{sql}\n".encode())
        seconds, _, rest = (self._process.stdout.readline() or "failed the JDBC client has ended").partition(" ")
        if seconds == "failed":
            raise Failure(rest.strip())
        return Measurement(float(seconds), cpu_seconds=0, peak_bytes=0, output=rest.strip())
