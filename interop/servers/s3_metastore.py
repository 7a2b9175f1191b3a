"""Hive 3.1's metastore, with its warehouse in the bucket."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from harness.server import HOST, free_port

from servers import hdfs, metastore
from servers.downloads import maven_libraries
from servers.site import Site, Variables, write_hadoop_xml


@contextmanager
def serve(site: Site) -> Iterator[Variables]:
    """Gives a folder with all that a client needs to know, as Hadoop and Hive spell it."""
    port, conf = free_port(), site.folder / "conf"
    bucket = {
        "fs.s3a.endpoint": site.need("SKEP_TEST_S3_ENDPOINT", "s3"),
        "fs.s3a.path.style.access": True,
        # The default would fall back on a cloud's metadata service.
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": site.variables["SKEP_TEST_S3_KEY_ID"],
        "fs.s3a.secret.key": site.variables["SKEP_TEST_S3_SECRET"],
    }
    warehouse = {
        "hive.metastore.warehouse.dir": f"s3a://{site.variables['SKEP_TEST_S3_BUCKET']}/{secrets.token_hex(4)}"
    }
    write_hadoop_xml(site.folder / "core-site.xml", {**bucket, "hadoop.tmp.dir": site.folder})
    write_hadoop_xml(conf / "core-site.xml", bucket)
    write_hadoop_xml(conf / "hive-site.xml", {"hive.metastore.uris": f"thrift://{HOST}:{port}"})
    libraries = maven_libraries("hadoop-s3a", hdfs.SOURCES / "s3a.xml")
    with metastore.start(site, 3, port, hadoop_conf=f"{libraries}/*", settings=warehouse):
        yield {"SKEP_TEST_S3_HIVE_CONF": str(conf)}
