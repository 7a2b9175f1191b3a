"""HDFS that admits only those with a Kerberos ticket, and encrypts both calls and data."""

from collections.abc import Iterator
from contextlib import contextmanager

from servers import hdfs, kdc
from servers.downloads import LIGHT_JVM
from servers.site import Site, Variables


@contextmanager
def serve(site: Site) -> Iterator[Variables]:
    keytab = kdc.keytab_for(site, "hdfs/localhost", "HTTP/localhost")
    nodes = ["namenode", "datanode"]
    with hdfs.start(
        site,
        "secure",
        host="localhost",
        data_nodes=1,
        java_options=[*LIGHT_JVM, "-Xmx512m", kdc.java_option(site)],
        core={"hadoop.security.authentication": "kerberos", "hadoop.rpc.protection": "privacy"},
        hdfs={
            **{f"dfs.{node}.kerberos.principal": f"hdfs/_HOST@{kdc.REALM}" for node in nodes},
            "dfs.data.transfer.protection": "privacy",
            "dfs.block.access.token.enable": True,
        },
        servers={
            **{f"dfs.{node}.keytab.file": keytab for node in nodes},
            **hdfs.proxy_user("hive"),
            # The launcher names each DataNode 127.0.0.1, which _HOST would stand for.
            "dfs.datanode.kerberos.principal": f"hdfs/localhost@{kdc.REALM}",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{kdc.REALM}",
            "dfs.web.authentication.kerberos.keytab": keytab,
            # Otherwise a DataNode insists on TLS for its web pages, which nothing here reads.
            "ignore.secure.ports.for.testing": True,
        },
    ) as cluster:
        yield {"SKEP_TEST_SECURE_HADOOP_CONF": str(cluster.conf), "SKEP_TEST_SECURE_HDFS_PROGRAM": str(cluster.program)}
