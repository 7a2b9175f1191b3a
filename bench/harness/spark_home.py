"""Spark's own programs, from the pyspark package."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path

from harness.server import HOST

# Spark would log each query and task.
LOG = """\
appender.out.type = Console
appender.out.name = out
rootLogger.level = error
rootLogger.appenderRef.out.ref = out
logger.ready.name = {}
logger.ready.level = info
"""


def program(name: str) -> str:
    return f"{resources.files('pyspark')}/bin/{name}"


def configure(folder: Path, logged: str, settings: Mapping[str, object]) -> dict[str, str]:
    """Makes a configuration in which only the class or package `logged` speaks, and gives the environment for it."""
    folder.mkdir()
    (folder / "log4j2.properties").write_text(LOG.format(logged))
    (folder / "spark-defaults.conf").write_text("".join(f"spark.{key} {value}\n" for key, value in settings.items()))
    home = str(resources.files("pyspark"))
    return {"SPARK_HOME": home, "SPARK_CONF_DIR": str(folder), "SPARK_LOCAL_IP": HOST, "TZ": "UTC"}
