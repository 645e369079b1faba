"""A job whose tasks are in Python, beside the runners that its author might pick."""

from dataclasses import replace

from ..answers import lines_by_key
from ..contenders import Contender, job, sort_pipe
from ..inputs import MB, Input
from ..workload import Workload

TASKS = "@sources@/python"


def word_counts() -> list[Workload]:
    mapper, reducer = f"{TASKS}/map.py", f"{TASKS}/reduce.py"
    tasks = f"-mapper {mapper} -reducer {reducer}"
    pipe = sort_pipe(lines_by_key, mapper=mapper, reducer=reducer)
    madoop = f"@venv@/madoop -input @input@ -output @output@ {tasks} -numReduceTasks @cores@"
    mrjob = (
        f"env TASKS={TASKS} @venv@/python {TASKS}/with_mrjob.py -r local --no-conf"
        " --no-bootstrap-mrjob --num-cores @cores@ --output-dir @output@ @input@"
    )
    runners = (
        Contender("madoop", madoop, lines_by_key),
        Contender("mrjob local", mrjob, lines_by_key),
    )
    plain = Workload(
        "python",
        "a word count of 50 MB in Python",
        Input("words", 50 * MB),
        job(tasks, lines_by_key),
        (pipe, *runners),
    )
    return [plain, plain.spread(replace(pipe, floor=2.1, aim=2.5), *runners)]
