"""Parts of HDFS fail in the middle of an import. These tests have an HDFS of their own, since they break it."""

import re
import secrets
import shutil

import pytest

from servers import hdfs
from servers.site import Site

# About 23 MB, of which the relay lets enough through for a file to be under way.
MANY_ROWS, BYTES_BEFORE_THE_FAULT = 80_000, 16 << 20
BY_PARTITION = ["--stored-as", "text", "--partition-by", "part=id % 3", "--jobs", "1"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site.create(tmp_path_factory.mktemp("hdfs"), {})


@pytest.fixture(scope="module")
def cluster(site):
    with hdfs.start(site, "fragile", hdfs={"dfs.blocksize": 4 << 20}) as cluster:
        yield cluster


@pytest.fixture
def name_node(cluster, relay_to, tmp_path):
    """The way to the active NameNode, which the settings in `tmp_path` take."""
    file = shutil.copytree(cluster.conf, tmp_path / "conf") / "hdfs-site.xml"
    port = re.findall(r":(\d+)</value>", file.read_text())[cluster.active]
    relay = relay_to(int(port))
    file.write_text(file.read_text().replace(f":{port}<", f":{relay.port}<"))
    return relay


@pytest.fixture
def skep(machine, name_node, tmp_path):
    return machine(f'warehouse = "/user/hive/warehouse/{secrets.token_hex(4)}"', HADOOP_CONF_DIR=tmp_path / "conf")


class Import:
    """The second import of a table, held while its files are being written or while they are being moved."""

    def __init__(self, moment, skep, orders, source, name_node, site):
        self.skep, self.table = skep, orders.copy
        self.arguments = orders.load(*BY_PARTITION, port=source.port)
        self.old = orders.add(30)
        skep.run(*self.arguments).succeeded()
        self.new = orders.add(MANY_ROWS if moment == "writing" else 30)
        self.relay = source if moment == "writing" else name_node
        if moment == "writing":
            source.hold_after(BYTES_BEFORE_THE_FAULT)
        else:
            # Only the move into the second partition names its folder and then a file.
            name_node.hold_reply(b"/orders/part=1/")
        earlier = open_blocks(site)
        self.running = skep.start(*self.arguments)
        self.running.reach(lambda: self.relay.is_holding and (moment == "moving" or open_blocks(site) - earlier))

    def finish(self):
        self.relay.resume()
        return self.running.end()

    def check_whole(self):
        assert self.skep.fingerprint(self.table) == self.new

    def check_settled(self):
        assert self.skep.fingerprint(self.table) in (self.old, self.new)
        self.skep.run(*self.arguments).succeeded()
        self.check_whole()


def open_blocks(site):
    return set(site.folder.glob("data/data/*/current/*/current/rbw/blk_*"))


@pytest.fixture(params=["writing", "moving"])
def held(request, skep, orders, mariadb, relay_to, name_node, site):
    held = Import(request.param, skep, orders, relay_to(mariadb.login["port"]), name_node, site)
    yield held
    held.running.process.kill()


def test_haadmin_follows_a_failover(skep, cluster):
    def states():
        return [skep.run("hdfs", "haadmin", "-getServiceState", node).succeeded() for node in ["nn1", "nn2"]]

    for _ in range(2):
        assert states() == ["active" if node == cluster.active else "standby" for node in range(2)]
        cluster.fail_over()


def test_an_import_outlives_a_failover(held, cluster):
    cluster.fail_over()
    held.finish().succeeded()
    held.check_whole()


def test_an_import_outlives_the_active_name_node(held, cluster, name_node):
    lost = cluster.active
    name_node.cut()
    cluster.obey("stop-namenode", lost)
    try:
        cluster.activate_other()
        held.finish().succeeded()
        held.check_whole()
    finally:
        cluster.obey("start-namenode", lost)


def test_the_next_command_settles_the_loss_of_both_name_nodes(held, cluster, name_node):
    name_node.cut()
    for node in range(2):
        cluster.obey("stop-namenode", node)
    try:
        outcome = held.finish()
    finally:
        for node in range(2):
            cluster.obey("start-namenode", node)
        cluster.obey("activate", cluster.active)
        name_node.resume()
    assert "hdfs://fragile" in outcome.failed_cleanly()
    held.check_settled()


@pytest.mark.parametrize("held", ["writing"], indirect=True)
def test_an_import_outlives_a_data_node(held, cluster):
    cluster.obey("stop-datanode", 0)
    try:
        held.finish().succeeded()
        held.check_whole()
    finally:
        cluster.obey("start-datanode", 0)


@pytest.mark.parametrize("held", ["writing"], indirect=True)
def test_the_next_command_settles_the_loss_of_all_data_nodes(held, cluster):
    for _ in range(3):
        cluster.obey("stop-datanode", 0)
    try:
        outcome = held.finish()
    finally:
        for _ in range(3):
            cluster.obey("start-datanode", 0)
    assert "hdfs://fragile" in outcome.failed_cleanly()
    held.check_settled()


def test_the_next_command_settles_a_kill(held):
    held.running.kill()
    held.relay.resume()
    held.check_settled()
