"""Times one workload beside its peers, and checks their answers."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from . import commands, hadoop, inputs
from .answers import Answer, differences
from .contenders import Contender
from .workload import Workload
from .workspace import BenchError, Workspace, note, remove


@dataclass
class Timing:
    contender: Contender
    seconds: float = float("inf")
    """The best of the runs."""
    processor: tuple[float, float] = (0, 0)
    """Of that run."""
    peak_mib: float = 0
    """The worst of the runs."""
    answer: Answer | None = None


@dataclass
class Result:
    workload: Workload
    timings: list[Timing] = field(default_factory=list)
    """Ours first. Empty if a command failed."""
    problems: list[str] = field(default_factory=list)


def measure(workload: Workload, workspace: Workspace, scale: float, runs: int | None) -> Result:
    try:
        with ExitStack() as cleanup:
            workspace.clear_scratch()
            cleanup.callback(workspace.clear_scratch)
            source = workload.input.make(workspace, scale)
            if not workload.input.keep:
                cleanup.callback(remove, source)
            if workload.on_cluster:
                cleanup.enter_context(hadoop.cluster(workspace))
            if workload.setup:
                commands.run(workload.setup, workspace, source)
            timings = _race(workload, workspace, source, runs or workload.runs)
            return Result(workload, timings, _check(workload, workspace, source, timings))
    except BenchError as error:
        return Result(workload, problems=[str(error)])


def _race(workload: Workload, workspace: Workspace, source: Path, runs: int) -> list[Timing]:
    timings = [Timing(contender) for contender in (workload.ours, *workload.peers)]
    # Taking turns spreads the machine's slow spells over all the contenders.
    for turn in range(runs * workload.repeats):
        for timing in timings:
            if turn == 0 or not timing.contender.once:
                _time(timing, workspace, source)
    for timing in timings:
        note(f"{workload.name}: {timing.contender.name} {timing.seconds:.3g} s")
    return timings


def _time(timing: Timing, workspace: Workspace, source: Path) -> None:
    contender = timing.contender
    inputs.warm(source)
    run = commands.run(contender.command, workspace, source, feed=contender.feed)
    seconds = float(run.log.read_text().split()[-1]) if contender.own_clock else run.seconds
    if seconds < timing.seconds:
        timing.seconds, timing.processor = seconds, run.processor
    timing.peak_mib = max(timing.peak_mib, run.peak_mib)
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
