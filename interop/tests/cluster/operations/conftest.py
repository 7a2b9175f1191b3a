import os
import secrets
from contextlib import ExitStack, closing

import pytest
from harness.mariadb import MariaDb

from kit.machine import Machine, Orders
from kit.relay import Relay


@pytest.fixture(scope="session")
def mariadb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mariadb")
    with MariaDb.start(folder / "data", folder, cache_bytes=0) as server:
        yield server


@pytest.fixture
def orders(mariadb):
    return Orders(mariadb)


@pytest.fixture
def machine(tmp_path):
    """Makes another machine. A short lease spares the tests the wait for one that was killed."""

    def machine(storage="", config="", **variables):
        config = f"[storage]\nlease_seconds = 15\n{storage}\n{config}"
        return Machine(tmp_path / secrets.token_hex(4), config, {name: str(it) for name, it in variables.items()})

    return machine


@pytest.fixture
def member(machine):
    """Makes a machine that uses the suite's HDFS and metastore."""

    def member(metastore=None, **variables):
        catalog = f'[catalog]\nuri = "{metastore or os.environ["SKEP_TEST_METASTORE_3"]}"'
        return machine(config=catalog, HADOOP_CONF_DIR=os.environ["SKEP_TEST_HADOOP_CONF"], **variables)

    return member


@pytest.fixture
def relay_to():
    with ExitStack() as relays:
        yield lambda port: relays.enter_context(closing(Relay(port)))
