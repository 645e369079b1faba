"""The bundled tasks, in jobs and alone."""

import shlex
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from .. import answers, commands, hadoop
from ..answers import Answer, Reader, lines_in_order
from ..contenders import (
    AWK_TOTALS,
    FULL_COMPILER,
    MAP_ONLY,
    Contender,
    engine,
    hadoop_local,
    job,
    mawk,
    sort_pipe,
    streaming,
)
from ..inputs import KB, MB, Input
from ..workload import Workload
from ..workspace import Workspace

NO_KEYS = "-D stream.map.input.ignoreKey=true"
SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
HADOOP = "@hadoop@/bin/hadoop"
WORD_COUNT = "-mapper wordcount-map -reducer sum-reduce"


def word_counts() -> list[Workload]:
    ours = job(WORD_COUNT, lines_in_order)
    bare = Contender(
        "bare pipe", "wordcount-map | sort | sum-reduce", lines_in_order, 1 / 4, 1 / 2, feed=True
    )
    every_file = "find @input@ -type f -exec cat {} +"
    joined = sort_pipe(
        lines_in_order, source=every_file, mapper="wordcount-map", reducer="sum-reduce"
    )
    for_each = """xargs -P 2 -n 1 sh -c 'wordcount-map < "$0" > "$TMPDIR/counts-${0##*/}"'"""
    parts = 'find "$TMPDIR" -name "counts-*" -exec cat {} +'
    script = shlex.quote(f'find "$0" -type f | {for_each} && {parts}')
    apart = Contender("xargs, sort", f"sh -c {script} @input@ | sort | sum-reduce", lines_in_order)
    combine = f"{WORD_COUNT} -inputformat org.apache.hadoop.mapred.lib.CombineTextInputFormat"
    small_files = Input("words", 100 * MB, files=10_000)
    return [
        Workload(
            "wordcount",
            "word count over 300,000 or more distinct words",
            Input("words"),
            ours,
            (
                engine("ClickHouse", "words", lines_in_order, 2, 2.5),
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
            time_limit_ms=15,
        ),
        Workload(
            "small-files",
            "word count of 10,000 files of 10 KB, with a map for each",
            small_files,
            ours,
            (apart, joined),
        ),
        Workload(
            "combined-files",
            "word count of 10,000 files of 10 KB, through CombineTextInputFormat",
            small_files,
            job(combine, lines_in_order, f"{NO_KEYS} -D {SPLIT_SIZE}={50 * MB}"),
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


def lone_task(command: str, source: Input, read: Reader, peer: Contender) -> Workload:
    program = command.split()[0]
    name = f"pipe-{program}"
    ours = Contender(program, command, read, feed=True)
    unjudged = replace(peer, floor=None, aim=None)
    return Workload(name, f"{program} alone on stdin", source, ours, (unjudged,))


AWK_ORDERS = r"""NR > 1 { k = $4 "\t" substr($3, 12, 2); n[k]++; sum[k] += $5 }
    END { for (k in n) printf "%s\t%.0f\t%.0f\n", k, n[k], sum[k] }"""

COUNTING_TASKS = [
    CountingTask(
        Input("orders", suffix=".csv"),
        MAP_ONLY,
        ("Category", "Revenue (Rs)", "Revenue (paise)", "Orders by hour"),
        (
            engine("Polars", "orders", answers.order_rows, 2, 2.5),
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
            engine("DuckDB", "badges", answers.badge_rows, 3.5),
            engine("ClickHouse", "badges", answers.badge_rows, aim=2),
        ),
        frame=(2, 1),
    ),
    CountingTask(
        Input("accesslog", suffix=".log"),
        "-reducer sum-reduce",
        ("COUNTERS", "Status"),
        (
            engine("DuckDB", "accesslog", answers.status_rows, 2.3),
            engine("ClickHouse", "accesslog", answers.status_rows, aim=2),
            mawk(" ", "{ n[$9]++ } " + AWK_TOTALS, answers.status_rows),
        ),
    ),
]


def group_bys() -> list[Workload]:
    def summed(
        name: str, about: str, source: Input, query: str, **targets: tuple[float, float | None]
    ) -> Workload:
        form, _, field = query.removesuffix("s").rpartition("-")
        mapper = f"count-map --format {'jsonl' if form else 'csv'} --by {field} --sum amount"
        ours = job(f"-mapper '{mapper}' -reducer sum-reduce", answers.cents)
        peers = tuple(
            engine(peer, query, answers.cents, *targets.get(peer, (None, None)))
            for peer in ("Polars", "DuckDB")
        )
        return Workload(f"group-{name}", f"count-map sums {about}", source, ours, peers)

    plain, wide = (Input(kind, suffix=".csv") for kind in ("sales", "wide-sales"))
    json = Input("json-sales", suffix=".jsonl")
    many = summed("many", "CSV by a million keys", plain, "customers", Polars=(1, None))
    return [
        summed("few", "CSV by 8 keys", plain, "regions", Polars=(1.7, 2.2), DuckDB=(2, None)),
        many,
        many.spread(many.peer("Polars"), replace(many.peer("DuckDB"), floor=2.2, aim=3)),
        summed("json", "JSON Lines by 8 keys", json, "json-regions", DuckDB=(1.5, 2)),
        summed("wide", "19 quoted columns by 8 keys", wide, "regions"),
        summed("long", "19 quoted columns by a million keys of 48 bytes", wide, "customers"),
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
        (hadoop_local(options, read, 5, 10),),
    )


def lone_tasks() -> list[Workload]:
    grouped = Input("grouped", 200 * MB)
    sums = r"""$1 != k { if (NR > 1) printf "%s\t%.2f\n", k, s; k = $1; s = 0 } { s += $2 }
        END { printf "%s\t%.2f\n", k, s }"""
    words = engine("ClickHouse", "words", answers.totals)
    regions = engine("Polars", "regions", answers.cents)
    sales = Input("sales", suffix=".csv")
    keyed = mawk("\t", r'{ print "\t" $0 }', lines_in_order)
    bare = mawk("\t", "{ print substr($0, 2) }", lines_in_order)
    return [
        lone_task("wordcount-map", Input("words"), answers.totals, words),
        *(task.alone() for task in COUNTING_TASKS),
        lone_task("count-map --by region --sum amount", sales, answers.cents, regions),
        lone_task("sum-reduce", grouped, answers.cents, mawk("\t", sums, answers.cents)),
        lone_task(
            "stats-reduce", grouped, answers.spread, engine("DuckDB", "stats", answers.spread)
        ),
        lone_task("records-map", Input("records"), lines_in_order, keyed),
        lone_task("records-reduce", Input("keyless"), lines_in_order, bare),
    ]


def cluster() -> Workload:
    shipped = f"{FULL_COMPILER} -files @programs@/wordcount-map,@programs@/sum-reduce"
    ours = streaming(WORD_COUNT, shipped, "-input @store@/words -output file://@output@")
    java = f"{HADOOP} jar @examples_jar@ wordcount {FULL_COMPILER} @store@/words file://@output@"
    return Workload(
        "cluster",
        "word count on the test cluster, with our tasks under hadoop jar",
        Input("words"),
        Contender("our tasks", f"{HADOOP} jar @streaming_jar@ {ours}", lines_in_order),
        (Contender("Java example", java, lines_in_order, 2.5, 4),),
        setup=f"{HADOOP} fs -put @input@ @store@/words",
        runs=1,
        server=hadoop.cluster,
        on_cluster=True,
    )
