"""`examine run`: start-up, a second worker, ten times the exam, and the main job.

python benchmarks/run.py [start | workers | size | main]...
"""

import sys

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
    for coco in ("--no-coco", "--coco"):
        commands = {
            f"rules, {2 * n:,} arrangements {coco}": [*RULES, f"--count={n}", coco]
            for n in (100, 1000)
        }
        compare(commands, rounds=1, memory=True)


def main():
    compare({"trained, standard exam": [EXAMINE, "run", "--solution=trained"]}, 3, memory=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, workers, size, main)}
    for name in sys.argv[1:] or parts:
        parts[name]()
