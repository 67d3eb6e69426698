"""The one table of figures. Summaries, rankings, sweeps, `--by` and `--require` all read it."""

import math
import operator
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from examiner.errors import Refusal, unknown
from examiner.scorecard import Counts, Spread, Summary

HIGHER, LOWER = True, False


class Figure(NamedTuple):
    name: str
    """A field of `Summary` or, for a rate, of `Counts`."""
    label: str
    unit: Literal["%", "per 100", "mm"]
    high_is_good: bool
    summed: Literal["score", "rate", "mean", "median"]
    """A rate is a count over the glasses not ignored. Means and medians skip what is unknown."""
    ranks: bool = False
    """Whether `--by` and `--require` take it, and a comparison holds it."""
    least: float = 0.0
    most: float = math.inf

    @property
    def mark(self) -> str:
        """The mark of a glass, or of a table, that it sums."""
        return "earned" if self.summed == "score" else self.name.removeprefix("mean_")

    def of(self, summary: Summary) -> float | None:
        """Its value, or None if nothing is behind it. Shares are 0 to 1."""
        if self.summed == "rate":
            count: int | None = getattr(summary.counts, self.name)
            glasses = summary.counts.put_out - summary.counts.ignored
            return count / glasses if glasses and count is not None else None
        value: Spread | float | None = getattr(summary, self.name)
        return value.median if isinstance(value, Spread) else value


_FIGURES = (
    Figure("score", "score", "%", HIGHER, "score", ranks=True, most=1),
    Figure("outlined", "outlined", "per 100", HIGHER, "rate", ranks=True, most=1),
    Figure("found", "found", "per 100", HIGHER, "rate", ranks=True, most=1),
    Figure("placed", "placed", "per 100", HIGHER, "mean", ranks=True, most=1),
    Figure("right", "tables right", "per 100", HIGHER, "mean", ranks=True, most=1),
    Figure("pose_told", "poses told", "per 100", HIGHER, "mean", most=1),
    Figure("pose_right", "poses right", "per 100", HIGHER, "mean", most=1),
    Figure("merged", "merged", "per 100", LOWER, "rate", ranks=True),
    Figure("split", "split", "per 100", LOWER, "rate"),
    Figure("false", "false", "per 100", LOWER, "rate"),
    Figure("invented", "invented", "per 100", LOWER, "rate"),
    Figure("fallback", "fallback", "per 100", LOWER, "rate"),
    Figure("coverage", "coverage", "%", HIGHER, "median", ranks=True, most=1),
    Figure("spill", "spill", "%", LOWER, "median", ranks=True, most=1),
    Figure("iou", "IoU", "%", HIGHER, "median", ranks=True, most=1),
    Figure("place_mm", "place", "mm", LOWER, "median", ranks=True),
    Figure("floor_place_mm", "paired floor", "mm", LOWER, "median"),
    Figure("place_excess_mm", "median excess", "mm", LOWER, "median"),
    Figure("mean_place_excess_mm", "place excess", "mm", LOWER, "mean", True, least=-math.inf),
    Figure("width_error_mm", "width error", "mm", LOWER, "median"),
    Figure("height_error_mm", "height error", "mm", LOWER, "median"),
)
FIGURES = {figure.name: figure for figure in _FIGURES}
RANKED = tuple(figure.name for figure in _FIGURES if figure.ranks)
MEDIANS = tuple(figure.name for figure in _FIGURES if figure.summed == "median")
PLACES = ("place_mm", "mean_place_excess_mm")
"""Runs are compared by these on the same glasses, or finding only the easy ones would win."""

_TESTS = {">=": "ge", "<=": "le", "==": "eq", "=": "eq", ">": "gt", "<": "lt"}
_FORM = rf"\s*([\w.-]+)\s*({'|'.join(_TESTS)})\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*"


def option_name(name: str) -> str:
    """What a figure is called on the command line, such as "place-excess"."""
    return name.removeprefix("mean_").removesuffix("_mm").replace("_", "-")


def figure_named(given: str, also: Iterable[str] = ()) -> str:
    """The name in `RANKED` that a user means."""
    names = {option_name(name): name for name in (*RANKED, *also)}
    if (name := names.get(option_name(given.lower()))) is None:
        raise unknown("figure", given, names)
    return name


class Requirement(NamedTuple):
    """One `--require`: a bound on a run's figure or count, for a CI job to pass or fail by."""

    text: str
    figure: str
    """A name in `FIGURES`, or "counts." and a field of `Counts`."""
    test: str
    bound: float

    @classmethod
    def read(cls, text: str) -> "Requirement":
        if not (found := re.fullmatch(_FORM, text)):
            raise Refusal(
                f'--require is {text!r}; write it as "score>=0.95", with shares from 0 to 1. '
                "Keep the quotes, or the shell takes > and < for redirections."
            )
        given, bound = found[1].lower(), float(found[3])
        counts = [option_name(name) for name in Counts.model_fields]
        count = option_name(given.removeprefix("counts."))
        if given == "merged" and bound == 1:
            raise Refusal(
                f"--require is {text!r}, which could mean one mask or 100%. For the count write "
                f"counts.merged{found[2]}1; for a share, give a number under 1."
            )
        # found==1 asks for all of the glasses, and merged<=0.05 for a share of them.
        is_share = given in ("found", "outlined") or (given == "merged" and 0 < bound < 1)
        if count in counts and not is_share:
            if bound < 0 or bound % 1:
                raise Refusal(f"--require is {text!r}, but {count} is a count: give 0, 1, 2 or so.")
            return cls(text.strip(), f"counts.{count.replace('-', '_')}", _TESTS[found[2]], bound)
        name = figure_named(given, also=counts)
        if FIGURES[name].unit != "mm" and not 0 <= bound <= 1:
            as_count = f", or the count, counts.{text.strip()}" * (name in counts)
            raise Refusal(
                f"--require is {text!r}, but {found[1]} is a share from 0 to 1. "
                f"Did you mean {found[1]}{found[2]}{bound / 100:g}{as_count}?"
            )
        return cls(text.strip(), name, _TESTS[found[2]], bound)

    def unmet(self, summary: Summary) -> str | None:
        """Why it does not hold. A figure with nothing behind it meets no requirement."""
        figure = FIGURES.get(self.figure)
        value = figure.of(summary) if figure else operator.attrgetter(self.figure)(summary)
        if value is None:
            return f"{self.text} does not hold: the run has no such figure."
        holds = getattr(operator, self.test)(round(value, 12), self.bound)
        return None if holds else f"{self.text} does not hold: it is {value:.6g}."
