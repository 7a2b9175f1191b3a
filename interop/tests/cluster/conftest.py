"""One Hive and one Spark in Shanghai, which use the HDFS and the metastore of `python -m servers`."""

import os
import secrets
import shutil
from contextlib import closing

import pytest

from kit.cluster import EngineUser, HiveUser, SparkUser
from kit.skep import Skep
from kit.spark import Spark
from kit.whole_hive import WholeHive
from servers.site import write_hadoop_xml


@pytest.fixture(scope="session")
def zone():
    return "Asia/Shanghai"


@pytest.fixture(scope="session")
def cluster_conf(tmp_path_factory):
    """All that the three programs are told."""
    folder = tmp_path_factory.mktemp("conf")
    shutil.copytree(os.environ["SKEP_TEST_HADOOP_CONF"], folder, dirs_exist_ok=True)
    write_hadoop_xml(folder / "hive-site.xml", {"hive.metastore.uris": os.environ["SKEP_TEST_METASTORE_3"]})
    return folder


@pytest.fixture(scope="session")
def hive(zone, cluster_conf, tmp_path_factory):
    with closing(WholeHive(tmp_path_factory.mktemp("hive"), zone, cluster_conf)) as hive:
        yield HiveUser(hive)


@pytest.fixture(scope="session")
def spark(zone, cluster_conf, tmp_path_factory):
    with Spark.start(tmp_path_factory.mktemp("spark"), zone, cluster_conf) as spark:
        yield SparkUser(spark)


@pytest.fixture(scope="session")
def skep(zone, cluster_conf, tmp_path_factory):
    variables = dict.fromkeys(["HADOOP_CONF_DIR", "HIVE_CONF_DIR"], str(cluster_conf))
    return EngineUser(Skep(tmp_path_factory.mktemp("skep"), zone, variables))


@pytest.fixture(scope="session")
def everyone(skep, hive, spark):
    return {"skep": skep, "hive": hive, "spark": spark}


@pytest.fixture(scope="session")
def database(hive):
    name = f"interop_{secrets.token_hex(4)}"
    hive.run(f"CREATE DATABASE {name}")
    yield name
    hive.run(f"DROP DATABASE {name} CASCADE")


@pytest.fixture
def table(database):
    """A name that is still free."""
    return f"{database}.t_{secrets.token_hex(4)}"


@pytest.fixture
def agreed(everyone):
    """The lines of a table, which must be the same for all three."""

    def agreed(table, *expressions, where="true"):
        seen = {name: user.lines(table, *expressions, where=where) for name, user in everyone.items()}
        assert seen == dict.fromkeys(seen, seen["skep"])
        return seen["skep"]

    return agreed


@pytest.fixture
def agreed_partitions(everyone):
    def agreed(table):
        seen = {name: user.partitions(table) for name, user in everyone.items()}
        assert seen == dict.fromkeys(seen, seen["skep"])
        return seen["skep"]

    return agreed
