"""A real S3 server on loopback, installed and started through `scripts/s3-server`."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from .workspace import PROJECT, Store, Workspace, call

# The default is not the tests' port, so that their server may stay up.
PORT = os.environ.get("S3_LAB_PORT", "8963")
BUCKET = "jobs"
_SIGNED = (
    "exec curl --silent --show-error --fail --aws-sigv4 aws:amz:$AWS_REGION:s3"
    " --user $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY"
    ' --header x-amz-content-sha256:UNSIGNED-PAYLOAD "$@"'
)
CURL = f"sh -c {shlex.quote(_SIGNED)} curl"
BUCKET_URL = f"http://127.0.0.1:{PORT}/{BUCKET}"


def _script(workspace: Workspace, action: str) -> str:
    settings = {"S3_LAB": str(workspace.root / "s3"), "S3_LAB_PORT": PORT}
    return call(PROJECT / "scripts/s3-server", action, env=os.environ | settings)


@contextmanager
def server(workspace: Workspace) -> Iterator[Store]:
    """Gives an empty bucket, with the endpoint and the credentials that the script prints."""
    try:
        words = (word.partition("=") for word in shlex.split(_script(workspace, "start")))
        yield Store(f"s3://{BUCKET}", {name: value for name, equals, value in words if equals})
    finally:
        _script(workspace, "stop")
