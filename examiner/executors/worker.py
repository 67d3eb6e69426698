"""A worker process, and the parent's handle on one. Both ends are ours, so they use pickles.

multiprocessing is not used: it would import the caller's script again in each worker, and leave
the workers running if the parent were killed.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

from examiner.errors import Refusal
from examiner.executors.task import Job, Outcome, Task, Worker
from examiner.isolation.limits import thread_environment

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; from examiner.executors.worker import main; main()"
)


class WorkerProcess:
    """A Worker in another process."""

    def __init__(self, job: Job) -> None:
        threads = job.isolation.threads if job.isolation else 1
        self._job: Job | None = job
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *sys.path],
            env=os.environ | thread_environment(threads),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self._busy = threading.Lock()

    def work(self, tasks: Sequence[Task]) -> list[Outcome]:
        try:
            with self._busy:
                if self._job:
                    _send(self._process.stdin, self._job)
                    self._job = None
                _send(self._process.stdin, tasks)
                reply: list[Outcome] | Exception = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            raise Refusal(f"A worker process ended, with status {self._process.wait()}.") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        with suppress(OSError):
            self._process.stdin.close()
        self._process.wait()
        with self._busy:
            self._process.stdout.close()


def _send(stream: IO[bytes], value: object) -> None:
    stream.write(pickle.dumps(value))
    stream.flush()


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        desk = Worker(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        return
    inbox: queue.SimpleQueue[Sequence[Task]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(inbox, desk), daemon=True).start()
    while True:
        reply: list[Outcome] | Exception
        try:
            reply = desk.work(inbox.get())
        except Exception as error:
            reply = error
        with suppress(OSError):  # the parent is gone, and _listen is about to end us
            _send(replies, reply)


def _listen(inbox: queue.SimpleQueue[Sequence[Task]], desk: Worker) -> None:
    """Pass tasks on. When they end the parent is done with us, or dead: leave at once."""
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        desk.close()
    finally:
        os._exit(0)
