"""Fetches programs once, into the folders that scripts/interop uses."""

import fcntl
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from harness.process import Failure, output_of

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("SKEP_INTEROP_CACHE") or _USER_CACHE / "skep")
LIGHT_JVM = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true"]


def conda_package(name: str, package: str) -> Path:
    """The folder that holds a package of conda-forge."""

    def install(folder: Path) -> None:
        installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if installer is None:
            raise Failure(f"installing {package} needs micromamba, mamba or conda, and none was found")
        channel = ["--override-channels", "--channel", "conda-forge"]
        output_of(installer, "create", "--yes", "--quiet", "--prefix", folder, *channel, package)

    return _cached(name, "", install)


def maven_libraries(name: str, pom: Path) -> Path:
    """The folder that holds the jars on which `pom` depends. They are fetched again when it changes."""

    def install(folder: Path) -> None:
        _maven("--file", pom, "dependency:copy-dependencies", f"-DoutputDirectory={folder}")

    return _cached(name, pom.read_text(), install)


def maven_jars(name: str, *artifacts: str) -> Path:
    """The folder that holds these jars, without those on which they depend."""

    def install(folder: Path) -> None:
        for artifact in artifacts:
            _maven("dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={folder}")

    return _cached(name, " ".join(artifacts), install)


def java_8() -> Path:
    return conda_package("java-8", "openjdk=8") / "bin/java"


def _maven(*arguments: str | Path) -> None:
    # Maven reports errors on its standard output.
    output_of("sh", "-c", '"$@" >&2', "sh", "mvn", "--quiet", "--batch-mode", *arguments)


def _cached(name: str, recipe: str, install: Callable[[Path], None]) -> Path:
    """An install that was cut short has no marker, and starts again."""
    folder = CACHE / name
    marker = folder / ".installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists() or marker.read_text() != recipe:
            print(f"installing {name} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            marker.write_text(recipe)
    return folder
