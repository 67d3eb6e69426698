"""The same tasks on a Dask cluster. Each of its threads keeps a Worker, as a local worker does."""

import pickle
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from examiner.errors import Refusal, install_hint
from examiner.executors.local import AHEAD, Batch, Outcomes, in_order
from examiner.executors.packed import PackedJob, release, require_release
from examiner.executors.task import Job, Outcome, Worker

WAIT_S = 30
"""For the scheduler to answer, and then for a first worker."""
_ORPHAN_POLL_S = 2


_desks: dict[tuple[str, int], tuple[Worker, tempfile.TemporaryDirectory[str]]] = {}
"""On a Dask worker: by packed and thread."""


def _work(packed: PackedJob, batch: bytes) -> list[Outcome] | Refusal:
    """The batch comes pickled, or Dask would search its tuples for tasks."""
    seat = packed.name, threading.get_ident()
    try:
        if seat not in _desks:
            folder = tempfile.TemporaryDirectory(prefix="examiner-")
            _desks[seat] = Worker(packed.unpack(Path(folder.name).resolve())), folder
            _clear_when_forgotten(packed.name)
        return _desks[seat][0].work(pickle.loads(batch))
    except Refusal as refusal:
        return refusal


def _clear(name: str) -> None:
    for seat in [seat for seat in list(_desks) if seat[0] == name]:
        with suppress(KeyError):
            desk, folder = _desks.pop(seat)
            desk.close()
            folder.cleanup()


def _clear_when_forgotten(name: str) -> None:
    """The scheduler drops the packed when its client goes, even by kill -9: then so do we."""
    from distributed import get_worker

    worker = get_worker()

    def watch() -> None:
        while name in worker.data:
            time.sleep(_ORPHAN_POLL_S)
        _clear(name)

    threading.Thread(target=watch, daemon=True).start()


def _held(packed: PackedJob) -> PackedJob:
    return packed


class _Pending:
    def __init__(self, future: Any) -> None:
        self._future = future

    def result(self) -> list[Outcome]:
        reply: list[Outcome] | Refusal = self._future.result()
        if isinstance(reply, Refusal):
            raise reply
        return reply


def connect(address: str) -> Any:
    """A client of a cluster that has workers, all of this release."""
    try:
        from distributed import Client
    except ImportError:
        raise Refusal(f"--scheduler needs Dask. {install_hint('cluster')}") from None
    if "://" in address and not address.startswith(("tcp://", "tls://")):
        raise Refusal(
            f"--scheduler is {address}; give the scheduler's tcp://HOST:PORT, not a page."
        )
    try:
        client = Client(address, timeout=WAIT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(
            f"No Dask scheduler answers at {address}: {error}. Start one with `dask scheduler`, "
            "and give its address as tcp://HOST:PORT."
        ) from None
    try:
        _check_workers(client, address)
    except BaseException:
        client.close()
        raise
    return client


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_S)
    except TimeoutError:
        raise Refusal(f"The cluster has no workers. Start some: dask worker {address}") from None
    # Sent as text, because a worker without this very module could not unpickle a function.
    ask = "__import__('examiner.executors.packed').executors.packed.release()"
    for worker, theirs in client.run(eval, ask, on_error="return").items():
        found = theirs if isinstance(theirs, str) else "missing or of another version"
        require_release(f"The worker at {worker}", found, release())


def on_cluster(job: Job, batches: Iterable[Batch], address: str) -> Outcomes:
    packed = PackedJob.of(job)
    with closing(connect(address)) as client:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        # A task's result, not scattered data, so that it is made again if its worker dies.
        held = client.submit(_held, packed, key=packed.name)
        ahead = AHEAD * max(sum(client.nthreads().values()), 4)

        def submit(batch: Batch) -> _Pending:
            return _Pending(client.submit(_work, held, pickle.dumps(batch), pure=False))

        try:
            yield from in_order(submit, batches, ahead)
        except (KilledWorker, FutureCancelledError, OSError) as error:
            raise Refusal(f"The cluster failed: {error}") from None
        finally:
            if client.status == "running":
                client.run(_clear, packed.name, on_error="ignore")
