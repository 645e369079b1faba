"""The workloads, by group."""

from . import counting, sorting

GROUPS = {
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
    "shapes": sorting.other_shapes(),
    "pipe": counting.lone_tasks(),
    "large": [*sorting.large_sorts(), *(task.streamed() for task in counting.COUNTING_TASKS)],
    "cluster": [counting.cluster()],
}
