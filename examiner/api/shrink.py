"""`shrink`: from a saved run's failure to a small case in a file."""

import shlex
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from examiner.api.saved import saved_run_of
from examiner.api.scorecard import Scorecard
from examiner.display.arrangement import worst_first
from examiner.errors import Refusal, cannot_sit, counted, unknown
from examiner.exam.cases import Case, changes_in
from examiner.exam.choose import FIRST_TEST_NUMBER
from examiner.exam.conditions import refuse_held_out
from examiner.exam.rendered import FAMILIES
from examiner.options import (
    AnyPath,
    KeyOptions,
    Progress,
    RunOptions,
    among,
    checked_options,
    flag,
    no_progress,
)
from examiner.plugins.limits import Limits
from examiner.plugins.solution import resolve
from examiner.plugins.solver import Solver
from examiner.ranking.comparable import describe_spans
from examiner.runs.executor import Executor
from examiner.runs.explained import explained
from examiner.runs.request import Request, contract_for
from examiner.runs.saved import SETTINGS, SavedRun
from examiner.runs.shrink import Table, exam_of_case, scene_of, smallest, tidied
from examiner.runs.task import solver_for
from examiner.scorecard import ArrangementMarks
from examiner.scoring.causes import CAUSES, causes_of, depth_among
from examiner.scoring.mark import Marker
from examiner.settings import as_path
from examiner.simulation.given import from_recipe
from examiner.simulation.meshes import save_meshes

_LEAST_LOSS = 0.01
"""Of an arrangement's score: less than this is no failure."""


@dataclass(frozen=True)
class Shrunk:
    """What `shrink` found. Printed, it is the command's words."""

    file: Path
    arrangement: str
    cause: str
    needed: tuple[str, ...]
    """The glasses, objects and faults without any one of which it does not go wrong so."""
    not_needed: tuple[str, ...]
    runs: int
    """How many tables the solution was given."""
    marks: ArrangementMarks
    """Those of the case."""
    command: str

    def __str__(self) -> str:
        score = self.marks.earnings / self.marks.stake if self.marks.stake else 0
        return (
            f"What goes wrong on {self.arrangement}: {CAUSES[self.cause]}.\n"
            f"Needed for that: {', '.join(self.needed) or 'nothing on the table'}.\n"
            f"Not needed: {', '.join(self.not_needed) or 'nothing could be taken away'}.\n"
            f"After {counted(self.runs, 'run')} of the solution, {self.file} holds "
            f"{counted(len(self.marks.glasses), 'glass')} and scores {100 * score:.1f}.\n"
            f"To test for it: {self.command}"
        )


def shrink(
    run: Scorecard | AnyPath,
    out: AnyPath,
    *,
    arrangement: int | None = None,
    family: str | None = None,
    cause: str | None = None,
    solution: Any = None,
    progress: Progress = no_progress,
) -> Shrunk:
    """Take glasses, objects and faults away from a failure, for as long as it goes wrong alike.

    Args:
        run: a saved run of a solution on drawn pictures: its folder or its scorecard.
        out: the case's file, which must be new. `run` takes it as a `layout`.
        arrangement, family: which one. By default the worst.
        cause: what is to go wrong, such as "merged". By default what costs most there.
        solution: in place of the run's, as when that was a function or has moved.
        progress: called with a task's name, how much of it is done, and how much there is.

    Returns:
        Its `cause`, what was `needed` and `not_needed`, how many `runs`, and the case's `marks`.

    Example:
        >>> def find(picture):
        ...     return [picture.points_mm[..., 2] > 5]
        >>> card = examiner.run(find, arrangement=10038, out="as-one")
        >>> len(examiner.shrink(card, "merge.json", solution=find).needed)
        2
    """
    saved, file = saved_run_of(run), as_path(out, "a case")
    was, whole_cell = saved.settings, saved.settings.exam.cell
    if whole_cell is None:
        raise Refusal(f"{saved.folder} is of imported pictures, so no glass can be taken away.")
    if file.exists() or file.is_symlink():
        raise Refusal(f"{file} already exists; nothing is ever overwritten. Give --out a new file.")
    if file.suffix.lower() != ".json":
        raise Refusal(f"--out is {file}; a case is a .json file, such as cases/merge.json.")
    checked_options({"arrangement": arrangement, "family": family})
    if cause not in (None, *CAUSES):
        raise unknown("cause", cause, CAUSES)
    saved = explained(saved, Executor(progress=progress, label="finding causes"))
    by_depth = depth_among(saved.overview.causes)
    first = _chosen(saved, arrangement, family, cause, by_depth)
    recipe = next(each.recipe for each in saved.labels() if (each.family, each.number) == first.key)
    given = from_recipe((glass.truth for glass in first.glasses), recipe, str(saved.folder))
    name, start = f"{first.family} {first.number}", Table.of(given, whole_cell)
    tried: dict[Any, ArrangementMarks] = {}

    def marks_of(table: Table) -> ArrangementMarks:
        progress("shrinking", len(tried), len(tried) + len(table.parts()) + 1)
        scene = scene_of(table.given, table.cell)
        tried[table.without] = Marker(scene, was.contract, was.locate).mark(solver.answer(scene))
        return tried[table.without]

    with _solver(saved, solution) as solver:
        lost = _lost(now := marks_of(start), by_depth)
        cause = cause or next(iter(_lost(first, by_depth) or lost), None)
        if cause is None or cause not in lost:
            raise Refusal(_nothing_wrong(name, cause, cause in _lost(first, by_depth)))

        def goes_wrong(table: Table) -> bool:
            share = _lost(marks := marks_of(table), by_depth, 0).get(cause, 0)
            if signs := _signs(now, cause):
                return share > 0 and signs <= _signs(marks, cause)
            return share >= lost[cause] / 2

        end = smallest(start, goes_wrong)
    # With its number, the seed would let a weak secret be guessed sooner.
    where = "a secret exam" if was.exam.secret else name
    usual = vars(contract_for({}, exam_of_case(end.given, end.cell, was.exam.condition)))
    case = Case(
        **dict(
            tidied(end.given, end.cell), for_testing=given.for_testing or _is_test(saved, first)
        ),
        about=f"{CAUSES[cause]}, by {Path(solver.solution.name).name} on {where}",
        condition=was.exam.condition,
        cell=changes_in(end.cell, was.exam.condition),
        contract={key: value for key, value in was.contract if value != usual[key]},
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    save_meshes(whole_cell.meshes, file.parent)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(case.text())
    gone = end.without - start.without
    needed, not_needed = (tuple(sorted(map(start.describe, p))) for p in (end.parts(), gone))
    again = ["examine", "run", "--solution", solver.solution.name, *_options(saved)]
    again += ["--layout", str(file)]
    again += ["--require", _requirement(marks := tried[end.without], cause, by_depth)]
    return Shrunk(file, name, cause, needed, not_needed, len(tried), marks, shlex.join(again))


def _chosen(
    run: SavedRun, number: int | None, family: str | None, cause: str | None, by_depth: str | None
) -> ArrangementMarks:
    """The worst of those that fit."""
    fitting = (m for m in run.marks() if number in (None, m.number) and family in (None, m.family))

    def badness(marks: ArrangementMarks) -> Any:
        lost = _lost(marks, by_depth)
        return -lost.get(cause, 0) if cause else not lost, worst_first(marks)

    if worst := min(fitting, key=badness, default=None):
        return worst
    asked = " ".join(str(each) for each in (family, number) if each is not None)
    raise Refusal(f"The run has no {asked}. It holds {describe_spans(run.settings.exam)}.")


def _lost(
    marks: ArrangementMarks, by_depth: str | None, least: float = _LEAST_LOSS
) -> dict[str, float]:
    """The share of the score that each of the solution's faults costs, the largest first."""
    shares = causes_of(marks.losses, by_depth, marks.stake or 1) or {}
    if marks.failures:  # even a picture in which no glass is due
        shares = {"failed": 1.0} | {k: share for k, share in shares.items() if k != "failed"}
    return {cause: share for cause, share in shares.items() if share >= least and cause != "unseen"}


def _signs(marks: ArrangementMarks, cause: str) -> set[object]:
    """What a suite would know it by, and so must stay: the sort of error, or a count."""
    if cause == "failed":
        return {(each.cause, *each.reason.partition(":")[0].split()[:1]) for each in marks.failures}
    count = "false" if cause == "objects" and marks.taken_for_glasses else cause
    return {count} if getattr(marks.counts, count, 0) else set()


def _requirement(marks: ArrangementMarks, cause: str, by_depth: str | None) -> str:
    """One that the case misses now, and meets once that cause is mended."""
    if signs := _signs(marks, cause):
        return f"{'failures' if cause == 'failed' else signs.pop()}==0"
    return f"score>={marks.earnings / marks.stake + _lost(marks, by_depth, 0)[cause] / 2:.3f}"


def _options(run: SavedRun) -> Iterator[str]:
    """Those that the solution had, where they are not the usual. A limit may be what it breaks."""
    usual, asked = Limits(), run.settings.request or {}
    limits = {"time_limit": usual.picture_s, "load_limit": usual.load_s}
    for name, default in (limits | {"memory_limit": usual.memory_mb}).items():
        if asked.get(name) not in (None, default):
            yield f"{flag(name)}={asked[name]:.10g}"
    yield from [f"--python={asked['python']}"] if asked.get("python") else ()
    yield from ["--sandbox"] if asked.get("sandbox") else ()
    yield from (f"--option={key}={value}" for key, value in run.settings.solution.options.items())


def _nothing_wrong(name: str, cause: str | None, did_in_run: bool) -> str:
    if did_in_run:
        return (
            f"{name} no longer goes wrong as it did in the run. The solution has changed since, or "
            "its answers vary. Run it again, and shrink that run."
        )
    what = f"The cause {cause} costs" if cause else "Nothing goes wrong: every cause costs"
    return (
        f"{what} under {100 * _LEAST_LOSS:g} point of 100 on {name}, so there is nothing to keep."
    )


def _is_test(run: SavedRun, marks: ArrangementMarks) -> bool:
    try:
        refuse_held_out(exam := run.settings.exam)
    except Refusal:
        return True
    return bool(exam.secret) or (marks.family in FAMILIES and marks.number >= FIRST_TEST_NUMBER)


@contextmanager
def _solver(run: SavedRun, given: Any) -> Iterator[Solver]:
    """The run's solution, with the options, limits and sandbox that it had there."""
    was, stored = run.settings, run.settings.request
    if stored is None or was.solution.is_floor or cannot_sit(was.notes):
        raise Refusal(
            f"{run.folder} holds no solution's own answers: they are graded files, marked again, "
            "the floor's or none. Give a run that `examine run` made of a solution."
        )
    with run.parsing(SETTINGS):
        spec, began_in = stored["solution"], Path(stored["folder"])
        paths = Request(**among(stored, KeyOptions), exam=stored.get("exam"))
        hidden = (*paths.private(), *map(Path, stored["hidden"]), run.folder.absolute())
        is_function = not isinstance(given, str | Path | None)
        request = Request(**{} if is_function else among(stored, RunOptions))
    if given is None and spec is None:
        raise Refusal(f"{was.solution.name} was a function. Give it again, as `solution`.")
    # Options, module names and the solution's own paths may all be relative to that folder.
    with chdir(began_in if given is None and began_in.is_dir() else "."):
        elsewhere = "python" in request.options
        solution = resolve(
            spec if given is None else given, was.solution.options, elsewhere=elsewhere
        )
        if solution.is_floor:
            raise Refusal("The floor is the exam's own answers. Give a solution.")
        if isolation := request.isolation(Executor(), solution):
            isolation = replace(isolation, hidden=hidden, fingerprint=was.exam.secret)
        with closing(solver_for(solution, solution.weights(), isolation)) as solver:
            yield solver
