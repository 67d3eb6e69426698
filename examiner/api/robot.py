"""For a robot: a solution on live frames, and from its masks to places. The exam uses the same."""

import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from examiner.answers import Answer
from examiner.errors import CannotSit, Refusal, reading
from examiner.picture import Picture, Report, Zone
from examiner.plugins.solution import resolve
from examiner.plugins.solver import Solver, answer_of, where_it_failed
from examiner.scoring.contract import Contract, is_under
from examiner.scoring.locate import locate_masks
from examiner.scoring.match import areas, in_order_of_content
from examiner.scoring.steps import Known, Location, MaskInPicture
from examiner.scoring.unseen import Unseen, unseen_in


class Finder:
    """A loaded solution, in your own process. `load` makes one.

    Example:
        >>> finder = examiner.load("rules")
        >>> len(finder.find(examiner.training(arrangement=0, family="ordinary")[1].picture))
        4
    """

    def __init__(self, solver: Solver) -> None:
        self._solver = solver

    def survey(self, pictures: Iterable[Picture]) -> list[list[Report]]:
        """Run the solution on one table's pictures, whether it has `survey` or only `find`.

        Args:
            pictures: any number, of any sizes.

        Returns:
            For each picture its reports, checked as in an exam. Doubts are left out.

        Raises:
            Refusal: if the solution fails on a picture, or gives a malformed answer.
            CannotSit: if the pictures lack what it needs.

        Example:
            >>> examiner.load("rules").survey([])
            []
        """
        answers = self._solver.survey(given) if (given := _checked(pictures)) else []
        self._solver.seconds.clear()
        for failure in filter(None, (answer.failure for answer in answers)):
            if failure.cause == "cannot_sit":
                raise CannotSit(failure.reason)
            name, where = self._solver.solution.name, where_it_failed(failure.traceback)
            raise Refusal(f"{name} failed on picture {failure.station}: {failure.reason}{where}")
        return [answer.decoded() for answer in answers]

    def find(self, picture: Picture) -> list[Report]:
        """The same for one picture.

        Args:
            picture: a `Picture`.

        Returns:
            Its reports.

        Example:
            >>> picture = examiner.training(count=1)[0].picture
            >>> examiner.load("rules").find(picture)[0].mask.shape
            (240, 320)
        """
        return self.survey([picture])[0]


def load(solution: Any, /, **options: Any) -> Finder:
    """Load a solution to call on your own frames. It runs as you, with no limits and no sandbox.

    Args:
        solution: a name, "mine.py", "mine.py:function", or a function or object.
        options: handed to the solution, as by `--option`; `weights` names other weights.

    Returns:
        The `Finder`.

    Example:
        >>> finder = examiner.load("trained")
    """
    chosen = resolve(solution, options)
    if chosen.is_floor:
        raise Refusal("The floor is an exam's own answers, and so cannot look at a picture.")
    solver = Solver(chosen, chosen.weights())
    solver.load()
    return Finder(solver)


@dataclass(frozen=True)
class LocatedGlass:
    """A glass that `locate` found; or, with no place, masks that fix none.

    Args:
        x_mm, y_mm: the centre of its body's footprint.
        place_sd_mm: the standard error along any one direction. 95 places in 100 are within 2.45
            of these. It takes in each camera's `error_deg` and `error_mm`.
        height_mm, width_mm: from base to rim, and across the rim. None if the pictures do not tell.
        reports: its masks, each as (index of the picture, index in that picture's answer).
        reason: why it has no place; None if it has one.
        pose: "upright", "inverted", "lying" or "stacked". None if the pictures do not tell.

    Example:
        >>> examiner.LocatedGlass(reports=((0, 2),), reason="it has under 100 pixels").x_mm is None
        True
    """

    x_mm: float | None = None
    y_mm: float | None = None
    place_sd_mm: float | None = None
    height_mm: float | None = None
    width_mm: float | None = None
    reports: tuple[tuple[int, int], ...] = ()
    reason: str | None = None
    pose: str | None = None


def locate(
    pictures: Iterable[Picture],
    answers: Iterable[Any],
    *,
    min_pixels: int = 100,
    min_confidence: float = 0,
) -> list[LocatedGlass]:
    """Work out which masks are one glass, and where each glass stands.

    Args:
        pictures: of one table, each with its camera's pose. Depth is used where it is sound.
        answers: for each picture, whatever `find` may return.
        min_pixels, min_confidence: a report under either is set aside, as in an exam.

    Returns:
        The glasses, from the lowest x; then those with no place. Each report is in just one.

    Example:
        >>> examples = examiner.training(arrangement=0, family="ordinary")
        >>> glasses = examiner.locate([e.picture for e in examples], [e.ids for e in examples])
        >>> sum(glass.x_mm is not None for glass in glasses)
        4
    """
    contract = Contract(min_pixels=min_pixels, min_confidence=min_confidence)
    given, answers = _checked(pictures), list(answers) if isinstance(answers, Iterable) else []
    if len(answers) != len(given):
        raise Refusal(f"Got {len(answers)} answers for {len(given)} pictures. Give one for each.")
    coded = []
    for number, (picture, answer) in enumerate(zip(given, answers, strict=True), 1):
        with reading(f"Picture {number}"):
            picture.camera.require_pose()
            coded.append(answer_of(answer, (picture.grey.shape[0], picture.grey.shape[1])))
    return _locate_coded(given, coded, contract) if given else []


def unseen(
    pictures: Iterable[Picture], glasses: Iterable[LocatedGlass], zone_mm: Zone | None = None
) -> Unseen:
    """Map where the smallest glass could still stand unseen: out of frame, or behind something.

    Args:
        pictures, glasses: what `locate` was given, and what it returned.
        zone_mm: the (least, most) x and y to map. An exam's pictures know their own.

    Returns:
        The map.

    Example:
        >>> picture = examiner.training(count=1)[0].picture
        >>> bool(examiner.unseen([picture], [], zone_mm=((2000, 2100), (0, 100))).mask.all())
        True
    """
    if not (given := _checked(pictures)):
        raise Refusal("Give at least one picture.")
    for picture in given:
        picture.camera.require_pose()
    try:
        ends = np.asarray(given[0].zone_mm if zone_mm is None else zone_mm, float)
    except (TypeError, ValueError):
        ends = np.empty(0)
    if ends.shape != (2, 2) or not (np.isfinite(ends).all() and (ends[:, 0] <= ends[:, 1]).all()):
        raise Refusal("Give where glasses may stand, as in zone_mm=((320, 640), (-440, -80)).")
    located = [
        Location(g.x_mm, g.y_mm, g.width_mm, g.width_mm if g.pose == "lying" else g.height_mm)
        for g in _checked(glasses, LocatedGlass)
        if g.x_mm is not None and g.y_mm is not None
    ]
    return unseen_in((tuple(ends[0]), tuple(ends[1])), given, located)


def _locate_coded(
    pictures: Sequence[Picture], answers: Sequence[Answer], contract: Contract
) -> list[LocatedGlass]:
    masks, names, aside = [], [], []
    for at, (picture, answer) in enumerate(zip(pictures, answers, strict=True)):
        left, shape = dict(enumerate(answer.reports)), answer.size
        for report in in_order_of_content(answer.reports, shape):
            del left[index := next(n for n, each in left.items() if each is report)]
            seen, why = report.seen(shape), None
            if is_under(report.confidence, contract.min_confidence):
                why = f"its confidence is under {contract.min_confidence:g}"
            elif areas([seen], shape)[0] < contract.min_pixels:
                why = f"it has under {contract.min_pixels:,} pixels"
            if why:
                aside.append(LocatedGlass(reports=((at, index),), reason=why))
            else:
                masks.append(MaskInPicture(seen, shape, picture.camera, picture.depth_mm.view))
                names.append((at, index))
    known, glasses = Known.of(contract, pictures[0]), []
    for own, place, why, pose in locate_masks(masks, [at for at, _ in names], known):
        reports = tuple(sorted(names[n] for n in own))
        x_mm, y_mm, width_mm, height_mm, sd_mm = place[:5] if place else (None,) * 5
        glasses.append(LocatedGlass(x_mm, y_mm, sd_mm, height_mm, width_mm, reports, why, pose))
    return sorted(glasses + aside, key=lambda g: (np.inf if g.x_mm is None else g.x_mm, g.reports))


def _checked(items: Any, kind: type = Picture) -> list[Any]:
    given: list[Any] = list(items) if isinstance(items, Iterable) else [None]
    if not all(isinstance(each, kind) for each in given):
        raise Refusal(f"Got {reprlib.repr(items)}; give a list of examiner.{kind.__name__}.")
    return given
