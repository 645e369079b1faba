"""`python_tasks.py map` and `python_tasks.py reduce`: a word count as tutorials write it."""

import sys
from itertools import groupby

if sys.argv[1] == "map":
    for line in sys.stdin:
        for word in line.split():
            sys.stdout.write(f"{word}\t1\n")
else:
    pairs = (line.split("\t") for line in sys.stdin)
    for word, group in groupby(pairs, key=lambda pair: pair[0]):
        sys.stdout.write(f"{word}\t{sum(int(count) for _, count in group)}\n")
