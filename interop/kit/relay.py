"""Stands between skep and a server, and holds the traffic at a chosen point, so that a fault always comes there."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from harness.server import HOST


class Relay:
    def __init__(self, target_port: int) -> None:
        self._target = (HOST, target_port)
        self._listener = socket.create_server((HOST, 0))
        self.port: int = self._listener.getsockname()[1]
        self.is_holding = False
        self._open = threading.Event()
        self._open.set()
        self._is_down = False
        self._links: list[socket.socket] = []
        self._holds_request: Callable[[bytes], bool] = lambda _: False
        self._holds_reply: Callable[[bytes, bytes], bool] = lambda *_: False
        threading.Thread(target=self._accept, daemon=True).start()

    def hold_request(self, marker: bytes) -> None:
        """The server does not see the first request that has these bytes."""
        self._holds_request = lambda request: marker in request

    def hold_reply(self, marker: bytes) -> None:
        """The server obeys the first request that has these bytes, but its answer does not arrive."""
        self._holds_reply = lambda request, _: marker in request

    def hold_after(self, reply_bytes: int) -> None:
        def is_past(_: bytes, reply: bytes) -> bool:
            nonlocal reply_bytes
            reply_bytes -= len(reply)
            return reply_bytes < 0

        self._holds_reply = is_past

    def resume(self) -> None:
        self._holds_request, self._holds_reply = lambda _: False, lambda *_: False
        self._is_down = self.is_holding = False
        self._open.set()

    def cut(self) -> None:
        """Drops what is held, and every connection until `resume`."""
        self._is_down = True
        for link in self._links:
            _hang_up(link)

    def close(self) -> None:
        self.cut()
        self._open.set()
        _hang_up(self._listener)
        for link in [self._listener, *self._links]:
            link.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    self._link(client)
                except OSError:
                    client.close()

    def _link(self, client: socket.socket) -> None:
        if self._is_down:
            raise ConnectionRefusedError
        server = socket.create_connection(self._target)
        self._links += [client, server]
        request = b""

        def holds_request(data: bytes) -> bool:
            nonlocal request
            request = data
            return self._holds_request(data)

        for way in [(client, server, holds_request), (server, client, lambda data: self._holds_reply(request, data))]:
            threading.Thread(target=self._copy, args=way, daemon=True).start()

    def _copy(self, source: socket.socket, target: socket.socket, holds: Callable[[bytes], bool]) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if holds(data):
                    self._open.clear()
                    self.is_holding = True
                    self._open.wait()
                target.sendall(data)
        _hang_up(target)


def _hang_up(link: socket.socket) -> None:
    with suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
