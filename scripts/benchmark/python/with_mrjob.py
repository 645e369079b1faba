"""The same two programs as an mrjob job. This is faster than mrjob's own methods and protocols."""

import os

from mrjob.job import MRJob


class WordCount(MRJob):  # type: ignore[misc]
    def mapper_cmd(self) -> list[str]:
        return [os.environ["TASKS"] + "/map.py"]

    def reducer_cmd(self) -> list[str]:
        return [os.environ["TASKS"] + "/reduce.py"]


if __name__ == "__main__":
    WordCount.run()
