"""The workloads, by group."""

from dataclasses import replace

from . import comparing, counting, python, questions, sorting, storage

_WHOLE_GROUPS = {
    "default": [
        *sorting.sorts(),
        sorting.secondary_sort(),
        sorting.zipf(),
        *counting.word_counts(),
        *(task.in_job() for task in counting.COUNTING_TASKS),
        *counting.group_bys(),
        counting.counter_lines(),
        sorting.compressed("gzip", ".gz", "zcat"),
        sorting.compressed("bzip2", ".bz2", "bzcat"),
        sorting.summing("aggregate", "aggregates", "-reducer aggregate", prefix="LongValueSum:"),
        sorting.summing("combiner", "pairs", "-combiner sum-reduce -reducer sum-reduce"),
        *sorting.sequence_files(),
    ],
    "shapes": [*sorting.other_shapes(), *python.word_counts()],
    "pipe": counting.lone_tasks(),
    "questions": questions.all_questions(),
    "diff": comparing.diffs(),
    "storage": [storage.hdfs_word_count(), storage.s3_sums()],
    "large": [
        *sorting.large_sorts(),
        *(task.streamed() for task in counting.COUNTING_TASKS),
        storage.large_hdfs_word_count(),
    ],
    "cluster": [counting.cluster()],
}
WORKLOADS = {workload.name: workload for group in _WHOLE_GROUPS.values() for workload in group}

# The figures that the project is judged by, each with the peers that decide it.
_HEADLINES = {
    "records": ["DuckDB"],
    "urls": ["sort pipe"],
    "secondary-sort": ["sort pipe"],
    "zipf": ["sort pipe"],
    "wordcount": ["ClickHouse"],
    "orders": ["Polars"],
    "group-few": ["Polars"],
    "group-many-spread": ["DuckDB"],
    "group-json": ["DuckDB"],
    "python-spread": ["sort pipe"],
    "long-values": ["sort pipe"],
    "badges": ["DuckDB", "ClickHouse"],
    "accesslog": ["DuckDB", "ClickHouse"],
    "hdfs": ["-get, job, -put"],
    "s3": ["Polars"],
    "large-random": ["sort pipe"],
}
GROUPS = _WHOLE_GROUPS | {
    "headline": [
        replace(WORKLOADS[name], peers=tuple(map(WORKLOADS[name].peer, peers)))
        for name, peers in _HEADLINES.items()
    ]
}
