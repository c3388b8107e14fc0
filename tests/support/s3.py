"""A real S3 server on loopback: rclone, serving a folder."""

import os
import socket
import subprocess

from tests.support.needs import conda_tool
from tests.support.phone import free_port, wait_until

KEY, SECRET = "test-key", "test-secret"


class S3Server:
    url = "s3://bucket/profkit"

    def __init__(self, folder):
        self.port = free_port()
        self.folder = folder / "buckets" / "bucket" / "profkit"  # Where `url` is kept.
        self._home = folder
        # All of it is explicit, so that no default leads to another host or to real credentials.
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "FSSPEC_CONFIG_DIR": str(folder / "no-settings"),
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        self.folder.mkdir(parents=True)
        command = [conda_tool("rclone"), "serve", "s3", self._home / "buckets", "--quiet"]
        command += [f"--addr=127.0.0.1:{self.port}", f"--auth-key={KEY},{SECRET}"]
        command += ["--config=", "--dir-cache-time=0"]  # Tests change files behind its back.
        self._process = subprocess.Popen(command, env={"HOME": str(self._home)})
        wait_until(self._listens, "the S3 server")
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
