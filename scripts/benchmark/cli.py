"""Times streamrun beside other tools on seeded inputs, and checks that the answers agree.

The table goes to stdout. The exit status is 1 if a command failed or an answer differs; a missed
floor only shows in the table, since a busy machine can cause one.
"""

import argparse
import math
import os
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from . import commands, report
from .measure import measure
from .workload import Workload
from .workloads import GROUPS
from .workspace import BenchError, Workspace, build_release, note

WORKLOADS = {workload.name: workload for group in GROUPS.values() for workload in group}


def _parse() -> argparse.Namespace:
    folder = Path(tempfile.gettempdir()) / "streamrun-bench"
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help="a workload or a group (default: default)")
    add("--list", action="store_true", help="list the workloads by group")
    add("--scale", type=float, default=1, metavar="X", help="multiply the inputs' sizes by X")
    add("--runs", type=int, metavar="N", help="take the best of N (3; 1 for large and cluster)")
    add("--dir", type=Path, default=folder, help="where inputs and peers are kept (%(default)s)")
    add("--bin", type=Path, metavar="DIR", help="use the programs in DIR instead of building")
    add("--no-peers", action="store_true", help="time only our side")
    add("--show", action="store_true", help="make the input and print our command, timing nothing")
    arguments = parser.parse_intermixed_args()
    for name in arguments.names:
        if name not in WORKLOADS and name not in GROUPS:
            parser.error(f"no workload or group is named {name}; see --list")
    if not 0 < arguments.scale < math.inf or (arguments.runs is not None and arguments.runs < 1):
        parser.error("--scale and --runs must be above 0")
    if arguments.bin and not arguments.bin.is_dir():
        parser.error(f"--bin: {arguments.bin} is not a folder")
    return arguments


def _choose(names: list[str]) -> dict[str, Workload]:
    named = (GROUPS.get(name) or [WORKLOADS[name]] for name in names or ["default"])
    return {workload.name: workload for group in named for workload in group}


def _list() -> None:
    for group, workloads in GROUPS.items():
        print(group)
        for workload in workloads:
            print(f"  {workload.name:<21}{workload.about}")


def _show(workload: Workload, workspace: Workspace, scale: float) -> None:
    source = workload.input.make(workspace, scale)
    print(f"# {workload.name}: {source}")
    print("export", shlex.join(f"{name}={value}" for name, value in workspace.settings.items()))
    print(f"rm -rf {shlex.quote(str(workspace.scratch))}/*")
    for template in filter(None, (workload.setup, workload.ours.command)):
        words = commands.expand(template, workspace, source)
        line = " ".join(word if word == "|" else shlex.quote(word) for word in words)
        print(f"{line} < {shlex.quote(str(source))}" if workload.ours.feed else line)


def _bench(chosen: dict[str, Workload], arguments: argparse.Namespace) -> int:
    workspace = Workspace(arguments.dir, arguments.bin or build_release())
    baselines = (workload.baseline[0] for workload in chosen.values() if workload.baseline)
    needed = {name: replace(WORKLOADS[name], peers=()) for name in baselines} | chosen
    results = []
    for workload in needed.values():
        entrants = replace(workload, peers=()) if arguments.no_peers else workload
        results.append(measure(entrants, workspace, arguments.scale, arguments.runs))
        for problem in results[-1].problems:
            note(f"error: {workload.name}: {problem}")
    cores = len(os.sched_getaffinity(0))
    print(report.table(results, cores), end="\n\n")
    print(f"Scale {arguments.scale:g}, {cores} cores; {', '.join(workspace.versions())}.")
    return int(any(result.problems for result in results))


def main() -> int:
    arguments = _parse()
    chosen = _choose(arguments.names)
    try:
        if arguments.list:
            _list()
        elif arguments.show:
            workspace = Workspace(arguments.dir, arguments.bin)
            for workload in chosen.values():
                _show(workload, workspace, arguments.scale)
        else:
            return _bench(chosen, arguments)
    except (BenchError, OSError) as error:
        note(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
