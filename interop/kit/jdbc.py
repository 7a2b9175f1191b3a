"""Hive's own JDBC drivers and beeline. Py4J lets a test call a driver's methods as a Java program would."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from typing import Any

from py4j.java_gateway import JavaGateway

from kit.patience import SECONDS
from servers.downloads import LIGHT_JVM, java_8, maven_jars
from servers.metastore import RELEASES

DRIVERS = ["2.3.9", "3.1.3", "4.0.1"]
BEELINES = ["2.3.9", "3.1.3"]
_BEELINE_3 = [
    *(f"org.apache.hive:hive-{part}:3.1.3" for part in ("beeline", "jdbc", "service")),
    "jline:jline:2.12",
    "net.sf.supercsv:super-csv:2.2.0",
]
_OPTIONS = [*LIGHT_JVM, "-Dfile.encoding=UTF-8", "-Duser.timezone=Asia/Shanghai"]
# Spark ships Hive 2.3.9.
_SPARK = f"{resources.files('pyspark') / 'jars'}/*"


@contextmanager
def driver(version: str) -> Iterator[Any]:
    """A JVM that has that driver."""
    standalone = f"org.apache.hive:hive-jdbc:{version}:jar:standalone"
    libraries = _SPARK if version == "2.3.9" else f"{maven_jars(f'jdbc-{version}', standalone)}/*"
    gateway = JavaGateway.launch_gateway(classpath=libraries, javaopts=_OPTIONS, die_on_exit=True, enable_auth=True)
    gateway.gateway_parameters.read_timeout = SECONDS
    try:
        yield gateway.jvm
    finally:
        gateway.shutdown()


def beeline(version: str, home: os.PathLike[str], *arguments: str) -> "subprocess.CompletedProcess[str]":
    """It keeps its history in `home`."""
    libraries = _SPARK
    if version == "3.1.3":
        libraries = f"{maven_jars('beeline-3', *_BEELINE_3)}/*:{RELEASES[3].libraries()}/*"
    options = [*_OPTIONS, f"-Duser.home={home}", "-Djline.terminal=jline.UnsupportedTerminal"]
    return subprocess.run(
        [java_8(), *options, "-cp", libraries, "org.apache.hive.beeline.BeeLine", *arguments],
        env={**os.environ, "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
        timeout=SECONDS,
    )
