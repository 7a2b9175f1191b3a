"""A running `skep serve`, on free ports of loopback."""

import os
import re
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.process import end_with_parent

from kit.patience import SECONDS
from kit.skep import Skep


@dataclass(frozen=True)
class Server:
    skep: Skep
    """The command line, on the server's warehouse."""
    hive_port: int
    web_port: int
    password: str
    process: "subprocess.Popen[bytes]"
    log: Path
    """All that the server has printed."""


@contextmanager
def serving(skep: Skep, *flags: str) -> Iterator[Server]:
    password = secrets.token_hex(12)
    log = skep.home.with_name(f"serve-{secrets.token_hex(4)}.log")
    with log.open("wb") as output:
        process = subprocess.Popen(
            [os.environ["SKEP"], "serve", "--hive-port", "0", "--web-port", "0", *flags],
            env={**skep.environment, "SKEP_SERVE_PASSWORD": password},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            preexec_fn=end_with_parent,
        )
    try:
        hive_port, web_port = (_port(scheme, process, log) for scheme in ["jdbc:hive2", "https?"])
        yield Server(skep, hive_port, web_port, password, process, log)
    finally:
        process.kill()
        process.wait()
    assert "panicked" not in log.read_text(), log.read_text()


def _port(scheme: str, process: "subprocess.Popen[bytes]", log: Path) -> int:
    deadline = time.monotonic() + SECONDS
    while not (found := re.search(rf"{scheme}://[^/\s]+:(\d+)/", log.read_text())):
        assert process.poll() is None and time.monotonic() < deadline, f"skep serve did not start\n{log.read_text()}"
        time.sleep(0.02)
    return int(found[1])
