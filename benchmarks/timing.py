"""Timing whole processes, side by side."""

import compileall
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

# An editable install may have no bytecode, as an installed package has.
for package in ("examiner", "arrangements", "solutions"):
    compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)

EXAMINE = str(Path(sys.executable).with_name("examine"))


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    """Resident memory, summed over the process and all that it starts. 0 unless asked for."""


def cost(command, memory=False):
    """One run, in an empty folder. Watching memory takes some time of its own."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        began, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                top = psutil.Process(process.pid)
                family = [top, *top.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        status = process.wait()
        seconds = time.perf_counter() - began
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
        return Cost(seconds, peak / 2**20)


def side_by_side(commands, rounds, memory=False):
    """Each named command's median cost. They take turns, so that a busy spell slows them alike."""
    costs = [[cost(command, memory) for command in commands.values()] for _ in range(rounds)]
    return {
        name: Cost(*map(median, zip(*each, strict=True)))
        for name, each in zip(commands, zip(*costs, strict=True), strict=True)
    }
