"""Jobs whose work is the shuffle."""

from dataclasses import replace

from .. import commands
from ..answers import Answer, lines_by_key, lines_in_order, sorted_input
from ..contenders import AWK_TOTALS, CATS, MAP_ONLY, engine, hadoop_local, job, mawk, sort_pipe
from ..inputs import GB, MB, Input
from ..workload import Workload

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
            (
                sort_pipe(lines_by_key, 2.5),
                replace(duckdb, floor=2.6, aim=3.3),
                hadoop_local(CATS, lines_by_key),
            ),
            sorted_input,
        ),
        Workload(
            "urls",
            "58-byte records whose keys repeat and share a long prefix",
            Input("urls"),
            identity,
            (sort_pipe(lines_by_key, 5.5, 7), duckdb),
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
        "58-byte records with URL keys, by -k1,1 -k2,2nr",
        Input("urls"),
        job(CATS, lines_in_order, key_fields),
        (sort_pipe(lines_in_order, 8, 10, sort="-S 6G -s -t '\t' -k1,1 -k2,2nr"),),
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
            sort_pipe(lines_in_order, 7.5, 9, mapper=split, reducer=count),
            hadoop_local(uniq, lines_in_order),
        ),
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
            Input(kind, 10 * GB, keep=kind == "records"),
            job(f"{CATS} --memory 512M {options}", lines_by_key),
            expected=sorted_input,
            runs=1,
            peak_limit_mib=640,
            baseline=("large-random", 1 / 2),
        )

    peer = sort_pipe(lines_by_key, 3.2, 4, sort="-S 512M")
    return [
        replace(sort("random", "records", "random keys"), peers=(peer,), baseline=None),
        sort("sorted", "sorted", "keys in order"),
        sort("reversed", "reversed", "keys in reverse order"),
        sort("skewed", "skewed", "one key holds 90%"),
        sort("reducers", "records", "1,000 reducers", "-numReduceTasks 1000"),
    ]


def other_shapes() -> list[Workload]:
    def sort(name: str, kind: str, about: str, options: str = "") -> Workload:
        # Whole lines sort otherwise where a key has bytes below a tab.
        by_key = "-t '\t' -k1,1 -s" if kind == "binary-keys" else ""
        targets = (1.2, 2.0) if kind == "long-values" else (None, None)
        peers = (sort_pipe(lines_by_key, *targets, sort=f"-S 6G {by_key}"),)
        ours = job(f"{CATS} {options}", lines_by_key)
        return Workload(name, about, Input(kind), ours, peers, sorted_input)

    return [
        sort("long-keys", "long-keys", "keys of 200 to 600 bytes that part at any depth"),
        sort("binary-keys", "binary-keys", "keys of 1 to 24 arbitrary bytes"),
        sort("long-values", "long-values", "values of 1 to 64 KB"),
        sort("skew", "skewed", "100-byte records, 90% of them under one key"),
        sort("reducers", "records", "100-byte records into 500 parts", "-numReduceTasks 500"),
    ]
