#!/usr/bin/env python3
"""The mapper of a word count, as tutorials write it."""

import sys

for line in sys.stdin:
    for word in line.split():
        sys.stdout.write(f"{word}\t1\n")
