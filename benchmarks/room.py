"""A `room` picture beside a `clear` one of its size: python benchmarks/room.py [COUNT]"""

import sys
import time

import numpy as np

from examiner import Cell, Evaluator


def seconds(condition, number):
    """A picture's share of its arrangement, with the truth."""
    cell = Cell(camera={"width": 640, "height": 480})
    exam = Evaluator(condition=condition, family="service", arrangement=number, cell=cell)
    began = time.process_time()
    count = len(list(exam.pictures()))
    return (time.process_time() - began) / count


def main(count=12):
    times = [[seconds(name, n) for name in ("clear", "room")] for n in range(count + 1)]
    clear, room = np.mean(times[1:], axis=0)  # the first loads the libraries
    print(f"Processor seconds a picture at 640 × 480, over {count} tables of service:")
    print(f"clear {clear:.2f}   room {room:.2f}   ratio {room / clear:.2f}")
    return room > 2 * clear


if __name__ == "__main__":
    sys.exit(int(main(*map(int, sys.argv[1:]))))
