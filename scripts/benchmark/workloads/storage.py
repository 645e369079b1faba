"""Jobs whose input and output are on HDFS or S3, with the server on this machine."""

import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

from .. import answers, commands, hadoop, s3
from ..answers import Answer, Reader
from ..contenders import Contender, engine, job
from ..inputs import Input
from ..workload import Workload
from ..workspace import Workspace
from .counting import HADOOP, WORD_COUNT

INPUT, OUTPUT = "@store@/input", "@store@/output-@turn@"
PATHS = f"-input {INPUT} -output {OUTPUT}"


def _fetched(fetch: str, read: Reader) -> Reader:
    """Copies the output from the store, outside the timing, and then reads it."""
    return lambda run: read(commands.run(fetch, run.workspace, Path()))


def _from_hdfs(read: Reader) -> Reader:
    return _fetched(f"{HADOOP} fs -get {OUTPUT} @output@", read)


def hdfs_word_count() -> Workload:
    read = _from_hdfs(answers.lines_in_order)
    local = job(WORD_COUNT, read, paths="-input copy -output counts")
    script = shlex.quote(f'"$0" fs -get "$1" copy && {local.command} && "$0" fs -put counts "$2"')
    copying = f"sh -c {script} {HADOOP} {INPUT} {OUTPUT}"
    return Workload(
        "hdfs",
        "word count from HDFS to HDFS",
        Input("words"),
        job(WORD_COUNT, read, paths=PATHS),
        (Contender("-get, job, -put", copying, read, 1.8, 2.3, syncs=True),),
        setup=f"{HADOOP} fs -put @input@ {INPUT}",
        before_each="rm -rf copy counts",
        server=hadoop.cluster,
    )


def large_hdfs_word_count() -> Workload:
    copies = 10

    def expected(workspace: Workspace, source: Path) -> Answer:
        once = answers.totals(
            commands.run(job(WORD_COUNT, answers.totals).command, workspace, source)
        )
        return Counter({word: copies * count for word, count in once.items()})

    return Workload(
        "large-hdfs",
        "word count of 10 GB on HDFS in 512 MiB",
        Input("words"),
        job(f"{WORD_COUNT} --memory 512M", _from_hdfs(answers.totals), paths=PATHS),
        expected=expected,
        setup=f"{HADOOP} fs -appendToFile {'@input@ ' * copies} {INPUT}",
        runs=1,
        peak_limit_mib=640,
        server=hadoop.cluster,
    )


def s3_sums() -> Workload:
    read = _fetched(f"{s3.CURL} {s3.BUCKET_URL}/output-@turn@/part-00000", answers.cents)
    tasks = "-mapper 'count-map --format csv --by region --sum amount' -reducer sum-reduce"
    polars = engine("Polars", "regions", read, paths=f"{INPUT} {OUTPUT}/part-00000")
    return Workload(
        "s3",
        "count-map sums CSV by 8 keys, from S3 to S3",
        Input("sales", suffix=".csv"),
        job(tasks, read, paths=PATHS),
        (replace(polars, floor=1.2, aim=2),),
        setup=f"{s3.CURL} -T @input@ {s3.BUCKET_URL}/input",
        server=s3.server,
    )
