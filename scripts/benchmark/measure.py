"""Times one workload beside its peers, and checks their answers."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from . import commands, inputs
from .answers import Answer, differences
from .contenders import Contender
from .inputs import Variant
from .workload import Workload
from .workspace import BenchError, Store, Workspace, note, remove


@dataclass
class Timing:
    contender: Contender
    runs: list[commands.Run] = field(default_factory=list)
    answer: Answer | None = None

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.runs)

    @property
    def peak_mib(self) -> float:
        return max(run.peak_mib for run in self.runs)


@dataclass
class Result:
    workload: Workload
    timings: list[Timing] = field(default_factory=list)
    """Ours first. Empty if a command failed."""
    problems: list[str] = field(default_factory=list)


def measure(workload: Workload, workspace: Workspace, variant: Variant, runs: int | None) -> Result:
    try:
        with ExitStack() as cleanup:
            workspace.clear_scratch()
            cleanup.callback(workspace.clear_scratch)
            source = workload.input.make(workspace, variant)
            if not workload.input.keep:
                cleanup.callback(remove, source)
            if workload.server:
                workspace.store = cleanup.enter_context(workload.server(workspace))
                cleanup.callback(setattr, workspace, "store", Store())
            if workload.setup:
                commands.run(workload.setup, workspace, source)
            timings = _race(workload, workspace, source, runs or workload.runs)
            return Result(workload, timings, _check(workload, workspace, source, timings))
    except BenchError as error:
        return Result(workload, problems=[str(error)])


def _race(workload: Workload, workspace: Workspace, source: Path, runs: int) -> list[Timing]:
    timings = [Timing(contender) for contender in (workload.ours, *workload.peers)]
    # Taking turns spreads the machine's slow spells over all the contenders, and each turn starts
    # with another one, so that none always runs in the wake of the same peer.
    for turn in range(runs * workload.repeats):
        first = turn % len(timings)
        for timing in timings[first:] + timings[:first]:
            if turn == 0 or not timing.contender.once:
                if workload.before_each:
                    commands.run(workload.before_each, workspace, source)
                _time(timing, workspace, source)
    for timing in timings:
        note(f"{workload.name}: {timing.contender.name} {timing.seconds:.3g} s")
    return timings


def _time(timing: Timing, workspace: Workspace, source: Path) -> None:
    contender = timing.contender
    inputs.warm(source)
    workspace.turn += 1
    run = commands.run(
        contender.command, workspace, source, feed=contender.feed, sync=not contender.syncs
    )
    if contender.own_clock:
        run = replace(run, seconds=float(run.log.read_text().split()[-1]))
    timing.runs.append(run)
    if timing.answer is None:
        try:
            timing.answer = contender.read(run)
        except (ValueError, KeyError) as error:
            raise BenchError(f"{contender.name} wrote an unreadable answer: {error}") from error


def _check(
    workload: Workload, workspace: Workspace, source: Path, timings: list[Timing]
) -> list[str]:
    ours, *peers = timings
    references = {peer.contender.name: peer.answer for peer in peers}
    if workload.expected:
        references["the input"] = workload.expected(workspace, source)
    return [
        f"our answer differs from that of {name}: {'; '.join(found[:5])}"
        for name, answer in references.items()
        if (found := differences(ours.answer or Answer(), answer or Answer()))
    ]
