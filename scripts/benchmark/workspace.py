"""The benchmark's folder, and the programs that are built or installed there on first use."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
PROJECT = SOURCES.parent.parent
ENGINES = ("duckdb", "polars", "chdb")
PYTHON_PEERS = (*ENGINES, "madoop", "mrjob")
CORES = len(os.sched_getaffinity(0))


class BenchError(Exception):
    """A failure whose message is all that the user needs."""


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def call(*command: str | Path, env: dict[str, str] | None = None) -> str:
    """Runs a command that is not timed, and returns its stdout."""
    try:
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{command[0]} failed: {error}") from error
    return done.stdout


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def build_release() -> Path:
    """Builds the project and returns the folder of its programs, which depends on the target."""
    # Cargo finds `.cargo/config.toml` from the current folder, not from the manifest.
    messages = call(
        *("env", "-C", PROJECT, "cargo", "build", "--release"),
        "--message-format=json-render-diagnostics",
    )
    for line in messages.splitlines():
        program = json.loads(line).get("executable")
        if program and Path(program).name == "streamrun":
            return Path(program).parent
    raise BenchError("cargo built no program named streamrun")


@dataclass(frozen=True)
class Store:
    """A server's folder or bucket that a workload may fill."""

    uri: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    """What a client needs in its environment."""


class Workspace:
    def __init__(self, root: Path, programs: Path | None, cluster: Path | None = None) -> None:
        self.running_cluster = cluster.resolve() if cluster else None
        self.store = Store()
        self.turn = 0
        """Counts the timed runs, so that each can have an output of its own in the store."""
        self.root = root.resolve()
        self.programs = programs.resolve() if programs else None
        self.scratch = self.root / "scratch"
        self.output = self.scratch / "output"
        self._claim()
        for folder in (self.scratch, self.root / "home"):
            folder.mkdir(exist_ok=True)

    def _claim(self) -> None:
        """Refuses somebody else's folder, since parts of this one get deleted."""
        self.root.mkdir(parents=True, exist_ok=True)
        mark = self.root / ".streamrun-bench"
        if not mark.exists() and any(self.root.iterdir()):
            raise BenchError(f"{self.root} holds other files\nhint: give --dir a new folder")
        mark.touch()

    def clear_scratch(self) -> None:
        remove(self.scratch)
        self.scratch.mkdir()

    def tool(self, name: str) -> Path:
        """Compiles a Rust file or folder from here. The program's name changes with its source."""
        sources = sorted(SOURCES.glob(f"{name}/*.rs")) or [SOURCES / f"{name}.rs"]
        source = sources[0] if len(sources) == 1 else SOURCES / name / "main.rs"
        version = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]
        program = self.root / "tools" / f"{name}-{version}"
        if not program.exists():
            program.parent.mkdir(exist_ok=True)
            call("rustc", "-O", "--edition=2024", source, "-o", program)
        return program

    @cached_property
    def coreutils(self) -> Path | None:
        prefix = self.root / "coreutils"
        if not (prefix / "bin/sort").exists():
            if not shutil.which("micromamba"):
                note("note: no micromamba, so the system's sort stands in for the newest GNU sort")
                return None
            note("installing GNU coreutils")
            call("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "coreutils")
        return prefix / "bin"

    @cached_property
    def venv(self) -> Path:
        """The folder of programs of a virtualenv that has the peers from PyPI."""
        venv = self.root / "venv"
        complete = venv / "complete"
        # mrjob needs distutils and pipes, which Python no longer has.
        packages = [*PYTHON_PEERS, "setuptools", "standard-pipes"]
        if not complete.exists() or complete.read_text().split() != packages:
            note(f"installing {', '.join(PYTHON_PEERS)}")
            call(sys.executable, "-m", "venv", venv)
            call(venv / "bin/pip", "install", "-q", "--disable-pip-version-check", *packages)
            complete.write_text(" ".join(packages))
        return venv / "bin"

    @cached_property
    def _search_path(self) -> str:
        """Leads to the interpreter itself, and not to a version manager's slow wrapper."""
        python = Path(sys.executable).resolve().parent
        folders = [self.programs, self.coreutils, python, os.defpath]
        return os.pathsep.join(str(folder) for folder in folders if folder)

    @property
    def environment(self) -> dict[str, str]:
        """All the variables that any contender has. None of the caller's gets through."""
        return {
            "PATH": self._search_path,
            "HOME": str(self.root / "home"),
            "LC_ALL": "C",
            "TMPDIR": str(self.scratch),
            **self.store.variables,
        }

    def versions(self) -> list[str]:
        """Names the versions of the peers that are installed."""
        found = [call("sort", "--version", env=self.environment).splitlines()[0]]
        for peer in PYTHON_PEERS:
            packages = self.root.glob(f"venv/lib/*/site-packages/{peer}-*.dist-info")
            found += [package.stem.replace("-", " ") for package in packages]
        return found
