"""Imports into a real HDFS, beside Spark and Sqoop itself. `bench/run --hdfs` starts that HDFS and installs Sqoop."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness import checks
from harness.contest import Contender, Contest, Role
from harness.drop_ins import Sqoop
from harness.options import REPOSITORY, Options
from harness.process import Command, Failure, Measurement, measure, output_of
from harness.tables import Table
from harness.tools import CORES, FOLDER, Peer, Skep, Tool
from peers.job import Format, Login

WAREHOUSE = "/user/hive/warehouse"
# Sqoop's Parquet writer refuses a folder whose parent has a dot in its name.
SQOOP_FOLDER = f"{WAREHOUSE}/t"
LOGGING = REPOSITORY / "interop/servers/hadoop/log4j.properties"


@dataclass(frozen=True)
class RealSqoop(Sqoop):
    """Runs one map task for each core, all in its own JVM, which spares it the start of a job on YARN.

    `--direct` cannot run so: its tasks share one parser of mysqldump's output."""

    def _command(self, home: Path, *arguments: str) -> Command:
        _, tool, *flags = arguments
        libraries = os.environ["SQOOP_LIBRARIES"]
        java: list[str | Path] = [
            self.program,
            "-Xmx2g",
            "-Duser.timezone=UTC",
            f"-Dlog4j.configuration={LOGGING.as_uri()}",
        ]
        class_path = f"{os.environ['SKEP_TEST_HADOOP_CONF']}:{home}:{libraries}/*"
        settings = {
            "mapreduce.framework.name": "local",
            "mapreduce.local.map.tasks.maximum": CORES,
            # The default of five seconds would be added to short jobs.
            "mapreduce.client.completion.pollinterval": 50,
            "mapreduce.client.progressmonitor.pollinterval": 50,
            "mapreduce.jobtracker.staging.root.dir": home / "staging",
            "hadoop.tmp.dir": home / "hadoop",
        }
        generic = [f"-D{name}={value}" for name, value in settings.items()]
        flags[flags.index("--connect") + 1] += "?sslMode=DISABLED"
        own = ["--bindir", str(home), "--num-mappers", str(CORES)]
        return Command(
            [*java, "-cp", class_path, "org.apache.sqoop.Sqoop", tool, *generic, *flags, *own],
            {"HADOOP_MAPRED_HOME": libraries, "LC_ALL": "C.UTF-8"},
        )


@dataclass(frozen=True)
class Importer:
    tool: Tool
    role: Role
    folder: str


class Hdfs:
    def __init__(self, options: Options, login: Login, scratch: Path) -> None:
        self._options, self._login, self._home = options, login, scratch / "hdfs-import"

    def contests(self, sources: list[Table], formats: list[Format]) -> Iterator[Contest]:
        for table in sources:
            for stored_as in formats:
                contenders = [
                    Contender(importer.tool.name, importer.role, partial(self._import, importer, table, stored_as))
                    for importer in self._importers()
                ]
                # Otherwise the first contender would pay for the warming of HDFS's JVM.
                with suppress(Failure, IndexError):
                    contenders[0].run()
                yield Contest(
                    f"Import {table.rows:,} {table.kind} rows from MariaDB to {stored_as} in HDFS", contenders
                )

    def _importers(self) -> list[Importer]:
        skep, login, java = self._options.skep, self._login, Path(os.environ["JAVA_8_HOME"], "bin/java")
        every = {
            "skep": [
                Importer(Skep(skep, login), "skep", FOLDER),
                Importer(Sqoop(skep, login, "skep sqoop", SQOOP_FOLDER), "skep", SQOOP_FOLDER),
            ],
            "spark": [Importer(Peer("Spark JDBC", "with_spark", login), "peer", FOLDER)],
            "sqoop": [Importer(RealSqoop(java, login, "Sqoop 1.4.7", SQOOP_FOLDER), "peer", SQOOP_FOLDER)],
        }
        return [importer for name, importers in every.items() if name in self._options.only for importer in importers]

    def _import(self, importer: Importer, table: Table, stored_as: Format) -> Measurement:
        hdfs, copy = os.environ["SKEP_TEST_HDFS_PROGRAM"], self._home / "copy"
        self._home.mkdir()
        try:
            # A peer's home is the folder that it fills.
            home = Path(importer.folder) if isinstance(importer.tool, Peer) else self._home
            command = importer.tool.importing(home, table, stored_as)
            environment = {**command.environment, "HADOOP_CONF_DIR": os.environ["SKEP_TEST_HADOOP_CONF"]}
            measured = measure(replace(command, environment=environment))
            output_of(hdfs, "dfs", "-get", importer.folder, copy)
            checks.files_hold(copy, stored_as, table)
            checks.each_id_once(copy, stored_as, table)
            return replace(measured, file_bytes=checks.size_of(copy))
        finally:
            output_of(hdfs, "dfs", "-rm", "-r", "-f", "-skipTrash", f"{WAREHOUSE}/*")
            shutil.rmtree(self._home)
            os.sync()
