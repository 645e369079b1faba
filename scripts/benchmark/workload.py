"""What is timed, beside which peers, and how fast it must be."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from .answers import Answer
from .contenders import Contender
from .inputs import Input
from .workspace import Store, Workspace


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
    before_each: str | None = None
    """A command to run before each timed one."""
    runs: int = 3
    repeats: int = 1
    """Multiplies the runs, for a job so short that few runs would time only noise."""
    peak_limit_mib: int | None = None
    time_limit_ms: int | None = None
    baseline: tuple[str, float] | None = None
    """Another workload, and the least that our time there divided by our time here may be."""
    server: Callable[[Workspace], AbstractContextManager[Store]] | None = None
    on_cluster: bool = False
    """The work is done by processes that are not ours, so its memory is not known."""

    @property
    def is_large(self) -> bool:
        return self.name.startswith("large-")

    def peer(self, name: str) -> Contender:
        return {peer.name: peer for peer in self.peers}[name]

    def spread(self, *peers: Contender) -> Workload:
        """The same job with `--spread`."""
        ours = replace(self.ours, command=f"{self.ours.command} --spread")
        about = f"{self.about}, with --spread"
        return replace(self, name=f"{self.name}-spread", about=about, ours=ours, peers=peers)
