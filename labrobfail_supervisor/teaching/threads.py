"""Doing long work on several threads, with its progress shown."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Shows progress through some work, under a title."""
MOST_THREADS = 8

Job = TypeVar("Job")
Result = TypeVar("Result")


def untracked(work: Sequence[Any], title: str) -> Iterable[Any]:
    return work


def in_parallel(
    do: Callable[[Job], Result], jobs: Sequence[Job], track: Track, title: str
) -> Iterator[Result]:
    """Yield the results in order. Few jobs are begun ahead, so an error or Ctrl-C ends it soon."""
    threads, waiting = min(len(os.sched_getaffinity(0)), MOST_THREADS), iter(jobs)
    with ThreadPoolExecutor(threads) as pool:
        begun = deque(pool.submit(do, job) for job in islice(waiting, threads))
        for _ in track(jobs, title):
            result = begun.popleft().result()
            begun.extend(pool.submit(do, job) for job in islice(waiting, 1))
            yield result
