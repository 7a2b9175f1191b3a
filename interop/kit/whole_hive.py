"""Hive 3.1 itself, running statements."""

import base64
import os
import subprocess
from pathlib import Path

from kit.patience import killed_if_late
from servers.downloads import java_8
from servers.metastore import RELEASES

SOURCE = Path(__file__).resolve().parents[1] / "hive3/Statements.java"


class HiveError(Exception):
    """Hive refused a statement, or failed while running it."""


class WholeHive:
    def __init__(self, folder: Path, zone: str = "UTC", conf: Path | None = None) -> None:
        """`conf` is the folder of a cluster's settings."""
        java, libraries = java_8().parent, f"{RELEASES[3].libraries()}/*"
        subprocess.run([java / "javac", "-proc:none", "-cp", libraries, "-d", folder, SOURCE], check=True)
        flags = [
            "-Xmx2g",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Dfile.encoding=UTF-8",
            f"-Duser.timezone={zone}",
        ]
        with (folder / "hive.log").open("w") as log:
            self._process = subprocess.Popen(
                [java / "java", *flags, "-cp", f"{conf or folder}:{folder}:{libraries}", "Statements"],
                cwd=folder,
                env={**os.environ, "LC_ALL": "C.UTF-8"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def run(self, statement: str) -> list[str]:
        """The rows, as Hive's command line prints them."""
        self._send(base64.b64encode(statement.encode()))
        assert self._process.stdout
        with killed_if_late(self._process):
            verdict, _, encoded = self._process.stdout.readline().partition(b" ")
        text = base64.b64decode(encoded).decode(errors="replace")
        if verdict != b"ok":
            raise HiveError(text or "Hive has stopped")
        return text.split("\n")[:-1]

    def start_again(self) -> None:
        """A new session, on an empty warehouse."""
        self._send(b"")
        for database in self.run("show databases"):
            if database != "default":
                self.run(f"drop database `{database}` cascade")
        for kind in "view", "table":
            for name in self.run(f"show {kind}s"):
                self.run(f"drop {kind} `{name}`")

    def close(self) -> None:
        with killed_if_late(self._process):
            self._process.communicate()

    def _send(self, line: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(line + b"\n")
        self._process.stdin.flush()
