"""`streamrun diff`, between an input and a sorted copy of it in four parts."""

import re
import shlex
from collections import Counter

from .. import answers
from ..answers import Answer
from ..commands import Run
from ..contenders import Contender, engine, job
from ..inputs import Input
from ..workload import Workload

COPY = "@scratch@/copy"


def _verdict(first: int, second: int) -> Answer:
    return Counter({"same": int(first == second == 0), "first": first, "second": second})


def _from_diff(run: Run) -> Answer:
    text = run.files[0].read_text()
    if text.startswith("Same:"):
        return _verdict(0, 0)
    first, second = re.findall(r"^Only in .*: ([\d,]+) of", text, re.MULTILINE)
    return _verdict(*(int(count.replace(",", "")) for count in (first, second)))


def _from_comm(run: Run) -> Answer:
    with run.files[0].open("rb") as lines:
        indented = Counter(line.startswith(b"\t") for line in lines)
    return _verdict(indented[False], indented[True])


def _from_row(run: Run) -> Answer:
    return _verdict(*map(int, run.files[0].read_text().split()))


def diffs() -> list[Workload]:
    # Exit code 1 only says that the outputs differ.
    diff = shlex.quote('streamrun diff "$0" "$1" || [ $? = 1 ]')
    ours = Contender("streamrun", f"sh -c {diff} @input@ {COPY}", _from_diff)
    sort = "sort -S 3G --parallel=@cores@"
    comm = shlex.quote(f'comm -3 <({sort} "$0") <({sort} "$1"/part-*)')
    pipe = Contender("sort, comm", f"bash -c {comm} @input@ {COPY}", _from_comm)

    def against(name: str, about: str, mapper: str, query: str) -> Workload:
        options = f"-mapper '{mapper}' -reducer cat -numReduceTasks 4"
        copy = job(options, answers.lines_by_key, paths=f"-input @input@ -output {COPY}")
        peers = (pipe, engine("DuckDB", query, _from_row))
        about = f"diff of 100-byte records and a sorted copy {about}"
        return Workload(f"diff-{name}", about, Input("records"), ours, peers, setup=copy.command)

    return [
        against("same", "that is equal", "cat", "hash-sums"),
        against("few", "that lacks one in 100,000", "sed 1~100000d", "unmatched"),
        against("all", "in which every record differs", "sed s/$/x/", "unmatched"),
    ]
