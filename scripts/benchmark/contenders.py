"""The kinds of command that get timed: our jobs and tasks, and each peer."""

import shlex
from dataclasses import dataclass

from .answers import Reader

CATS = "-mapper cat -reducer cat"
MAP_ONLY = "-numReduceTasks 0"
AWK_TOTALS = r'END { for (k in n) printf "%s\t%.0f\n", k, n[k] }'
PATHS = "-input @input@ -output @output@"
FULL_COMPILER = "-D mapreduce.map.java.opts=@task_jvm@ -D mapreduce.reduce.java.opts=@task_jvm@"


@dataclass(frozen=True)
class Contender:
    name: str
    command: str
    """A template, as `commands` describes."""
    read: Reader
    floor: float | None = None
    """For a peer, the least that its time divided by ours may be."""
    aim: float | None = None
    """What we want that ratio to be."""
    feed: bool = False
    """Takes the input on stdin."""
    own_clock: bool = False
    """Ends its stderr with its seconds, start-up taken off."""
    once: bool = False
    """Too slow to be worth repeating."""
    syncs: bool = False
    """Makes its output durable itself. The stopwatch does that for the others."""


def streaming(options: str, generic: str = "", paths: str = PATHS) -> str:
    """What follows `hadoop jar hadoop-streaming.jar`, where generic options must come first."""
    return f"{generic} {paths} -cmdenv LC_ALL=C {options}"


def job(options: str, read: Reader, generic: str = "", paths: str = PATHS) -> Contender:
    command = f"streamrun {streaming(options, generic, paths)}"
    return Contender("streamrun", command, read, syncs=True)


def sort_pipe(
    read: Reader,
    floor: float | None = None,
    aim: float | None = None,
    *,
    source: str | None = None,
    mapper: str = "cat",
    sort: str = "-S 6G",
    reducer: str = "cat",
) -> Contender:
    """Without a `source` command, the mapper reads the input file itself."""
    stages = filter(None, [source, mapper, f"sort --parallel=@cores@ {sort}", reducer])
    return Contender("sort pipe", " | ".join(stages), read, floor, aim, feed=source is None)


def engine(
    name: str,
    query: str,
    read: Reader,
    floor: float | None = None,
    aim: float | None = None,
    paths: str = "@input@ @output@",
) -> Contender:
    command = f"@venv@/python -I @sources@/engines.py {name} {query} {paths}"
    return Contender(name, command, read, floor, aim, own_clock=True, syncs=True)


def mawk(separator: str, program: str, read: Reader, then: str = "") -> Contender:
    return Contender("mawk", f"mawk -F '{separator}' {shlex.quote(program)} @input@ {then}", read)


def hadoop_local(
    options: str, read: Reader, floor: float | None = None, aim: float | None = None
) -> Contender:
    """Hadoop's local runner on every core. The `hadoop` script would deny it the full compiler."""
    java = (
        "@hadoop@/jdk/bin/java -cp @hadoop@/hadoop.jar:@hadoop@/etc"
        " org.apache.hadoop.streaming.HadoopStreaming"
    )
    generic = (
        "-fs file:/// -jt local -D mapreduce.local.map.tasks.maximum=@cores@"
        " -D hadoop.tmp.dir=@scratch@ -D mapreduce.jobtracker.staging.root.dir=@scratch@/staging"
    )
    command = f"{java} {streaming(options, generic)}"
    return Contender("Hadoop local", command, read, floor, aim, once=floor is None)
