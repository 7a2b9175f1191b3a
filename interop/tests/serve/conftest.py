from contextlib import ExitStack
from pathlib import Path

import pytest

from kit.browser import chromium
from kit.server import serving
from kit.skep import Skep


def sample_warehouse(tmp_path_factory):
    skep = Skep(tmp_path_factory.mktemp("serve") / "home", "Asia/Shanghai")
    skep.run([Path(__file__).with_name("warehouse.sql").read_text()], {}, None)
    return skep


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Serves warehouse.sql with no flags. Tests share it, so none may change its warehouse."""
    with serving(sample_warehouse(tmp_path_factory)) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def start_server(tmp_path_factory):
    """Takes flags, and serves a warehouse.sql of the test's own."""
    with ExitStack() as servers:
        yield lambda *flags: servers.enter_context(serving(sample_warehouse(tmp_path_factory), *flags))
