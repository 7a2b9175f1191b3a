"""The limit of an import from PostgreSQL: it sends every row by binary COPY, and the bytes are dropped unread.

Each connection sends its statement and a goodbye at once. The count of rows copied arrives last. Prints the total.
"""

import re
import socket
import struct

from peers.drain import drain_all, read_tail
from peers.job import Login

PROTOCOL_3 = 3 << 16
PASSWORD, QUERY, TERMINATE = b"p", b"Q", b"X"


def message(kind: bytes, body: bytes = b"") -> bytes:
    return kind + struct.pack("!I", len(body) + 4) + body


def drain(login: Login, sql: str) -> int:
    names = f"user\0{login['user']}\0database\0{login['database']}\0\0"
    with socket.create_connection((login["host"], login["port"])) as link:
        link.sendall(
            message(b"", struct.pack("!I", PROTOCOL_3) + names.encode())
            + message(PASSWORD, f"{login['password']}\0".encode())
            + message(QUERY, f"COPY ({sql}) TO STDOUT (FORMAT binary)\0".encode())
            + message(TERMINATE)
        )
        count = re.search(rb"COPY (\d+)\0Z\0\0\0\x05I\Z", read_tail(link))
    if count is None:
        raise ConnectionError("the result was cut short")
    return int(count[1])


if __name__ == "__main__":
    drain_all(drain)
