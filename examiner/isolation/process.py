"""Watching over a solution's process: its time, its memory, its output and its end."""

import os
import queue
import secrets
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from examiner.isolation import wire
from examiner.isolation.limits import Limits
from examiner.plugins.loader import MAX_FAULT_TEXT, Fault

TAG = "EXAMINER_PROCESS"
"""Set in the process's environment, so that whatever it starts can be found and ended."""
KEPT_BYTES = 8000
"""Of what is printed over one request: this much of the start, and as much of the end."""
NO_ANSWER = "Its process sent something that is not an answer."
_POLL_S = 0.04
_GRACE_S = 0.5
_MB = 1 << 20


class Stopped(Exception):
    """The process broke a limit or died, and is gone."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def _resident(process: psutil.Process) -> int:
    return process.memory_info().rss


def _fair_share(process: psutil.Process) -> int:
    """Only Linux says how to share pages out."""
    with suppress(psutil.AccessDenied, AttributeError):
        return process.memory_full_info().pss
    return _resident(process)


class Process:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], limits: Limits, folder: Path | None
    ) -> None:
        self.printed = ""
        """What it has printed since the caller last emptied this."""
        self._limits, self._tag = limits, secrets.token_hex(8)
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._replies: queue.SimpleQueue[wire.Message | Exception] = queue.SimpleQueue()
        self._popen = psutil.Popen(
            command,
            env={**env, TAG: self._tag},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is ours to handle
        )
        self._family: list[psutil.Process] = [self._popen]

    def ask(self, request: wire.Message, seconds: float, most_bytes: int) -> wire.Message:
        """Send a request and wait for the reply, or raise Stopped."""
        deadline = time.monotonic() + seconds
        # In a thread, since even sending blocks for good if the other side has hung.
        threading.Thread(target=self._exchange, args=(request, most_bytes), daemon=True).start()
        while True:
            try:
                reply = self._replies.get(timeout=_POLL_S)
                break
            except queue.Empty:
                self._find_family()
                self._hold_to_limits(deadline, seconds)
                if self._popen.poll() is not None and self._replies.empty():
                    raise self._died() from None
        if isinstance(reply, EOFError | OSError):
            raise self._died()
        if isinstance(reply, Exception):
            raise self.stop("malformed", NO_ANSWER)
        self._hold_to_limits(deadline, seconds)
        self._collect_output()
        return reply

    def stop(self, cause: str, reason: str) -> Stopped:
        """End the process, and say why, with the last that it printed: where it had got to."""
        self.end()
        last = self._collect_output()
        start = max(last.rfind("Traceback ("), last.rfind("Fatal Python error"))
        return Stopped(Fault(cause, reason, last[max(start, 0) :][-MAX_FAULT_TEXT:].strip()))

    def end(self) -> None:
        """Leave nothing running. May be called twice, and from any thread."""
        self._find_family()
        try:
            self._popen.stdin.close()  # its cue to say where it is, and leave
            with suppress(psutil.TimeoutExpired):
                self._popen.wait(_GRACE_S)
        finally:
            for process in (*self._family, *self._tagged()):
                with suppress(psutil.Error):
                    process.kill()
            self._popen.wait()

    def _exchange(self, request: wire.Message, most_bytes: int) -> None:
        try:
            wire.send(self._popen.stdin, *request)
            self._replies.put(wire.receive(self._popen.stdout, most_bytes))
        except Exception as error:
            self._replies.put(error)

    def _hold_to_limits(self, deadline: float, seconds: float) -> None:
        limits = self._limits
        # Resident sizes are quick to read, but count what forked processes share many times over.
        if all(self._memory(size) > limits.memory_mb * _MB for size in (_resident, _fair_share)):
            raise self.stop("memory", f"It passed the memory limit of {limits.memory_mb:g} MB.")
        if os.fstat(self._output.fileno()).st_size > limits.output_mb * _MB:
            raise self.stop(
                "output", f"It printed a flood of output: over {limits.output_mb:g} MB."
            )
        if time.monotonic() > deadline:
            raise self.stop("time", f"It passed the time limit of {seconds:g} s.")

    def _memory(self, size: Callable[[psutil.Process], int]) -> int:
        used = 0
        for process in self._family:
            with suppress(psutil.Error):
                used += size(process)
        return used

    def _died(self) -> Stopped:
        try:
            status = self._popen.wait(2)
        except psutil.TimeoutExpired:
            return self.stop("crash", "Its process closed the line to the examiner.")
        # A sandbox reports its process's death by a signal as a shell does, with 128 added.
        for known in signal.Signals:
            if status in (-known, 128 + known):
                meaning = signal.strsignal(known)
                return self.stop("crash", f"Its process crashed: {known.name} ({meaning}).")
        return self.stop("crash", f"Its process exited with status {int(status or 0)}.")

    def _find_family(self) -> None:
        with suppress(psutil.Error):
            self._family = [self._popen, *self._popen.children(recursive=True)]

    def _tagged(self) -> list[psutil.Process]:
        tagged = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(TAG) == self._tag:
                    tagged.append(process)
        return tagged

    def _collect_output(self) -> str:
        size = os.fstat(self._output.fileno()).st_size
        if not size:
            return ""
        self._output.seek(0)
        kept = self._output.read(KEPT_BYTES)
        if size > 2 * KEPT_BYTES:
            kept += f"\n[{size - 2 * KEPT_BYTES:,} bytes left out]\n".encode()
            self._output.seek(size - KEPT_BYTES)
        text = (kept + self._output.read(KEPT_BYTES)).decode(errors="replace")
        self._output.seek(0)
        self._output.truncate()
        self.printed += text
        return text

    def __del__(self) -> None:
        # Only now can no thread be reading either of them.
        self._output.close()
        if hasattr(self, "_popen"):
            self._popen.stdout.close()
