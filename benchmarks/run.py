"""`examine run`: start-up, a second worker, ten times the exam, and the main job.

python benchmarks/run.py [start | workers | size | clear | main]...
"""

import sys
import tempfile
from pathlib import Path

from timing import EXAMINE, side_by_side

RULES = [EXAMINE, "run", "--solution=rules"]


def compare(commands, rounds, memory=False):
    """Print each command's cost, and its ratio to the first's."""
    costs = side_by_side(commands, rounds, memory)
    first = next(iter(costs.values()))
    for name, each in costs.items():
        line = f"{name:34} {each.seconds:6.2f} s {each.seconds / first.seconds:5.2f}×"
        if memory:
            line += f" {each.peak_mb:6.0f} MB {each.peak_mb / first.peak_mb:5.2f}×"
        print(line)


def start():
    commands = {
        "import numpy, cv2": [sys.executable, "-c", "import numpy, cv2"],
        "examine --help": [EXAMINE, "--help"],
        "rules on 10038": [*RULES, "--arrangement=10038"],
    }
    compare(commands, rounds=15)


def workers():
    compare({f"rules, --workers {n}": [*RULES, "--count=250", f"--workers={n}"] for n in (2, 1)}, 3)


def size():
    commands = {f"rules, {2 * n:,} arrangements": [*RULES, f"--count={n}"] for n in (100, 1000)}
    compare(commands, rounds=1, memory=True)


def clear():
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name, "mine.py") for name in "abc"]
        for file, above_mm in zip(files, (10, 20, 30), strict=True):
            file.parent.mkdir()
            file.write_text(
                f"def find(picture):\n    return picture.points_mm[..., 2] > {above_mm}"
            )
        exam = [EXAMINE, "run", "--condition=clear", "--count=20"]
        commands = {
            f"{n} quick under clear": [*exam, *(f"--solution={file}" for file in files[:n])]
            for n in (1, 3)
        }
        compare(commands, rounds=1)


def main():
    compare({"trained, standard exam": [EXAMINE, "run", "--solution=trained"]}, 3, memory=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, workers, size, clear, main)}
    for name in sys.argv[1:] or parts:
        parts[name]()
