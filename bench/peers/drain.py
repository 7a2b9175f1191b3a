"""The limit of an import: the server sends every row, in the binary protocol, and the bytes are dropped unread.

Each connection sends its query, a request for the server's count of rows sent, and a goodbye, all at once. The count
therefore arrives behind the last row, and proves that the rows before it arrived too. Prints the total.
"""

import hashlib
import re
import socket
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from peers.job import Login, receive

QUIT, QUERY, PREPARE, EXECUTE = b"\x01", b"\x03", b"\x16", b"\x17"
ERROR = b"\xff"
LONG_PASSWORD, CONNECT_WITH_DB, PROTOCOL_41, SECURE_CONNECTION = 0x1, 0x8, 0x200, 0x8000
UTF8MB4 = 45
TAIL_BYTES = 64


def packet(payload: bytes, sequence: int = 0) -> bytes:
    return len(payload).to_bytes(3, "little") + bytes([sequence]) + payload


def read_packet(link: socket.socket) -> bytes:
    header = link.recv(4, socket.MSG_WAITALL)
    payload = link.recv(int.from_bytes(header[:3], "little"), socket.MSG_WAITALL)
    if not payload or payload.startswith(ERROR):
        raise ConnectionError(payload[3:].decode(errors="replace") or "the server hung up")
    return payload


def log_in(link: socket.socket, login: Login) -> None:
    """Answers the greeting by `mysql_native_password`."""
    _, greeting = read_packet(link).split(b"\0", 1)
    salt = greeting[4:12] + greeting[31:43]
    secret = hashlib.sha1(login["password"].encode()).digest()
    mask = hashlib.sha1(salt + hashlib.sha1(secret).digest()).digest()
    proof = bytes(a ^ b for a, b in zip(secret, mask, strict=True))
    header = struct.pack("<IIB23x", LONG_PASSWORD | CONNECT_WITH_DB | PROTOCOL_41 | SECURE_CONNECTION, 1 << 24, UTF8MB4)
    user, database = login["user"].encode() + b"\0", login["database"].encode() + b"\0"
    link.sendall(packet(header + user + bytes([len(proof)]) + proof + database, sequence=1))
    read_packet(link)


def read_tail(link: socket.socket) -> bytes:
    """Drops all that the server sends, but for the last bytes."""
    buffer, tail = bytearray(1 << 20), b""
    # Waiting for a full buffer spares the server the cost of waking this thread for each write.
    while size := link.recv_into(buffer, 0, socket.MSG_WAITALL):
        tail = tail[-TAIL_BYTES:] + buffer[max(0, size - TAIL_BYTES) : size]
    return tail


def drain(login: Login, sql: str) -> int:
    with socket.create_connection((login["host"], login["port"])) as link:
        log_in(link, login)
        link.sendall(packet(PREPARE + sql.encode()))
        statement = read_packet(link)[1:5]
        link.sendall(
            packet(EXECUTE + statement + struct.pack("<BI", 0, 1))
            + packet(QUERY + b"SHOW SESSION STATUS LIKE 'Rows_sent'")
            + packet(QUIT)
        )
        tail = read_tail(link)
    count = re.search(rb"\x09Rows_sent.(\d+)\x05\0\0.\xfe.{4}\Z", tail, re.DOTALL)
    if count is None:
        raise ConnectionError("the result was cut short")
    return int(count[1])


def drain_all(drain: Callable[[Login, str], int]) -> None:
    job = receive()
    queries = [f"SELECT * FROM {job['table']} WHERE {keys}" for keys in job["key_ranges"]]
    with ThreadPoolExecutor(len(queries)) as pool:
        print(sum(pool.map(lambda sql: drain(job["login"], sql), queries)))


if __name__ == "__main__":
    drain_all(drain)
