"""No call to a program waits for ever."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SECONDS = 600


@contextmanager
def killed_if_late(process: "subprocess.Popen[Any]") -> Iterator[None]:
    timer = threading.Timer(SECONDS, process.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
