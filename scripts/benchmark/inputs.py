"""Seeded inputs, made once and kept in the workspace."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from .workspace import Workspace, call, note, remove

KB, MB, GB = 10**3, 10**6, 10**9
COMPRESSORS = {".txt.gz": "gzip", ".txt.bz2": "bzip2"}


@dataclass(frozen=True)
class Variant:
    """Which version of every input a run of the benchmark uses."""

    scale: float
    is_held_out: bool
    """Has another seed and shape than the inputs that the code was tuned on."""


@dataclass(frozen=True)
class Input:
    kind: str
    """One of the kinds in `generate/main.rs`."""
    size: int = GB
    """Bytes before compression, at scale 1."""
    suffix: str = ".txt"
    files: int = 1
    """More than one makes a folder."""
    scales: bool = True
    keep: bool = True

    def make(self, workspace: Workspace, variant: Variant) -> Path:
        shape = "held-out" if variant.is_held_out else ""
        scale = variant.scale if self.scales else 1
        size = max(KB, round(self.size * scale))
        files = max(1, round(self.files * scale))
        suffix = self.suffix if self.files == 1 else f"-in-{files}-files"
        generator = workspace.tool("generate")
        name = "-".join(filter(None, [shape, self.kind, _spell(size)])) + suffix
        path = _folder(workspace, generator) / name
        if not path.exists():
            note(f"making {path.name}")
            # Renamed once whole, so that an interrupted run leaves no short input behind.
            partial = path.with_name("partial")
            remove(partial)
            target = shlex.quote(str(partial))
            if self.files > 1:
                partial.mkdir()
                split = f"split -d -a 7 -n l/{files} {target}/all {target}/text-"
                sink = f"> {target}/all && {split} && rm {target}/all"
            elif self.suffix in COMPRESSORS:
                sink = f"| {COMPRESSORS[self.suffix]} > {target}"
            else:
                sink = f"> {target}"
            script = f'"$0" {self.kind} {size} {shape} {sink}'
            call("bash", "-o", "pipefail", "-c", script, generator)
            partial.rename(path)
        return path


def _folder(workspace: Workspace, generator: Path) -> Path:
    """The folder of inputs, emptied if another version of the generator filled it."""
    folder = workspace.root / "inputs"
    mark = folder / f".{generator.name}"
    if not mark.exists():
        remove(folder)
        folder.mkdir()
        mark.touch()
    return folder


def _spell(size: int) -> str:
    units = {"GB": GB, "MB": MB, "KB": KB, "B": 1}
    return next(f"{size // unit}{name}" for name, unit in units.items() if size % unit == 0)


def warm(path: Path) -> None:
    """Brings an input into the page cache."""
    buffer = bytearray(MB)
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass
