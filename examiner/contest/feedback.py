"""An entrant's page. Of the exam it holds only sums; its cards are of public arrangements.

A solution's failures are given in our own words alone, since its words could carry the exam out.
"""

import builtins
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from examiner.answers import Shape
from examiner.contest.folder import PRACTICE, Attempt
from examiner.display.card import Card
from examiner.display.page import page_templates, worst_cards
from examiner.display.verdict import verdicts_of
from examiner.errors import Refusal, counted
from examiner.exam.protocol import Exam
from examiner.mistakes import Mistake
from examiner.plugins.limits import Limits
from examiner.plugins.loader import Fault
from examiner.runs.saved import SavedRun
from examiner.scorecard import Failure

_PRACTICE_CARDS = 3
_CAUSES = {
    "malformed": "an answer that is not a list of masks of the picture's size, or is past a limit",
    "time": "the time limit was passed",
    "memory": "the memory limit was passed",
    "output": "it printed too much",
    "crash": "its process ended",
    "cannot_sit": "it said that it cannot sit this exam",
}
_MISTAKES = {each.name.lower(): each.value for each in Mistake}
_LIMITS = {"picture_s": "--time-limit", "load_s": "--load-limit", "memory_mb": "--memory-limit"}
_NOT_A_SOLUTION = (
    "it must define find(picture), survey(pictures) or load(), and need no options or training"
)
_MOST_KINDS = 3
"""Each line that is shown can carry a few bits of the solution's choosing."""


def feedback_page(attempt: Attempt, earlier: Sequence[Attempt], exam: Exam) -> str:
    run = attempt.run()
    notes = [note for note in run.overview.notes if note in attempt.notes] if run else []
    # Of the overview the template takes figures alone: it also holds doubts and the exam's notes.
    template = page_templates().get_template("feedback.html")
    return template.render(
        attempt=attempt,
        earlier=earlier,
        exam=exam.identity,
        reason=attempt.reason.removesuffix(attempt.advice).rstrip(),
        notes=[note.removesuffix(getattr(note, "advice", "")).rstrip() for note in notes],
        command=attempt.running and _command(attempt, exam),
        shapes=_practice_shapes(attempt),
        overview=run and run.overview,
        verdicts=run and verdicts_of(run),
        cards=list(_practice_cards(attempt)),
    )


def _command(attempt: Attempt, exam: Exam) -> str:
    """Runs the hand-in on public arrangements, within the contest's limits."""
    limits, usual = attempt.running or {}, vars(Limits())
    words = ["examine run --solution", shlex.quote(attempt.path.name), "--first 0 --count 10"]
    words += [f"--condition {exam.identity.condition}"] * bool(exam.identity.condition)
    for name, option in _LIMITS.items():
        if name == "picture_s" or limits[name] != usual[name]:
            words.append(f"{option} {limits[name]:.10g}")
    return " ".join(words)


def _practice_shapes(attempt: Attempt) -> tuple[tuple[int, ...], Shape] | None:
    """A wrong shape and the right one. Numbers from the exam's own run could spell its answers."""
    with suppress(Refusal):
        for answers in SavedRun(attempt.folder / PRACTICE).answers():
            for answer in answers.pictures:
                if answer.failure and answer.failure.shape:
                    return answer.failure.shape, answer.size
    return None


def _practice_cards(attempt: Attempt) -> Iterator[Card]:
    """The worst, without the solution's own text."""
    with suppress(Refusal):  # it sat no practice, or failed it
        run = SavedRun(attempt.folder / PRACTICE)
        for card in worst_cards(run, _PRACTICE_CARDS):
            failures = tuple(
                each.model_copy(update={"reason": _describe(each, attempt.path), "traceback": ""})
                for each in card.marks.failures
            )
            bare = card.marks.model_copy(update={"failures": failures, "doubt_reasons": {}})
            yield replace(card, marks=bare)


def _describe(failure: Failure | Fault, entry: Path) -> str:
    """Such as "ValueError, at line 12". `entry` is the file that was run."""
    name = re.split(r"[:\n]", failure.reason, maxsplit=1)[0]
    known = vars(builtins).get(name)
    is_pythons = isinstance(known, type) and issubclass(known, BaseException)
    error = name if is_pythons else "an exception that is not one of Python's own"
    line = _line(failure.traceback, entry)
    mistake = _MISTAKES.get(failure.mistake or "")
    return (mistake or _CAUSES.get(failure.cause, error)) + (f", at line {line}" if line else "")


def why_stopped(fault: Failure | Fault, entry: Path) -> str:
    """Only a failure on a picture has a station."""
    if isinstance(fault, Failure):
        return (
            f"It failed on all of its first pictures, and was stopped: {_describe(fault, entry)}."
        )
    why = _NOT_A_SOLUTION if fault.cause == "malformed" else _describe(fault, entry)
    return f"It could not be loaded: {why}."


def failures_summed(failures: Iterable[Failure], entry: Path) -> str:
    kinds = Counter(_describe(failure, entry) for failure in failures)
    parts = [f"{words} ({count:,})" for words, count in kinds.most_common(_MOST_KINDS)]
    listed = "; ".join(parts + ["and others"] * (len(kinds) > _MOST_KINDS))
    return listed and f"It failed on {counted(kinds.total(), 'picture')}: {listed}."


def _line(traceback: str, entry: Path) -> int | None:
    """The innermost in the file that was run, if that file has such a line."""
    frame = rf'^  File "{re.escape(str(entry.resolve()))}", line ([0-9]{{1,7}})\b'
    lines = [int(found) for found in re.findall(frame, traceback, re.MULTILINE)]
    if not lines:
        return None
    line = lines[0 if "(most recent call first)" in traceback else -1]
    return line if line <= len(entry.read_bytes().splitlines()) else None
