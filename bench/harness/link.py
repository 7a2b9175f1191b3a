"""A link with a delay, on loopback. It has no limit on bandwidth, so it shows only what round trips cost."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Queue
from threading import Thread

from harness.server import HOST

ROUND_TRIP_SECONDS = 0.020
CHUNK_BYTES, CHUNKS_IN_FLIGHT = 1 << 18, 256


@contextmanager
def delayed(port: int) -> Iterator[int]:
    """Gives a port that leads to `port`."""
    with socket.create_server((HOST, 0)) as listener:
        Thread(target=_accept, args=(listener, port), daemon=True).start()
        yield listener.getsockname()[1]


def _accept(listener: socket.socket, port: int) -> None:
    with suppress(OSError):
        while True:
            near, far = listener.accept()[0], socket.create_connection((HOST, port))
            for source, target in ((near, far), (far, near)):
                target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                in_flight: Queue[tuple[float, bytes]] = Queue(CHUNKS_IN_FLIGHT)
                Thread(target=_take, args=(source, in_flight), daemon=True).start()
                Thread(target=_deliver, args=(in_flight, target), daemon=True).start()


def _take(source: socket.socket, in_flight: Queue[tuple[float, bytes]]) -> None:
    with suppress(OSError):
        while chunk := source.recv(CHUNK_BYTES):
            in_flight.put((time.monotonic() + ROUND_TRIP_SECONDS / 2, chunk))
    in_flight.put((0, b""))


def _deliver(in_flight: Queue[tuple[float, bytes]], target: socket.socket) -> None:
    with suppress(OSError):
        for due, chunk in iter(in_flight.get, (0, b"")):
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            target.sendall(chunk)
        target.shutdown(socket.SHUT_WR)
