"""A cluster of skep's and one of Spark's, on loopback, each with a worker for every core."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import spark_home
from harness.server import HOST, free_port, serving

WORKER_MEMORY_MB = 6144


def on_core(index: int) -> list[str]:
    """The start of a command that behaves like a machine with one core."""
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[index])]


@contextmanager
def skep_cluster(program: Path, folder: Path, workers: int) -> Iterator[str]:
    """Gives the scheduler's address."""
    folder.mkdir()
    (folder / "config.toml").write_text(f"[engine]\nmemory_mb = {WORKER_MEMORY_MB}\n")
    address, home = f"{HOST}:{free_port()}", {"SKEP_HOME": str(folder)}
    with ExitStack() as stack:
        scheduler = [str(program), "cluster", "scheduler", "--listen", address]
        stack.enter_context(serving(scheduler, folder / "scheduler.log", address, environment=home))
        for index in range(workers):
            executor = [*on_core(index), str(program), "cluster", "executor", "--scheduler", address, "--slots", "1"]
            stack.enter_context(serving(executor, folder / f"executor-{index}.log", HOST, environment=home))
        yield address


@contextmanager
def spark_cluster(folder: Path, workers: int) -> Iterator[str]:
    """Gives the master's URL. Its workers may use any core, since a JVM compiles and collects beside its tasks."""
    port = free_port()
    url, environment = f"spark://{HOST}:{port}", spark_home.configure(folder, "org.apache.spark.deploy", {})

    def daemon(name: str, *arguments: str) -> list[str]:
        main = f"org.apache.spark.deploy.{name.lower()}.{name}"
        return [spark_home.program("spark-class"), main, "--host", HOST, "--webui-port", "0", *arguments]

    with ExitStack() as stack:
        master = daemon("Master", "--port", str(port))
        stack.enter_context(serving(master, folder / "master.log", "elected leader", environment=environment))
        for index in range(workers):
            work = folder / f"worker-{index}"
            worker = daemon("Worker", "--cores", "1", "--memory", f"{WORKER_MEMORY_MB}m", "--work-dir", str(work), url)
            log = work.with_suffix(".log")
            stack.enter_context(serving(worker, log, "Successfully registered", environment=environment))
        yield url
