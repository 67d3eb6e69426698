"""The program that holds a solution, in a process of its own and perhaps another interpreter.

It is run as a script. It makes this copy of `examiner` importable and adds nothing else of our
environment, so the interpreter needs only NumPy.
"""

from __future__ import annotations

import faulthandler
import importlib.util
import os
import queue
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

_GRACE_S = 3


def main() -> None:
    # The messages move to private descriptors, and whatever the solution prints goes to the log.
    requests, replies = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable(all_threads=False)
    sys.dont_write_bytecode = True
    if not importlib.util.find_spec("numpy"):
        sys.exit(f"{sys.executable} has no NumPy. Install it there.")
    _import_examiner()
    from examiner.isolation import wire
    from examiner.plugins import loader

    inbox: queue.SimpleQueue[wire.Message] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    order, _ = inbox.get()
    target = loader.Target(*order["target"])
    try:
        _allow(order["load_s"])
        with loader.imported(target) as module:
            loaded = loader.Loaded(module, target.attribute, order["options"], order["weights"])
            reply = {"surveys": loaded.surveys}, b""
            while True:
                faulthandler.cancel_dump_traceback_later()
                wire.send(replies, *reply)
                header, body = inbox.get()
                _allow(order["picture_s"] * len(header))
                reply = _answer(loaded, header, body)
    except BaseException as error:
        wire.send(replies, {"fault": loader.fault_of(error)._asdict()})


def _allow(seconds: float) -> None:
    """The examiner holds us to the limit. Should it be killed, this timer needs no interpreter."""
    faulthandler.dump_traceback_later(min(seconds + _GRACE_S, threading.TIMEOUT_MAX / 2), exit=True)


def _import_examiner() -> None:
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location("examiner", here.parent / "__init__.py")
    if spec and spec.loader:
        sys.modules["examiner"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["examiner"])


def _answer(loaded: Any, header: Any, body: bytes) -> tuple[Any, bytes]:
    from examiner.isolation import wire

    pictures, began = wire.unpack_pictures(header, body), time.process_time()
    pid, results = os.getpid(), loaded.attempt(pictures)
    if os.getpid() != pid:  # a fork of the solution's, on its way out by sys.exit
        os._exit(0)
    reply = {
        "cpu_seconds": time.process_time() - began,
        "results": [
            {
                "reports": [(r.asserted is not None, r.confidence) for r in result.reports],
                "doubts": result.doubts,
                "fault": result.fault and result.fault._asdict(),
            }
            for result in results
        ],
    }
    masks = (m for result in results for r in result.reports for m in (r.mask, r.asserted))
    return reply, b"".join(wire.pack_mask(mask) for mask in masks if mask is not None)


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[Any]) -> None:
    """Pass requests on. When they end the examiner is done with us, or dead: leave at once."""
    from examiner.isolation import wire
    from examiner.plugins import loader

    with suppress(EOFError, OSError):
        while True:
            inbox.put(wire.receive(requests))
    try:
        frame = sys._current_frames()[threading.main_thread().ident or 0]
        if stack := loader.theirs(traceback.extract_stack(frame)).format():
            os.write(2, "".join(["\nTraceback (where it was stopped):\n", *stack]).encode())
    finally:
        if hasattr(os, "killpg"):  # the solution's own subprocesses go with us
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":  # in a process that the solution spawns with multiprocessing
    _import_examiner()
