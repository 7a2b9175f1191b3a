"""The readers and writers of Hive 3.1, without its servers. They take rows from text files, and give them as such."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from kit.samples import Sample

PROGRAM = Path(__file__).parents[1] / "hive3/Convert.java"


class Hive3:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    @classmethod
    @contextmanager
    def start(cls, zone: str) -> Iterator["Hive3"]:
        # Hive's jar comes first, and Spark's supply Hadoop.
        libraries = f"{os.environ['HIVE_3_JAR']}:{resources.files('pyspark') / 'jars'}/*"
        options = [f"-Duser.timezone={zone}", "-XX:TieredStopAtLevel=1"]
        options += [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("net", "nio")]
        command = ["java", *options, "-cp", libraries, str(PROGRAM)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
            yield cls(process)

    def convert(self, sample: Sample, source: tuple[str, Path], target: tuple[str, Path]) -> None:
        """Copies each file. The source and the target are each a format, as STORED AS names it, and a folder."""
        assert self._process.stdin and self._process.stdout
        names = ",".join(column.name for column in sample.columns)
        kinds = ":".join(column.hive_type for column in sample.columns)
        for file in source[1].iterdir():
            print(names, kinds, source[0], file, target[0], target[1] / file.stem, sep="\t", file=self._process.stdin)
            # Hive's libraries log to the same output.
            outcome = next((line for line in self._process.stdout if line in ("done\n", "failed\n")), None)
            if outcome != "done\n":
                raise AssertionError(f"Hive 3 could not convert {file}")
