"""How sessions end: by their client's going, by idleness, and with the server."""

import signal
import time

import pytest
from pyhive import hive

from kit.patience import SECONDS


def connect(server):
    return hive.connect("127.0.0.1", server.hive_port, username="anyone", password=server.password, auth="CUSTOM")


def connect_once_there_is_room(server):
    deadline = time.monotonic() + SECONDS
    while True:
        try:
            return connect(server)
        except hive.OperationalError as error:
            if "--max-sessions" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def test_an_idle_session_is_closed_and_its_client_is_told_why(start_server):
    server = start_server("--max-sessions", "1", "--idle-timeout", "3s")
    idle = connect(server).cursor()
    connect_once_there_is_room(server).close()
    with pytest.raises(hive.OperationalError, match="idle for 3 s"):
        idle.execute("select 1")


def test_a_dropped_connection_gives_up_its_session(start_server):
    server = start_server("--max-sessions", "1")
    dropped = connect(server)
    with pytest.raises(hive.OperationalError, match="--max-sessions"):
        connect(server)
    dropped._transport.close()
    connect_once_there_is_room(server).close()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_undoes_a_running_write_and_leaves_no_files(start_server, stop):
    server = start_server("--allow-writes")
    cursor = connect(server).cursor()
    cursor.execute("create table m as select posexplode(split(space(9999), ' ')) as (n, text)")
    before = data_files(server)
    cursor.execute("create temporary table scratch as select 1 as n")
    cursor.execute("insert overwrite table m select max(a.n + b.n + c.n), '' from m a, m b, m c", async_=True)
    cursor.poll()
    server.process.send_signal(stop)
    assert server.process.wait(SECONDS) == 0
    assert data_files(server) == before
    assert server.skep.run([], {}, "select count(*) as n from m") == [{"n": "10000"}]


def data_files(server):
    return {path for path in (server.skep.home / "fs").rglob("*") if path.is_file()}
