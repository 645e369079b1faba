"""What is timed, beside which peers, and how fast it must be."""

import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from . import answers, commands
from .answers import Answer, Reader, lines_by_key, lines_in_order, sorted_input
from .contenders import (
    FULL_COMPILER,
    Contender,
    engine,
    hadoop_local,
    job,
    mawk,
    sort_pipe,
    streaming,
)
from .inputs import GB, KB, MB, Input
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


CATS = "-mapper cat -reducer cat"
WORD_COUNT = "-mapper wordcount-map -reducer sum-reduce"
MAP_ONLY = "-numReduceTasks 0"
WRITE_SEQUENCE = "-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat"
READ_SEQUENCE = "-inputformat SequenceFileAsTextInputFormat"
SEQUENCE = "@scratch@/sequence"


def sorts() -> list[Workload]:
    identity = job(CATS, lines_by_key)
    duckdb = engine("DuckDB", "sort", lines_by_key)
    return [
        Workload(
            "records",
            "100-byte records with random 10-byte keys",
            Input("records"),
            identity,
            (sort_pipe(lines_by_key, 2.5), duckdb, hadoop_local(CATS, lines_by_key)),
            sorted_input,
        ),
        Workload(
            "urls",
            "58-byte records whose keys repeat and share a long prefix",
            Input("urls"),
            identity,
            (sort_pipe(lines_by_key, 4), duckdb),
            sorted_input,
        ),
    ]


def secondary_sort() -> Workload:
    key_fields = (
        "-D stream.num.map.output.key.fields=2 -D mapreduce.job.output.key.comparator.class="
        "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
        " -D 'mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr'"
    )
    return Workload(
        "secondary-sort",
        "the same records by -k1,1 -k2,2nr",
        Input("urls"),
        job(CATS, lines_in_order, key_fields),
        (sort_pipe(lines_in_order, 6, sort="-S 6G -t '\t' -k1,1 -k2,2nr"),),
    )


def zipf() -> Workload:
    split, count = r"tr ' ' '\n'", "uniq -c"
    uniq = f'-mapper "{split}" -reducer "{count}"'
    return Workload(
        "zipf",
        "200 MB of words through tr and uniq -c",
        Input("words", 200 * MB),
        job(uniq, lines_in_order),
        (
            sort_pipe(lines_in_order, 5, mapper=split, reducer=count),
            hadoop_local(uniq, lines_in_order),
        ),
    )


def word_counts() -> list[Workload]:
    ours = job(WORD_COUNT, lines_in_order)
    bare = Contender(
        "bare pipe", "wordcount-map | sort | sum-reduce", lines_in_order, 1 / 4, feed=True
    )
    every_file = "find @input@ -type f -exec cat {} +"
    joined = sort_pipe(
        lines_in_order, source=every_file, mapper="wordcount-map", reducer="sum-reduce"
    )
    return [
        Workload(
            "wordcount",
            "word count over 300,000 distinct words",
            Input("words"),
            ours,
            (
                engine("ClickHouse", "words", lines_in_order, 1.5),
                engine("DuckDB", "words", lines_in_order),
            ),
        ),
        Workload(
            "small-job",
            "word count of 170 KB, start to finish",
            Input("words", 170 * KB, scales=False),
            ours,
            (bare, hadoop_local(WORD_COUNT, lines_in_order)),
            repeats=30,
        ),
        Workload(
            "small-files",
            "word count of 10,000 files of 10 KB",
            Input("words", 100 * MB, files=10_000),
            ours,
            (joined,),
        ),
    ]


@dataclass(frozen=True)
class CountingTask:
    """A bundled task that counts, which is timed in a job, alone, and on a long stream."""

    input: Input
    options: str
    groups: tuple[str, ...]
    peers: tuple[Contender, ...]
    """The first is the one that the job has a floor against."""
    frame: tuple[int, int] = (0, 0)
    """The lines of the input before its rows, and after them."""

    @property
    def program(self) -> str:
        return f"{self.input.kind}-map"

    def in_job(self) -> Workload:
        ours = job(f"-mapper {self.program} {self.options}", answers.counters(*self.groups))
        return Workload(self.input.kind, f"{self.program} in a job", self.input, ours, self.peers)

    def alone(self) -> Workload:
        read = answers.counters(*self.groups, job=False)
        return lone_task(self.program, self.input, read, self.peers[0])

    def streamed(self) -> Workload:
        alone, times = self.alone().ours, 10
        head, tail = self.frame
        rows = f'tail -n +{head + 1} "$0"' + (f" | head -n -{tail}" if tail else "")
        script = (
            f'head -n {head} "$0"; for _ in $(seq {times}); do {rows}; done; tail -n {tail} "$0"'
        )
        command = f"sh -c {shlex.quote(script)} @input@ | {self.program}"

        def expected(workspace: Workspace, source: Path) -> Answer:
            once = alone.read(commands.run(alone.command, workspace, source, feed=True))
            return Counter({name: times * value for name, value in once.items()})

        return Workload(
            f"large-{self.input.kind}",
            f"the peak memory of {self.program} on 10 GB from a pipe",
            self.input,
            replace(alone, command=command, feed=False),
            expected=expected,
            runs=1,
            peak_limit_mib=50,
        )


def lone_task(program: str, source: Input, read: Reader, peer: Contender) -> Workload:
    name = f"pipe-{program.removesuffix('-map')}"
    ours = Contender(program, program, read, feed=True)
    return Workload(name, f"{program} alone on stdin", source, ours, (replace(peer, floor=None),))


AWK_ORDERS = r"""NR > 1 { k = $4 "\t" substr($3, 12, 2); n[k]++; sum[k] += $5 }
    END { for (k in n) printf "%s\t%.0f\t%.0f\n", k, n[k], sum[k] }"""
AWK_TOTALS = r'END { for (k in n) printf "%s\t%.0f\n", k, n[k] }'

COUNTING_TASKS = [
    CountingTask(
        Input("orders", suffix=".csv"),
        MAP_ONLY,
        ("Category", "Revenue (Rs)", "Revenue (paise)", "Orders by hour"),
        (
            engine("Polars", "orders", answers.order_rows, 1.2),
            engine("ClickHouse", "orders", answers.order_rows),
            engine("DuckDB", "orders", answers.order_rows),
            mawk(",", AWK_ORDERS, answers.order_rows),
        ),
        frame=(1, 0),
    ),
    CountingTask(
        Input("badges", suffix=".xml"),
        MAP_ONLY,
        ("Badges",),
        (
            engine("DuckDB", "badges", answers.badge_rows, 1.5),
            engine("ClickHouse", "badges", answers.badge_rows),
        ),
        frame=(2, 1),
    ),
    CountingTask(
        Input("accesslog", suffix=".log"),
        "-reducer sum-reduce",
        ("COUNTERS", "Status"),
        (
            engine("DuckDB", "accesslog", answers.status_rows, 2),
            engine("ClickHouse", "accesslog", answers.status_rows),
            mawk(" ", "{ n[$9]++ } " + AWK_TOTALS, answers.status_rows),
        ),
    ),
]


def group_bys() -> list[Workload]:
    def summed(name: str, about: str, source: Input, query: str, *floors: float | None) -> Workload:
        form, _, field = query.removesuffix("s").rpartition("-")
        mapper = f"count-map --format {'jsonl' if form else 'csv'} --by {field} --sum amount"
        ours = job(f"-mapper '{mapper}' -reducer sum-reduce", answers.cents)
        engines = zip(("Polars", "DuckDB"), floors, strict=True)
        peers = tuple(engine(peer, query, answers.cents, floor) for peer, floor in engines)
        return Workload(f"group-{name}", f"count-map sums {about}", source, ours, peers)

    plain, wide = (Input(kind, suffix=".csv") for kind in ("sales", "wide-sales"))
    json = Input("json-sales", suffix=".jsonl")
    return [
        summed("few", "CSV by 8 keys", plain, "regions", 1, 2),
        summed("many", "CSV by a million keys", plain, "customers", 1, 2),
        summed("json", "JSON Lines by 8 keys", json, "json-regions", None, 1),
        summed("wide", "19 quoted columns by 8 keys", wide, "regions", None, None),
        summed("long", "the same by a million keys of 48 bytes", wide, "customers", None, None),
    ]


def counter_lines() -> Workload:
    options = f"""-mapper "sh -c 'cat >&2'" {MAP_ONLY}"""
    read = answers.counters("Parsed", "Joined", "Stored")
    line_length = 36
    return Workload(
        "counter-lines",
        "20 million counter lines on stderr",
        Input("counters", 20_000_000 * line_length),
        job(options, read),
        (hadoop_local(options, read, 5),),
    )


def compressed(codec: str, suffix: str, reader: str) -> Workload:
    return Workload(
        codec,
        f"200 MB of URL records read from {codec}",
        Input("urls", 200 * MB, f".txt{suffix}"),
        job(CATS, lines_by_key),
        (sort_pipe(lines_by_key, 1.5, source=f"{reader} @input@"),),
    )


def summing(name: str, kind: str, options: str, prefix: str = "") -> Workload:
    program = f"{{ n[substr($1, {len(prefix) + 1})] += $2 }} {AWK_TOTALS}"
    return Workload(
        name,
        f"200 MB of numbers summed by word with {options}",
        Input(kind, 200 * MB),
        job(f"-mapper cat {options}", lines_in_order),
        (mawk("\t", program, lines_in_order, then="| sort"),),
    )


def sequence_files() -> list[Workload]:
    from_sequence = f"-input {SEQUENCE} -output @output@"

    def read_back(run: commands.Run) -> Answer:
        # A single split keeps the order of the records open to the check.
        whole = f"-D mapreduce.input.fileinputformat.split.minsize={2**60}"
        to_text = job(f"{READ_SEQUENCE} -mapper cat {MAP_ONLY}", lines_by_key, whole)
        written = run.workspace.output.rename(run.workspace.scratch / "written")
        return to_text.read(commands.run(to_text.command, run.workspace, written))

    write = Workload(
        "sequence-out",
        "100-byte records sorted into a SequenceFile; the peer writes text",
        Input("records"),
        job(f"{CATS} {WRITE_SEQUENCE}", read_back),
        (sort_pipe(lines_by_key),),
        sorted_input,
    )
    to_sequence = f"-input @input@ -output {SEQUENCE}"
    read = replace(
        write,
        name="sequence-in",
        about="100-byte records sorted from SequenceFiles; the peer reads text",
        ours=job(f"{CATS} {READ_SEQUENCE}", lines_by_key, paths=from_sequence),
        setup=job(f"-mapper cat {MAP_ONLY} {WRITE_SEQUENCE}", read_back, paths=to_sequence).command,
    )
    return [write, read]


def large_sorts() -> list[Workload]:
    def sort(name: str, kind: str, about: str, options: str = "") -> Workload:
        return Workload(
            f"large-{name}",
            f"10 GB sorted in 512 MiB: {about}",
            Input(kind, 10 * GB, keep=False),
            job(f"{CATS} --memory 512M {options}", lines_by_key),
            expected=sorted_input,
            runs=1,
            peak_limit_mib=640,
            baseline=("large-random", 1 / 2),
        )

    peer = sort_pipe(lines_by_key, 2, sort="-S 512M")
    return [
        replace(sort("random", "records", "random keys"), peers=(peer,), baseline=None),
        sort("sorted", "sorted", "keys in order"),
        sort("reversed", "reversed", "keys in reverse order"),
        sort("skewed", "skewed", "one key holds 90%"),
        sort("reducers", "records", "1,000 reducers", "-numReduceTasks 1000"),
    ]


def cluster() -> Workload:
    hadoop = "@hadoop@/bin/hadoop"
    shipped = f"{FULL_COMPILER} -files @programs@/wordcount-map,@programs@/sum-reduce"
    ours = streaming(WORD_COUNT, shipped, "-input words -output file://@output@")
    java = f"wordcount {FULL_COMPILER} words file://@output@"
    return Workload(
        "cluster",
        "word count on the test cluster, with our tasks under hadoop jar",
        Input("words"),
        Contender("our tasks", f"{hadoop} jar @streaming_jar@ {ours}", lines_in_order),
        (Contender("Java example", f"{hadoop} jar @examples_jar@ {java}", lines_in_order, 2.5),),
        setup=f"{hadoop} fs -put @input@ words",
        runs=1,
        on_cluster=True,
    )


GROUPS = {
    "default": [
        *sorts(),
        secondary_sort(),
        zipf(),
        *word_counts(),
        *(task.in_job() for task in COUNTING_TASKS),
        *group_bys(),
        counter_lines(),
        compressed("gzip", ".gz", "zcat"),
        compressed("bzip2", ".bz2", "bzcat"),
        summing("aggregate", "aggregates", "-reducer aggregate", prefix="LongValueSum:"),
        summing("combiner", "pairs", "-combiner sum-reduce -reducer sum-reduce"),
        *sequence_files(),
    ],
    "pipe": [
        lone_task(
            "wordcount-map",
            Input("words"),
            answers.totals,
            engine("ClickHouse", "words", answers.totals),
        ),
        *(task.alone() for task in COUNTING_TASKS),
    ],
    "large": [*large_sorts(), *(task.streamed() for task in COUNTING_TASKS)],
    "cluster": [cluster()],
}
