"""Spreading tasks over workers. Outcomes come back in the tasks' order, whoever finishes first."""

import queue
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

from examiner.executors.task import Job, Outcome, Task, Worker
from examiner.executors.worker import WorkerProcess

AHEAD = 4
"""Batches in hand for each worker: enough to keep it busy, few enough to lose in a crash."""
Batch = Sequence[Task]
Outcomes = Generator[Outcome, None, None]


def in_order(
    submit: Callable[[Batch], Any], batches: Iterable[Batch], ahead: int
) -> Iterator[Outcome]:
    """`submit` returns a future."""
    pending: deque[Any] = deque()
    for batch in batches:
        pending.append(submit(batch))
        if len(pending) >= ahead:
            yield from pending.popleft().result()
    while pending:
        yield from pending.popleft().result()


def on_this_machine(job: Job, batches: Iterable[Batch], workers: int) -> Outcomes:
    """This process is one of the workers, which spares starting and holding another."""
    if workers == 1:
        with closing(Worker(job)) as desk:
            for batch in batches:
                yield from desk.work(batch)
        return
    idle: queue.SimpleQueue[Worker | WorkerProcess] = queue.SimpleQueue()

    def work(batch: Batch) -> list[Outcome]:
        seat = idle.get()
        try:
            return seat.work(batch)
        finally:
            idle.put(seat)

    # Unwound from the bottom: drop waiting batches, end the workers, then wait for the threads.
    with ThreadPoolExecutor(workers) as threads, ExitStack() as stack:
        idle.put(stack.enter_context(closing(Worker(job))))
        for _ in range(workers - 1):
            idle.put(stack.enter_context(closing(WorkerProcess(job))))
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield from in_order(lambda b: threads.submit(work, b), batches, AHEAD * workers)
