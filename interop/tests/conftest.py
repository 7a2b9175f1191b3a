import os

import pytest

from kit.skep import Skep
from kit.spark import Spark

ZONES = ["Asia/Shanghai", "America/Los_Angeles"]


def pytest_configure():
    """No test may find the cluster, or the login, of the machine that runs it."""
    for name in list(os.environ):
        if name.startswith(("HADOOP_", "HIVE_", "SPARK_CONF_DIR", "SPARK_HOME", "KRB5CCNAME", "KRB5_CLIENT_KTNAME")):
            del os.environ[name]


def pytest_collection_modifyitems(items):
    """A test that has no dates or times runs in the first zone only."""

    def is_needed(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        sample = params.get("sample")
        is_timeless = item.get_closest_marker("timeless") or (sample and not sample.has_dates)
        return params.get("zone", ZONES[0]) == ZONES[0] or not is_timeless

    items[:] = filter(is_needed, items)


@pytest.fixture(scope="session", params=ZONES)
def zone(request):
    return request.param


@pytest.fixture(scope="session")
def spark(zone, tmp_path_factory):
    with Spark.start(tmp_path_factory.mktemp("spark"), zone) as spark:
        yield spark


@pytest.fixture
def skep(zone, tmp_path):
    return Skep(tmp_path / "home", zone)


@pytest.fixture
def folder(tmp_path):
    """Where the table's files are."""
    (tmp_path / "table").mkdir()
    return tmp_path / "table"


@pytest.fixture(params=["skep_writes", "skep_reads"])
def sides(request, skep, spark):
    """Gives the writer and then the reader, each with its declaration of the table."""
    step = 1 if request.param == "skep_writes" else -1
    return lambda ours, theirs: [(skep, ours), (spark, theirs)][::step]


@pytest.fixture
def exchange(sides, folder):
    """Has one side write a sample, and gives what the other reads."""

    def exchange(sample, ours, theirs):
        (writer, written), (reader, read) = sides(ours, theirs)
        writer.write(folder, sample, written)
        return reader.read(folder, sample, read)

    return exchange
