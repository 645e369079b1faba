"""Times streamrun beside other tools on seeded inputs, and checks that the answers agree.

The table goes to stdout. The exit status is 1 if a command failed or an answer differs; a missed
floor only shows in the table, since a busy machine can cause one.
"""

import argparse
import math
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from . import commands, report
from .inputs import Variant
from .measure import Result, measure
from .workload import Workload
from .workloads import GROUPS, WORKLOADS
from .workspace import CORES, BenchError, Workspace, build_release, note


def _parse() -> argparse.Namespace:
    folder = Path(tempfile.gettempdir()) / "streamrun-bench"
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help="a workload or a group (default: default)")
    add("--list", action="store_true", help="list the workloads by group")
    add("--scale", type=float, default=1, metavar="X", help="multiply the inputs' sizes by X")
    add("--runs", type=int, metavar="N", help="take the median of N (3; 1 for large and cluster)")
    add("--dir", type=Path, default=folder, help="where inputs and peers are kept (%(default)s)")
    add("--bin", type=Path, metavar="DIR", help="use the programs in DIR instead of building")
    add("--held-out", action="store_true", help="use the second seed and shape; never profile them")
    add("--no-large", action="store_true", help="leave out the workloads of 10 GB")
    add("--summary", action="store_true", help="also print the table for users")
    add("--cluster", type=Path, metavar="DIR", help="use the test cluster that runs from DIR")
    add("--prepare", action="store_true", help="only make inputs, install peers and try servers")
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
    if arguments.cluster and not (arguments.cluster / "bin/hadoop").exists():
        parser.error(f"--cluster: {arguments.cluster} has no bin/hadoop")
    return arguments


def _choose(names: list[str], skips_large: bool) -> dict[str, Workload]:
    named = (GROUPS.get(name) or [WORKLOADS[name]] for name in names or ["default"])
    workloads = (workload for group in named for workload in group)
    return {each.name: each for each in workloads if not (skips_large and each.is_large)}


def _list() -> None:
    for group, workloads in GROUPS.items():
        print(group)
        for workload in workloads:
            print(f"  {workload.name:<21}{workload.about}")


def _show(workload: Workload, workspace: Workspace, variant: Variant) -> None:
    source = workload.input.make(workspace, variant)
    print(f"# {workload.name}: {source}")
    print("export", shlex.join(f"{name}={value}" for name, value in workspace.environment.items()))
    print(f"rm -rf {shlex.quote(str(workspace.scratch))}/*")
    for template in filter(None, (workload.setup, workload.ours.command)):
        words = commands.expand(template, workspace, source)
        line = " ".join(word if word == "|" else shlex.quote(word) for word in words)
        print(f"{line} < {shlex.quote(str(source))}" if workload.ours.feed else line)


def _prepare(workload: Workload, workspace: Workspace, variant: Variant) -> None:
    source = workload.input.make(workspace, variant) if workload.input.keep else Path()
    for contender in (workload.ours, *workload.peers):
        commands.expand(contender.command, workspace, source)
    if workload.server:
        with workload.server(workspace):
            note(f"{workload.name}: the server works")


def _bench(chosen: dict[str, Workload], variant: Variant, arguments: argparse.Namespace) -> int:
    workspace = Workspace(arguments.dir, arguments.bin or build_release(), arguments.cluster)
    baselines = (workload.baseline[0] for workload in chosen.values() if workload.baseline)
    needed = {name: replace(WORKLOADS[name], peers=()) for name in baselines} | chosen
    results: list[Result] = []
    try:
        for workload in needed.values():
            entrants = replace(workload, peers=()) if arguments.no_peers else workload
            results.append(measure(entrants, workspace, variant, arguments.runs))
            for problem in results[-1].problems:
                note(f"error: {workload.name}: {problem}")
    finally:
        # An interrupted run still shows the workloads that it finished.
        print(report.table(results, CORES), end="\n\n")
        if arguments.summary:
            print(report.summary(results), end="\n\n")
        inputs = "Held-out" if variant.is_held_out else "Usual"
        versions = ", ".join(workspace.versions())
        print(f"{inputs} inputs at scale {variant.scale:g}, {CORES} cores; {versions}.")
    return int(any(result.problems for result in results))


def main() -> int:
    arguments = _parse()
    chosen = _choose(arguments.names, arguments.no_large)
    variant = Variant(arguments.scale, arguments.held_out)
    try:
        if arguments.list:
            _list()
        elif arguments.show or arguments.prepare:
            workspace = Workspace(arguments.dir, arguments.bin, arguments.cluster)
            for workload in chosen.values():
                (_show if arguments.show else _prepare)(workload, workspace, variant)
        else:
            return _bench(chosen, variant, arguments)
    except (BenchError, OSError) as error:
        note(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
