"""Percentiles, distinct values and regular expressions, each in a job."""

from .. import answers
from ..answers import Reader
from ..contenders import engine, job
from ..inputs import Input
from ..workload import Workload

PATTERN = "^/[a-m][a-z]*/.*[.](png|css)$"


def _question(name: str, about: str, source: Input, tasks: str, read: Reader) -> Workload:
    engines = ("DuckDB", "Polars") if source.suffix == ".csv" else ("DuckDB",)
    peers = tuple(engine(peer, name, read) for peer in engines)
    return Workload(name, about, source, job(tasks, read), peers)


def all_questions() -> list[Workload]:
    sales = Input("sales", suffix=".csv")
    return [
        _question(
            "percentiles",
            "the median and the 95th percentile of CSV by 8 keys",
            sales,
            "-mapper 'count-map --by region --values amount'"
            " -reducer 'stats-reduce --percentiles 50,95'",
            answers.last_two_in_cents,
        ),
        _question(
            "distinct",
            "the distinct values among a million, in CSV by 8 keys",
            sales,
            "-mapper 'count-map --by region --distinct customer' -reducer sum-reduce",
            answers.totals,
        ),
        _question(
            "regex",
            "the requests whose path matches a regular expression, by status",
            Input("accesslog", suffix=".log"),
            f"""-mapper "count-map --format access-log --by status --where 'path =~ {PATTERN}'" """
            "-reducer sum-reduce",
            answers.totals,
        ),
    ]
