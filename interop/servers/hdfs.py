"""HDFS with two NameNodes, in one JVM."""

import getpass
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness.server import HOST, free_port

from servers.downloads import LIGHT_JVM, maven_libraries
from servers.site import Site, Variables, write_hadoop_xml

SOURCES = Path(__file__).parent / "hadoop"
PROXY_PROVIDER = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
SERVER_SETTINGS = {
    "dfs.heartbeat.interval": "1s",
    "dfs.ha.tail-edits.period": "5s",
    "dfs.namenode.fs-limits.min-block-size": 1024,
    "dfs.namenode.redundancy.considerLoad": False,
    "dfs.namenode.acls.enabled": True,
    "dfs.datanode.handler.count": 3,
}


class Hdfs:
    """A running cluster. NameNodes are numbered from 0, which is the active one at first."""

    def __init__(self, site: Site, process: "subprocess.Popen[str]", name: str) -> None:
        self.address = f"hdfs://{name}"
        self.conf = site.folder / "conf"
        self.program = site.folder / "hdfs"
        """Hadoop's own `hdfs dfs` and `hdfs haadmin`."""
        self.variables = {
            "SKEP_TEST_HDFS": self.address,
            "SKEP_TEST_HADOOP_CONF": str(self.conf),
            "SKEP_TEST_HDFS_PROGRAM": str(self.program),
        }
        self.active = 0
        self._site, self._process, self._commands = site, process, 0

    def fail_over(self) -> None:
        self.obey("stand-by", self.active)
        self.activate_other()

    def activate_other(self) -> None:
        self.active = 1 - self.active
        self.obey("activate", self.active)

    def obey(self, command: str, node: int) -> None:
        """See Cluster.java. A DataNode's number is its place among those that run, or those that were stopped."""
        print(command, node, file=self._process.stdin, flush=True)
        self._commands += 1
        done = f"finished command {self._commands}."
        self._site.wait(self._process, lambda: self._site.has_logged(done), f"failed to {command} {node}")


@contextmanager
def start(
    site: Site,
    name: str = "mini",
    *,
    host: str = HOST,
    data_nodes: int = 3,
    java_options: Sequence[str] = (*LIGHT_JVM, "-Xmx768m"),
    core: Mapping[str, object] | None = None,
    hdfs: Mapping[str, object] | None = None,
    servers: Mapping[str, object] | None = None,
) -> Iterator[Hdfs]:
    """Clients see the settings in `core` and `hdfs`, but not those in `servers`."""
    conf, private = site.folder / "conf", site.folder / "servers-conf"
    service = {
        "dfs.nameservices": name,
        f"dfs.ha.namenodes.{name}": "nn1,nn2",
        **{f"dfs.namenode.rpc-address.{name}.{node}": f"{host}:{free_port()}" for node in ["nn1", "nn2"]},
        f"dfs.client.failover.proxy.provider.{name}": PROXY_PROVIDER,
        "dfs.replication": data_nodes,
    }
    write_hadoop_xml(conf / "core-site.xml", {"fs.defaultFS": f"hdfs://{name}", **(core or {})})
    write_hadoop_xml(conf / "hdfs-site.xml", {**service, **(hdfs or {})})
    write_hadoop_xml(private / "servers-site.xml", {**SERVER_SETTINGS, **(servers or {})})
    libraries = maven_libraries("hadoop", SOURCES / "pom.xml")
    java = ["java", *java_options, f"-Dlog4j.configuration={(SOURCES / 'log4j.properties').as_uri()}", "-cp"]
    _write_program(site.folder / "hdfs", [*java, f"{conf}:{libraries}/*"])
    command = [*java, f"{conf}:{private}:{libraries}/*", f"{SOURCES}/Cluster.java", "data", str(data_nodes)]
    with site.running(command, lambda: site.has_logged("finished command 0.")) as process:
        yield Hdfs(site, process, name)


@contextmanager
def serve(site: Site) -> Iterator[Variables]:
    with start(site, servers=proxy_user(getpass.getuser())) as cluster:
        yield cluster.variables


@contextmanager
def serve_timed(site: Site) -> Iterator[Variables]:
    """For the benchmark: at full speed, and with one copy of each block, since all would go to one disk."""
    with start(site, data_nodes=1, java_options=["-Xmx1g", "-Djava.net.preferIPv4Stack=true"]) as cluster:
        yield cluster.variables


def proxy_user(user: str) -> Mapping[str, object]:
    """Lets a user act for others, as a metastore does for its callers."""
    return {f"hadoop.proxyuser.{user}.{kind}": "*" for kind in ["hosts", "groups"]}


def _write_program(file: Path, java: Sequence[str]) -> None:
    file.write_text(
        "#!/bin/sh\n"
        "case $1 in\n"
        "dfs) tool=fs.FsShell ;;\n"
        "haadmin) tool=hdfs.tools.DFSHAAdmin ;;\n"
        '*) echo "only dfs and haadmin are here" >&2 && exit 2 ;;\n'
        "esac\n"
        f'shift && LC_ALL=C.UTF-8 exec {shlex.join(java)} "org.apache.hadoop.$tool" "$@"\n'
    )
    file.chmod(0o755)
