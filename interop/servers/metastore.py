"""The metastores of Hive 2.3, 3.1 and 4.0, on Derby. Each has Hive's own schema and its default settings."""

import subprocess
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.process import output_of
from harness.server import HOST, free_port

from servers import kdc
from servers.downloads import LIGHT_JVM, java_8, maven_libraries
from servers.site import Site, Variables, is_listening, write_hadoop_xml

SOURCES = Path(__file__).parent / "hive"
_UPGRADES = ["1.2.0-to-2.0.0", "2.0.0-to-2.1.0", "2.1.0-to-2.2.0", "2.2.0-to-2.3.0"]


@dataclass(frozen=True)
class Release:
    name: str
    pom: Path
    schema_scripts: Sequence[str]

    def libraries(self) -> Path:
        return maven_libraries(self.name, self.pom)


RELEASES = {
    2: Release("metastore-2", SOURCES / "metastore-2.xml", ["hive-schema-1.2.0", *(f"upgrade-{n}" for n in _UPGRADES)]),
    3: Release("hive-3", SOURCES.parents[1] / "hive3/pom.xml", ["hive-schema-3.1.0"]),
    4: Release("metastore-4", SOURCES / "metastore-4.xml", ["hive-schema-4.0.0"]),
}


@contextmanager
def start(
    site: Site,
    version: int,
    port: int,
    *,
    hadoop_conf: str | None = None,
    settings: Mapping[str, object] | None = None,
    java_options: Sequence[str] = (),
) -> Iterator["subprocess.Popen[str]"]:
    """The warehouse is in the default store of `hadoop_conf`, or else in the site. A site keeps its tables."""
    release, java = RELEASES[version], java_8()
    warehouse = "/user/hive/warehouse" if hadoop_conf else (site.folder / "warehouse").as_uri()
    write_hadoop_xml(site.folder / "hive-site.xml", {"hive.metastore.warehouse.dir": warehouse, **(settings or {})})
    boot = site.folder / "boot"
    boot.mkdir(exist_ok=True)
    output_of(java.with_name("javac"), "-d", boot, SOURCES / "LoopbackSocket.java")
    output_of(java.with_name("javac"), "-cp", boot, "-d", site.folder, SOURCES / "Metastore.java")
    options = [
        *LIGHT_JVM,
        *java_options,
        "-Xmx400m",
        f"-Xbootclasspath/a:{boot}",
        f"-Djava.io.tmpdir={site.folder}",
        "-Dderby.system.durability=test",
        # Hive 2 would need one more library for it.
        "-Dhive.async.log.enabled=false",
    ]
    class_path = ":".join(filter(None, [str(site.folder), hadoop_conf, f"{release.libraries()}/*"]))
    command = [str(java), *options, "-cp", class_path, "Metastore", str(port), *_extract_schema(release, site.folder)]
    # Java names files in the locale's encoding, and partitions have Chinese names.
    with site.running(command, lambda: is_listening(port), {"LC_ALL": "C.UTF-8"}) as process:
        yield process


@contextmanager
def serve(version: int, site: Site) -> Iterator[Variables]:
    port = free_port()
    with start(site, version, port, hadoop_conf=site.variables.get("SKEP_TEST_HADOOP_CONF")):
        yield {f"SKEP_TEST_METASTORE_{version}": f"thrift://{HOST}:{port}"}


@contextmanager
def serve_secure(site: Site) -> Iterator[Variables]:
    """Hive 3.1, for those with a Kerberos ticket. After secure-hdfs, it keeps its warehouse there."""
    port, conf = free_port(), site.folder / "conf"
    hadoop_conf = site.variables.get("SKEP_TEST_SECURE_HADOOP_CONF")
    if not hadoop_conf:
        write_hadoop_xml(site.folder / "core-site.xml", {"hadoop.security.authentication": "kerberos"})
    server = {
        "hive.metastore.sasl.enabled": True,
        "hive.metastore.kerberos.principal": f"hive/localhost@{kdc.REALM}",
        "hive.metastore.kerberos.keytab.file": kdc.keytab_for(site, "hive/localhost"),
        "hadoop.rpc.protection": "privacy,integrity,authentication",
    }
    client = {
        "hive.metastore.uris": f"thrift://localhost:{port}",
        "hive.metastore.sasl.enabled": True,
        "hive.metastore.kerberos.principal": f"hive/_HOST@{kdc.REALM}",
    }
    write_hadoop_xml(conf / "hive-site.xml", client)
    with start(site, 3, port, hadoop_conf=hadoop_conf, settings=server, java_options=[kdc.java_option(site)]):
        yield {"SKEP_TEST_SECURE_HIVE_CONF": str(conf)}


def _extract_schema(release: Release, folder: Path) -> list[str]:
    names = [f"{script}.derby.sql" for script in release.schema_scripts]
    (file,) = maven_libraries("metastore-schemas", SOURCES / "schemas.xml").glob("*.tar.gz")
    with tarfile.open(file) as archive:
        for member in archive:
            if (name := Path(member.name).name) in names and (script := archive.extractfile(member)):
                (folder / name).write_bytes(script.read())
    return names
