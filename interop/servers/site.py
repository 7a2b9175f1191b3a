"""The place where one server runs."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness.process import Failure, end_with_parent
from harness.server import HOST

Variables = Mapping[str, str]
START_SECONDS, STOP_SECONDS = 600, 15
LOG_LINES = 60


@dataclass(frozen=True)
class Site:
    folder: Path
    """The server's own, for its data, settings and log."""
    variables: Variables
    """Those of the servers that were started before it."""

    @classmethod
    def create(cls, folder: Path, variables: Variables) -> "Site":
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder, dict(variables))

    @property
    def log(self) -> Path:
        return self.folder / "server.log"

    def need(self, variable: str, server: str) -> str:
        if variable not in self.variables:
            raise Failure(f"{self.folder.name} needs {server}: name that first")
        return self.variables[variable]

    def failure(self, what: str) -> Failure:
        lines = self.log.read_text(errors="replace").splitlines()[-LOG_LINES:]
        return Failure("\n".join([f"{self.folder.name} {what}. Its log ends with:", *lines]))

    @contextmanager
    def running(
        self, command: Sequence[str | Path], is_ready: Callable[[], bool], environment: Variables | None = None
    ) -> Iterator["subprocess.Popen[str]"]:
        """Runs a server, from the moment that it is ready. Call it on the main thread: the server ends with that."""
        with self.log.open("a") as log:
            process = subprocess.Popen(
                command,
                env={**os.environ, **self.variables, **(environment or {})},
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                text=True,
                preexec_fn=end_with_parent,
            )
        try:
            self.wait(process, is_ready, "did not start")
            yield process
        finally:
            process.terminate()
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def wait(self, process: "subprocess.Popen[str]", is_done: Callable[[], bool], otherwise: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_done():
            if process.poll() is not None or time.monotonic() > deadline:
                raise self.failure(otherwise)
            time.sleep(0.1)

    def has_logged(self, text: str) -> bool:
        return text in self.log.read_text(errors="replace")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def write_hadoop_xml(file: Path, settings: Mapping[str, object]) -> None:
    """Writes a file such as core-site.xml."""
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value).lower() if isinstance(value, bool) else str(value)
    ElementTree.indent(root)
    file.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
