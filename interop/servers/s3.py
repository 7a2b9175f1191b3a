"""SeaweedFS, as an S3 server that refuses requests that are not signed with its one key."""

import json
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from harness.server import HOST, free_port

from servers.downloads import conda_package
from servers.site import Site, Variables, is_listening

BUCKET = "skep"


@contextmanager
def serve(site: Site) -> Iterator[Variables]:
    weed = conda_package("seaweedfs", "seaweedfs=4.18") / "bin/weed"
    key_id, secret = secrets.token_hex(10).upper(), secrets.token_hex(20)
    identity = {"name": "tests", "credentials": [{"accessKey": key_id, "secretKey": secret}], "actions": ["Admin"]}
    (site.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ["master", "volume", "filer", "s3"]
    ports = {f"{part}.{kind}": free_port() for part in parts for kind in ["port", "port.grpc"]}
    options = {
        **ports,
        "ip": HOST,
        "ip.bind": HOST,
        "dir": site.folder,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 1024,
        "volume.max": 100,
        "volume.preStopSeconds": 0,
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [str(weed), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with site.running(command, lambda: is_listening(ports["s3.port"])):
        master = f"-master={HOST}:{ports['master.port']}.{ports['master.port.grpc']}"
        create = f"s3.bucket.create -name {BUCKET}\n"
        done = subprocess.run([weed, "shell", master], input=create, capture_output=True, text=True, timeout=120)
        if "created bucket" not in done.stdout:
            raise site.failure(f"did not create a bucket: {done.stdout}{done.stderr}")
        yield {
            "SKEP_TEST_S3_ENDPOINT": f"http://{HOST}:{ports['s3.port']}",
            "SKEP_TEST_S3_KEY_ID": key_id,
            "SKEP_TEST_S3_SECRET": secret,
            "SKEP_TEST_S3_BUCKET": BUCKET,
        }
