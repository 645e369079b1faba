"""Real Hadoop, installed and started through `scripts/cluster`."""

import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from .workspace import PROJECT, BenchError, Store, Workspace, call

NAME_NODE = ("127.0.0.1", 8020)


def _script(folder: Path, action: str) -> None:
    call(PROJECT / "scripts/cluster", action, env={**os.environ, "HADOOP_LAB": str(folder)})


@cache
def home(workspace: Workspace) -> Path:
    if workspace.running_cluster:
        return workspace.running_cluster
    folder = workspace.root / "hadoop"
    _script(folder, "install")
    return folder


def jar(workspace: Workspace, name: str) -> Path:
    return next(home(workspace).glob(f"lib/hadoop-{name}-*.jar"))


def task_jvm(workspace: Workspace) -> str:
    """The cluster's options for a task's JVM, less the one that trades speed for a quick start."""
    site = ElementTree.parse(home(workspace) / "etc/mapred-site.xml")
    options = site.findtext("property[name='mapreduce.map.java.opts']/value", "")
    return " ".join(word for word in options.split() if "TieredStopAtLevel" not in word)


@contextmanager
def cluster(workspace: Workspace) -> Iterator[Store]:
    """Gives a new folder on HDFS, and starts the cluster unless the user has one running."""
    folder = home(workspace)
    host, port = NAME_NODE
    uri = f"hdfs://{host}:{port}/tmp/streamrun-bench-{uuid.uuid4().hex}"
    with nullcontext() if workspace.running_cluster else _started(folder):
        call(folder / "bin/hadoop", "fs", "-mkdir", "-p", uri)
        try:
            yield Store(uri, {"HADOOP_CONF_DIR": str(folder / "etc")})
        finally:
            call(folder / "bin/hadoop", "fs", "-rm", "-r", "-skipTrash", uri)


@contextmanager
def _started(folder: Path) -> Iterator[None]:
    _script(folder, "stop")
    # The ports are fixed, so the jobs would otherwise go to whichever cluster holds them.
    try:
        socket.create_server(NAME_NODE).close()
    except OSError as error:
        hint = "give its folder to --cluster, or run scripts/cluster stop"
        raise BenchError(f"another cluster is running\nhint: {hint}") from error
    try:
        _script(folder, "start")
        yield
    finally:
        _script(folder, "stop")
