"""What an arrangement costs under each modelled condition, beside an exact one, on one core.

python benchmarks/sensors.py [COUNT]
"""

import sys
import time

from examiner.exam.choose import choose_exam

AIMS = {"exact": "", "noisy": "   aim: at most 5×", "cluttered": ""}


def main(count=100):
    exams = {name: choose_exam(first=0, count=count, condition=name) for name in AIMS}
    keys = exams["exact"].identity.keys()
    seconds = dict.fromkeys(exams, 0.0)
    for key in keys:
        for name, exam in exams.items():  # in turn, so that a busy spell slows them alike
            began = time.process_time()
            exam.scene(key).pictures()
            seconds[name] += time.process_time() - began
    print(f"ms for the layout, the truth and three pictures, over {len(keys)} arrangements")
    for name, spent in seconds.items():
        ms, ratio = 1000 * spent / len(keys), spent / seconds["exact"]
        print(f"{name:10} {ms:5.1f}   {ratio:3.1f}×{AIMS[name]}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
