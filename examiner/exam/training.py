"""Labelled pictures to learn from. Test numbers are refused."""

import copy
import inspect
import operator
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, Self, Unpack, overload

import numpy as np

from examiner.condition_files import conditions
from examiner.errors import Refusal, unknown
from examiner.exam.choose import FIRST_TEST_NUMBER, refuse_test_cases
from examiner.exam.conditions import cell_under, refuse_held_out
from examiner.exam.example import Example, example_of, picture_hash
from examiner.exam.exported import open_exam
from examiner.exam.protocol import Exam
from examiner.exam.rendered import FAMILIES, RenderedExam, require_feasible
from examiner.identity import identify
from examiner.options import (
    AnyPath,
    DrawOptions,
    OneOrMore,
    Progress,
    checked_options,
    keywords,
    no_progress,
    several,
)
from examiner.scene import Key, Scene
from examiner.scoring.contract import EXTENTS, Extent
from examiner.simulation.cell import Cell, changed_cell

DEFAULT_COUNT = 200
DEFAULT_FAMILIES = ("ordinary", "crowded", "packed")
Vary = Callable[[Cell, np.random.Generator], dict[str, Any]]


class Arrangements:
    """A sequence of each arrangement's examples, which are drawn when they are asked for."""

    def __init__(self, draws: list[Callable[[], list[Example]]]) -> None:
        self._draws = draws

    def __len__(self) -> int:
        return len(self._draws)

    def __getitem__(self, index: int) -> list[Example]:
        return self._draws[operator.index(index)]()


class Examples:
    """The training pictures: iterate, index, slice or take `len`. Make them with `training`.

    Each is drawn when it is asked for. The order is by number, then condition, family and station,
    so any stretch is a fair sample. It can be pickled, so a `DataLoader`'s workers take it.

    Attributes:
        extent: what the labels cover, "visible" or "whole".
        cell: the first condition's cell; None for pictures from a folder.
        conditions: the names that were asked for, if any.
        variations: how `arrangements` was asked to vary the cell, in its functions' own words.
        progress: a solution calls `progress(task, done, total)`; `examine train` draws the bar.

    Example:
        >>> examples = examiner.training(count=10)
        >>> len(examples), len(examples[:-9]), examples[4].picture.station
        (90, 81, 2)
    """

    def __init__(self, exams: Sequence[Exam], extent: Extent) -> None:
        self.extent = extent
        self.cell = exams[0].identity.cell
        self.conditions = tuple(filter(None, (exam.identity.condition for exam in exams)))
        self.variations: list[str] = []
        self.progress: Progress = no_progress
        tables = [(exam, key) for exam in exams for key in exam.identity.keys()]
        self._tables = sorted(tables, key=lambda table: table[1].number)
        self._forms = [_form(*table) for table in self._tables]
        self._starts = [0, *accumulate(form.pictures for form in self._forms)]
        self._indices: Sequence[int] = range(self._starts[-1])
        self._latest: tuple[int, Scene] | None = None
        self._given: set[str] = set()

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Example: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: int | slice) -> Example | Self:
        if not isinstance(index, slice):
            return self._example(self._indices[operator.index(index)], whole_table=False)
        return self._part(self._indices[index])

    def __iter__(self) -> Iterator[Example]:
        in_turn = len(self) > 1 and abs(self._indices[1] - self._indices[0]) == 1
        return (self._example(index, in_turn) for index in self._indices)

    def only(self, *, photographs: bool) -> Self:
        """Those that are photographs, with no depth, or colour and no pose; or else the rest.

        Example:
            >>> len(examiner.training(count=2, condition=["exact", "room"]).only(photographs=True))
            2
        """
        kept = [form.photographs == photographs for form in self._forms]
        return self._part([index for index in self._indices if kept[self._table_of(index)]])

    def without(self, family: str) -> Self:
        """Those of every other family.

        Example:
            >>> len(examiner.training(count=2).without("packed"))
            12
        """
        kept = [key.family != family for _, key in self._tables]
        return self._part([index for index in self._indices if kept[self._table_of(index)]])

    def arrangements(self, vary: Vary | None = None, *, colour: bool | None = None) -> Arrangements:
        """The examples by arrangement: a sequence of lists, each drawn when it is asked for.

        Args:
            vary: draws each arrangement in a cell of its own. `vary(cell, random)` returns changes
                to the cell, as `Cell` takes them. Its docstring goes into training.json.
            colour: if given, only the arrangements with colour pictures, or only those without.

        Example:
            >>> def lower(cell, random):
            ...     return {"stations": [{"position_mm": [480, -260, random.uniform(380, 450)]}]}
            >>> [example] = examiner.training(count=1).arrangements(lower)[0]
            >>> bool(380 <= example.picture.camera.pose[2, 3] <= 450)
            True
        """
        if vary:
            words = " ".join((inspect.getdoc(vary) or "Not described.").split())
            self.variations += [words] * (words not in self.variations)
        used = dict.fromkeys(map(self._table_of, self._indices))
        chosen = (self._tables[n] for n in used if colour in (None, self._forms[n].colour))
        return Arrangements([partial(self._table, *table, vary) for table in chosen])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"progress": no_progress, "_latest": None}

    def _part(self, indices: Sequence[int]) -> Self:
        part = copy.copy(self)
        part._indices, part.progress = indices, self.progress
        return part

    def _table_of(self, index: int) -> int:
        return bisect_right(self._starts, index) - 1

    def _example(self, index: int, whole_table: bool) -> Example:
        """Drawing a whole table at once is quicker, if all its pictures are wanted."""
        which = self._table_of(index)
        (exam, key), station = self._tables[which], index - self._starts[which] + 1
        if isinstance(exam, RenderedExam) and not whole_table:
            return self._give(exam, exam.scene(key, only=station), station)
        if (latest := self._latest) is None or latest[0] != which:
            latest = self._latest = which, exam.scene(key)
        return self._give(exam, latest[1], station)

    def _table(self, exam: Exam, key: Key, vary: Vary | None) -> list[Example]:
        exam = _varied(exam, key, vary) if vary else exam
        scene = exam.scene(key)
        return [self._give(exam, scene, n + 1) for n in range(len(scene.views))]

    def _give(self, exam: Exam, scene: Scene, station: int) -> Example:
        example = example_of(exam, scene, station, self.extent)
        self._given.add(picture_hash(example.picture.grey))
        return example


def pictures_learnt(examples: Examples) -> set[str]:
    """The hashes of those that this process has drawn, and of all that no number stands for."""
    for exam, key in examples._tables:
        if not isinstance(exam, RenderedExam) or key in exam.given:
            examples._table(exam, key, None)
    return examples._given


class _Form(NamedTuple):
    """How many pictures an arrangement has, and of what sort."""

    pictures: int
    colour: bool
    photographs: bool


def _form(exam: Exam, key: Key) -> _Form:
    if cell := exam.identity.cell:
        return _Form(len(cell.stations), cell.uses("look"), not cell.camera.depth)
    first = (scene := exam.scene(key)).picture(1)
    colour = first.colour is not None
    return _Form(len(scene.views), colour, not first.has_depth or (colour and not first.has_pose))


def _varied(exam: Exam, key: Key, vary: Vary) -> Exam:
    """An exam of that one arrangement, in the cell that `vary` makes of this exam's.

    The changes follow from the condition, family and number, so a traced picture is found again in
    the cache. What is not drawn from its number stays as it is, and so does an arrangement that the
    changed cell cannot hold, as when a camera would touch a glass.
    """
    if not isinstance(exam, RenderedExam) or key in exam.given:
        return exam
    name = f"{exam.identity.condition} {key.family}".encode()
    changes = vary(exam.cell, np.random.default_rng([zlib.crc32(name), key.number]))
    cell = changed_cell(exam.cell, changes)
    varied = RenderedExam(identify(cell, [key]), cell)
    refuse_held_out(varied)
    try:
        require_feasible(varied)
    except Refusal:
        return exam
    return varied


@keywords
def training(  # type: ignore[misc]  # its own `condition` may be several
    *,
    extent: Extent = "visible",
    condition: OneOrMore[str] = None,
    layout: OneOrMore[AnyPath] = None,
    exam: AnyPath | None = None,
    **options: Unpack[DrawOptions],
) -> Examples:
    """Labelled pictures: by default, of arrangements 0 to 199 of ordinary, crowded and packed.

    Numbers from 10000 up and a held-out condition, such as `bar`, are refused.

    Args:
        extent: "whole" labels whole silhouettes, with their hidden pixels asserted.
        condition: one or several. Clear glass has no crowded family, and `room` has service alone.
            Traced pictures are kept in your cache folder, at up to 1.6 MB an arrangement.
        layout: JSON files of glasses placed by hand, or a folder of them.
        exam: a labelled folder, such as `examine import` writes, in place of drawn pictures.
        options: ...

    Returns:
        The examples, each drawn when it is asked for.

    Example:
        >>> example = examiner.training(condition="noisy", count=5)[0]
        >>> example.picture.depth_mm.shape, len(example.labels) > 0
        ((240, 320), True)
    """
    exams = training_exams({**options, "condition": condition, "layout": layout, "exam": exam})
    return Examples(exams, check_extent(extent, exams))


def check_extent(extent: object, exams: Sequence[Exam] = ()) -> Extent:
    if not isinstance(extent, str) or extent not in EXTENTS:
        raise unknown("extent", extent, EXTENTS)
    if extent == "whole" and not all(exam.has_silhouettes for exam in exams):
        raise Refusal("The extent whole needs whole masks, and this exam has no mask/.")
    return "whole" if extent == "whole" else "visible"


def training_exams(
    options: Mapping[str, Any],
    count: int = DEFAULT_COUNT,
    families: Sequence[str] = (),
    photographs: int | None = None,
) -> list[Exam]:
    """One for each condition. `count` and `families` serve where the options choose none.

    A condition with families of its own, such as `room`, takes those, and `photographs` of each.
    """
    refuse_test_cases(options.get("layout"))
    chosen, given = checked_options({**options, "condition": None}), options["condition"]
    if not (names := [None] if given is None else several(given)):
        raise Refusal("condition is empty, and so chooses nothing. Give a value, or leave it out.")
    is_numbered = not chosen.keys().isdisjoint({"family", "arrangement", "first", "count"})
    is_numbered |= chosen.keys().isdisjoint({"layout", "exam"})
    exams: list[Exam] = []
    for name in names:
        usual: dict[str, Any] = {}
        if is_numbered and "exam" not in chosen:
            is_clear = cell_under(name, chosen.get("cell")).uses("look")
            own = conditions()[name].families if name else ()
            each = photographs if own and photographs else count
            usual = {} if "arrangement" in chosen else {"first": 0, "count": each}
            usual["family"] = [
                f for f in own or families or DEFAULT_FAMILIES if f != "crowded" or not is_clear
            ]
        exams.append(open_exam(**usual | chosen, condition=name))
        refuse_held_out(exams[-1].exported_from or exams[-1].identity)
        if (highest := max(numbers_shown(exams[-1]), default=0)) >= FIRST_TEST_NUMBER:
            raise Refusal(
                f"Arrangement {highest} is a test number, and nothing may be trained on those. "
                f"Choose numbers under {FIRST_TEST_NUMBER}."
            )
    if len({each.identity.condition for each in exams}) < len(exams):
        raise Refusal("A condition is given twice. Give each once.")
    return exams


def numbers_shown(exam: Exam) -> list[int]:
    """The highest of each span of the examiner's own arrangements, by the exam's records."""
    drawn = exam.exported_from or exam.identity
    return [span.numbers[-1] for span in drawn.arrangements if span.family in FAMILIES]
