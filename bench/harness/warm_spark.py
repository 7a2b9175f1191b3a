"""Our end of a Spark session that stays up between queries."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness.process import Failure, Measurement, end_with_parent
from peers.job import Query


class WarmSpark:
    """One session of `peers.warm_spark`, which takes a query and answers it, each as a line of JSON."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    @classmethod
    @contextmanager
    def start(cls, *cluster: str) -> Iterator["WarmSpark"]:
        """In local mode, unless it is given a master's URL and the memory of a worker."""
        command, pipe = [sys.executable, "-m", "peers.warm_spark", *cluster], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, preexec_fn=end_with_parent) as process:
            try:
                yield cls(process)
            finally:
                process.terminate()

    def query(self, query: Query) -> Measurement:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), f"{json.dumps(query)}\n".encode())
        reply = json.loads(self._process.stdout.readline() or '{"error": "Spark has ended"}')
        if "error" in reply:
            raise Failure(reply["error"])
        return Measurement(reply["seconds"], cpu_seconds=0, peak_bytes=0, output=reply["output"])
