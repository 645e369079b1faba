"""Turns what each contender wrote into named numbers that can be compared."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import filterfalse, takewhile
from pathlib import Path

from .commands import Run
from .workspace import Workspace, call

Answer = Counter[str]
"""A missing name equals 0, as it should: a query has no row for a counter that never moved."""
Reader = Callable[[Run], Answer]

CATEGORIES = {
    "DRINK": ("chai", "coffee"),
    "SNACK": ("samosa", "vada pav"),
    "BREAKFAST": ("poha", "idli"),
    "MEAL": ("dosa", "thali"),
}
CLASSES = {"1": "GOLD", "2": "SILVER", "3": "BRONZE"}


def _digest(workspace: Workspace, files: list[Path], *names: str) -> Answer:
    lines = call(workspace.tool("digest"), *files).splitlines()
    return Counter({name: int(value) for name, value in map(str.split, lines) if name in names})


def lines_in_order(run: Run) -> Answer:
    return _digest(run.workspace, run.files, "lines", "content", "order")


def lines_by_key(run: Run) -> Answer:
    """Lets the values under one key come in any order."""
    return _digest(run.workspace, run.files, "lines", "content", "descents")


def sorted_input(workspace: Workspace, source: Path) -> Answer:
    """What `lines_by_key` finds after a correct sort: the input's lines, and no descents."""
    return _digest(workspace, [source], "lines", "content")


def _rows(run: Run) -> Iterator[list[str]]:
    for file in run.files:
        with file.open(encoding="utf-8", errors="replace") as lines:
            yield from (line.rstrip("\n").split("\t") for line in lines)


def totals(run: Run) -> Answer:
    """Adds up `key<TAB>count` lines."""
    answer = Answer()
    for key, count in _rows(run):
        answer[key] += int(count)
    return answer


def cents(run: Run) -> Answer:
    """Reads `key<TAB>sum` lines to two decimals, which drops the noise of a peer's floats."""
    return Counter({key: round(100 * float(amount)) for key, amount in _rows(run)})


def last_two_in_cents(run: Run) -> Answer:
    """Reads the last two columns of each key's line, where the percentiles are."""
    cells = ((f"{row[0]}/{index}", row[index]) for row in _rows(run) for index in (-2, -1))
    return Counter({name: round(100 * float(amount)) for name, amount in cells})


def spread(run: Run) -> Answer:
    """Adds up each column of `key, count, minimum, maximum, mean, deviation`, to whole units."""
    columns = zip(*(map(float, row[1:]) for row in _rows(run)), strict=True)
    # One value has no deviation.
    sums = (math.fsum(filterfalse(math.isnan, column)) for column in columns)
    return Counter({str(index): round(total) for index, total in enumerate(sums)})


def _counter_block(log: list[str]) -> Iterator[tuple[str, str, str]]:
    """Reads the last block: Hadoop's local runner prints one for each task before the job's."""
    starts = [index for index, line in enumerate(log) if re.search(r"Counters: \d+$", line)]
    if not starts:
        raise ValueError("its log has no block of counters")
    group = ""
    for line in takewhile(lambda line: line.startswith("\t"), log[starts[-1] + 1 :]):
        if line.startswith("\t\t"):
            name, _, value = line.strip().rpartition("=")
            yield group, name, value
        else:
            group = line.strip()


def _reporter_lines(log: list[str]) -> Iterator[tuple[str, str, str]]:
    for line in log:
        if line.startswith("reporter:counter:"):
            group, name, value = line.removeprefix("reporter:counter:").split(",")
            yield group, name, value


def counters(*groups: str, job: bool = True) -> Reader:
    """Reads the totals in the output, and counters from a job's log or a lone task's stderr."""

    def read(run: Run) -> Answer:
        log = run.log.read_text(errors="replace").splitlines()
        answer = totals(run)
        for group, name, value in _counter_block(log) if job else _reporter_lines(log):
            # The inputs hold no bad records, so any that a task reports make a difference.
            if group in (*groups, "Bad records"):
                answer[f"{group}/{name}"] += int(value)
        return answer

    return read


def order_rows(run: Run) -> Answer:
    """The counters of `orders-map`, from a peer's rows of item, hour, orders and revenue."""
    answer = Answer()
    for item, hour, orders, revenue in _rows(run):
        category = next((name for name, items in CATEGORIES.items() if item in items), "UNKNOWN")
        answer[f"Category/{category}"] += int(orders)
        answer[f"Revenue (Rs)/{category}"] += int(revenue)
        answer[f"Orders by hour/{hour}"] += int(orders)
    return answer


def badge_rows(run: Run) -> Answer:
    """The counters of `badges-map`, from a peer's rows of class and count."""
    return Counter({f"Badges/{CLASSES[key]}": count for key, count in totals(run).items()})


def status_rows(run: Run) -> Answer:
    """The output and counters of `accesslog-map`, from a peer's rows of status and count."""
    answer = totals(run)
    for status, count in list(answer.items()):
        answer[f"Status/{status[0]}xx"] += count
        if int(status) >= 400:
            answer["COUNTERS/ERROR_COUNT"] += count
    return answer


def differences(ours: Answer, theirs: Answer) -> list[str]:
    if not any(theirs.values()):
        return ["the answer to compare with is empty"]
    names = sorted(name for name in ours.keys() | theirs.keys() if ours[name] != theirs[name])
    return [f"{name} is {ours[name]} against {theirs[name]}" for name in names]
