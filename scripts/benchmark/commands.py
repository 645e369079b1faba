"""Runs a command template under the stopwatch.

A template is split as a shell would split it, and a lone `|` joins two stages. `@name@` is then
replaced within each word, so paths need no quoting. A peer is installed when a template names it.
"""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import hadoop
from .workspace import CORES, SOURCES, BenchError, Workspace, remove


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    seconds: float
    processor: tuple[float, float]
    """Seconds in programs, and in the kernel."""
    peak_mib: float
    files: list[Path]
    """The part files, or the one file that took the output."""
    log: Path


def expand(template: str, workspace: Workspace, source: Path) -> list[str]:
    values: dict[str, Callable[[], object]] = {
        "input": lambda: source,
        "output": lambda: workspace.output,
        "scratch": lambda: workspace.scratch,
        "programs": lambda: workspace.programs or ".",
        "sources": lambda: SOURCES,
        "venv": lambda: workspace.venv,
        "cores": lambda: CORES,
        "store": lambda: workspace.store.uri,
        "turn": lambda: workspace.turn,
        "hadoop": lambda: hadoop.home(workspace),
        "streaming_jar": lambda: hadoop.jar(workspace, "streaming"),
        "examples_jar": lambda: hadoop.jar(workspace, "mapreduce-examples"),
        "task_jvm": lambda: hadoop.task_jvm(workspace),
    }
    return [
        re.sub(r"@(\w+)@", lambda name: str(values[name[1]]()), word)
        for word in shlex.split(template)
    ]


def run(
    template: str, workspace: Workspace, source: Path, *, feed: bool = False, sync: bool = False
) -> Run:
    """Runs a template on the input `source`, which with `feed` is its stdin as well.

    With `sync`, the time includes getting the output onto the disk.
    """
    words = expand(template, workspace, source)
    output = workspace.output
    stdout, log, report = (workspace.scratch / name for name in ("stdout", "stderr", "report"))
    to_sync = output if sync else ""
    command: list[str | Path] = [workspace.tool("stopwatch"), report, to_sync, *words]
    remove(output)
    with (
        open(source if feed else os.devnull, "rb") as stdin,
        stdout.open("wb") as out,
        log.open("wb") as err,
    ):
        # Otherwise this run would pay for writing back the previous one's pages.
        os.sync()
        status = subprocess.call(
            command, stdin=stdin, stdout=out, stderr=err, env=workspace.environment, cwd=log.parent
        )
    if status != 0:
        raise BenchError(f"{shlex.join(words)} failed:\n{_tail(log)}")
    seconds, user, kernel, peak_kib = map(float, report.read_text().split())
    written = output if output.exists() else stdout
    files = sorted(written.glob("part-*")) if written.is_dir() else [written]
    return Run(workspace, seconds, (user, kernel), peak_kib / 1024, files, log)


def _tail(log: Path) -> str:
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - 3000))
        return stream.read().decode(errors="replace").rstrip()
