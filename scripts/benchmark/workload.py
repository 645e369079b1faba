"""What is timed, beside which peers, and how fast it must be."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .answers import Answer
from .contenders import Contender
from .inputs import Input
from .workspace import Workspace


@dataclass(frozen=True)
class Workload:
    name: str
    about: str
    input: Input
    ours: Contender
    peers: tuple[Contender, ...] = ()
    expected: Callable[[Workspace, Path], Answer] | None = None
    """Works the answer out from the input, so that it is checked even without peers."""
    setup: str | None = None
    """A command to run first, outside the timing."""
    runs: int = 3
    repeats: int = 1
    """Multiplies the runs, for a job so short that few runs would time only noise."""
    peak_limit_mib: int | None = None
    baseline: tuple[str, float] | None = None
    """Another workload, and the least that our time there divided by our time here may be."""
    on_cluster: bool = False
