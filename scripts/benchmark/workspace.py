"""The benchmark's folder, and the programs that are built or installed there on first use."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
PROJECT = SOURCES.parent.parent
ENGINES = ("duckdb", "polars", "chdb")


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


class Workspace:
    def __init__(self, root: Path, programs: Path | None) -> None:
        self.root = root.resolve()
        self.programs = programs.resolve() if programs else None
        self.scratch = self.root / "scratch"
        self.output = self.scratch / "output"
        self._claim()
        self.scratch.mkdir(exist_ok=True)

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
    def python(self) -> Path:
        """An interpreter that has the query engines."""
        venv = self.root / "venv"
        python, complete = venv / "bin/python", venv / "complete"
        if not complete.exists():
            note(f"installing {', '.join(ENGINES)}")
            call(sys.executable, "-m", "venv", venv)
            call(python, "-m", "pip", "install", "-q", "--disable-pip-version-check", *ENGINES)
            complete.touch()
        return python

    @cached_property
    def settings(self) -> dict[str, str]:
        """The variables that every contender is given."""
        folders = [self.programs, self.coreutils, os.environ["PATH"]]
        return {
            "PATH": os.pathsep.join(str(folder) for folder in folders if folder),
            "LC_ALL": "C",
            "TMPDIR": str(self.scratch),
            "XDG_STATE_HOME": str(self.root / "state"),
        }

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.settings}

    def versions(self) -> list[str]:
        """Names the versions of the peers that are installed."""
        found = [call("sort", "--version", env=self.environment).splitlines()[0]]
        for engine in ENGINES:
            packages = self.root.glob(f"venv/lib/*/site-packages/{engine}-*.dist-info")
            found += [package.stem.replace("-", " ") for package in packages]
        return found
