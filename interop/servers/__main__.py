"""python -m servers NAME... -- COMMAND

Starts the servers in that order, runs the command with their variables, and stops them."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path

from harness.process import Failure, end_with_parent

from servers import hdfs, kdc, metastore, s3, s3_metastore, secure_hdfs
from servers.site import Site, Variables

SERVERS: Mapping[str, Callable[[Site], AbstractContextManager[Variables]]] = {
    "hdfs": hdfs.serve,
    "timed-hdfs": hdfs.serve_timed,
    "s3": s3.serve,
    **{f"metastore-{version}": partial(metastore.serve, version) for version in metastore.RELEASES},
    "s3-metastore": s3_metastore.serve,
    "kdc": kdc.serve,
    "secure-hdfs": secure_hdfs.serve,
    "secure-metastore": metastore.serve_secure,
}


def run(names: list[str], command: list[str]) -> int:
    variables: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="skep-servers-") as folder, ExitStack() as running:
        for name in names:
            print(f"starting {name}", file=sys.stderr)
            variables |= running.enter_context(SERVERS[name](Site.create(Path(folder, name), variables)))
        return subprocess.call(command, env={**os.environ, **variables}, preexec_fn=end_with_parent)


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    names, command = arguments[:split], arguments[split + 1 :]
    if not command or not set(names) <= set(SERVERS):
        print(f"{__doc__} The names are: {', '.join(SERVERS)}", file=sys.stderr)
        return 2
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        return run(names, command)
    except (Failure, OSError) as error:
        print(f"servers: {error}", file=sys.stderr)
        return 1


sys.exit(main(sys.argv[1:]))
