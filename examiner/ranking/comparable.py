"""Whether runs may be ranked together, which row and column each takes, and what to call them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from examiner.condition_files import conditions
from examiner.errors import Note, Refusal
from examiner.exam.conditions import CONDITIONS, changes_to
from examiner.exam.rendered import LAYOUT_FAMILY
from examiner.identity import ExamIdentity, fingerprint, identify
from examiner.ranking import TableColumn
from examiner.scene import Key
from examiner.scorecard import ArrangementMarks, SolutionIdentity
from examiner.scoring.contract import Contract
from examiner.scoring.figures import PLACES, figure_named
from examiner.simulation.cell import Cell, standard_cell, values_of

_FLOOR = SolutionIdentity(name="floor", is_floor=True)
_BY_CAMERAS = (
    "The cameras differ, so go by placed. The score counts a false report once in each picture: "
    "one mistake costs more with four stations than with two, and flatters the fewer."
)
_OTHER_SEEDS = "an earlier release gave one's layouts other noise or clutter"
MARKED_AGAIN = "Saved under older rules, and marked again by today's, in memory only: {}."


class Entrant(NamedTuple):
    """What a ranking needs of a run, whether it is saved or in memory."""

    solution: SolutionIdentity
    exam: ExamIdentity
    contract: Contract
    marks: Callable[[], Iterable[ArrangementMarks]]
    floor: Callable[[], Iterable[ArrangementMarks]] | None = None
    folder: Path | None = None
    notes: Sequence[str] = ()
    seconds: tuple[float | None, float | None] = None, None
    """The median and 95th percentile of a picture's time."""
    cell_file: str | None = None
    """Or the folder of its imported pictures."""
    marked_again: bool = False
    name: str | None = None
    """What the caller wants it called."""

    @property
    def cameras(self) -> str | None:
        """A hash of its camera, sensor and stations."""
        return fingerprint(_rig_and_surroundings(self.exam.cell)[0]) if self.exam.cell else None

    @property
    def surroundings(self) -> str:
        """A hash of the rest of its cell, or of its pictures. Each makes a column of its own."""
        cell = self.exam.cell
        return fingerprint(_rig_and_surroundings(cell)[1]) if cell else self.exam.fingerprint

    @property
    def severity(self) -> float | None:
        sensor = self.exam.cell and self.exam.cell.sensor
        return sensor.severity if sensor and sensor.model == "noisy" else None

    @property
    def cell_name(self) -> str:
        if self.exam.cell is None:
            return Path(self.cell_file or "").name or "pictures"
        if self.cell_file:
            return Path(self.cell_file).stem
        usual, _ = _rig_and_surroundings(standard_cell())
        is_usual = self.cameras == fingerprint(usual)
        return "standard" if is_usual else self.exam.cell.camera.preset or "own cell"


def _rig_and_surroundings(cell: Cell) -> tuple[dict[str, Any], dict[str, Any]]:
    """The cell's values in two parts: what a user buys and mounts, and what that then meets."""
    rest = values_of(cell)
    rig = {name: rest.pop(name) for name in ("camera", "stations", "arm", "sensor")}
    met = ("model", "severity", "surroundings", "things")
    rest["sensor"] = {key: rig["sensor"].pop(key) for key in met if key in rig["sensor"]}
    return rig, rest


def is_table(runs: Sequence[Entrant]) -> bool:
    return len({run.surroundings for run in runs}) > 1


class Layout:
    """Runs set out in named rows and columns. Those that cannot be compared are refused.

    `with_floor` adds a row for the floor of each set of cameras. Unless one command
    `asked_together` for the runs, a whole row must show that the columns belong together.
    """

    def __init__(
        self,
        runs: Sequence[Entrant],
        by: str | None,
        with_floor: bool = False,
        asked_together: bool = False,
    ) -> None:
        first = min(runs, key=lambda run: run.exam.cell is None)
        self._by_column = _by_column(runs)
        self.columns = _columns(list(self._by_column.values()))
        self.exam = self.columns[list(self._by_column).index(first.surroundings)].exam
        self.contract = first.contract
        # Where each column has cameras of its own, they are part of it and make no rows.
        self._by_cameras = len({(r.surroundings, r.cameras) for r in runs}) > len(self.columns)
        usual = "placed" if self._by_cameras else "score"
        self.by = usual if by is None else figure_named(by)
        rows = self._rows(runs, with_floor)
        names = names_of([list(row.values()) for row in rows], self._by_cameras)
        self.rows = dict(zip(names, rows, strict=True))
        """By name, each row's runs by the index of their column."""
        own = [{key: _origin(c.exam, key) for key in c.exam.each_key()} for c in self.columns]
        tables = {
            origin: _origin(column.exam, column.exam.table_of(key))
            for column, origins in zip(self.columns, own, strict=True)
            for key, origin in origins.items()
        }
        order = {origin: at for at, origin in enumerate(sorted(tables))}
        self.keys = [Key(family, number) for family, _, number in order]
        """The arrangements of all the columns, each once."""
        self.tables = [tables[origin] for origin in order]
        self.places = [{key: order[origin] for key, origin in each.items()} for each in own]
        """For each column, where each of its arrangements is in `keys`."""
        self.floors = [n for n in names if next(iter(self.rows[n].values())).solution.is_floor]
        self._runs = {self.name_of(r, n): run for r in names for n, run in self.rows[r].items()}
        whole = [len(self.rows[n]) == len(self.columns) for n in names if n not in self.floors]
        any_cell = asked_together or any(whole) or not whole
        require_comparable(self._runs, any_cell=any_cell, by_place=self.by in PLACES)

    def _rows(self, runs: Sequence[Entrant], with_floor: bool) -> list[dict[int, Entrant]]:
        """A solution's runs share a row. Its second run in one column begins another."""
        floors = [
            Entrant(_FLOOR, run.exam, run.contract, run.floor, cell_file=run.cell_file)
            for run in runs
            if with_floor and run.floor
        ]
        # A condition with a camera of its own joins the row of its cell file's other runs.
        own = {name for name, each in conditions().items() if "camera" in each.changes}
        usual = {run.cell_file: run.cameras for run in runs if run.exam.condition not in own}
        rows: dict[Hashable, dict[int, Entrant]] = {}
        for index, run in enumerate([*runs, *floors]):
            who, column = run.solution, list(self._by_column).index(run.surroundings)
            facts = who.name, str(who.options), who.source_hash, who.weights_hash, run.name
            cameras = run.exam.condition in own and usual.get(run.cell_file)
            key = "floor" if who.is_floor else facts, self._by_cameras and (cameras or run.cameras)
            again, is_given = 0, index < len(runs)  # an added floor only fills a gap
            while is_given and column in rows.get((key, again), ()):
                again += 1
            rows.setdefault((key, again), {}).setdefault(column, run)
        return [dict(sorted(row.items())) for row in rows.values()]

    def name_of(self, row: str, column: int) -> str:
        return f"{row} ({self.columns[column].name})" if len(self.columns) > 1 else row

    def notes(self) -> tuple[str, ...]:
        """What bears on the ranks: a changed condition, say, or weights that saw the exam."""
        notes = [_BY_CAMERAS] if self._by_cameras else []
        for column, runs in zip(self.columns, self._by_column.values(), strict=True):
            if changes := _changes(runs):
                notes.append(f"{column.name} is not the standard {column.condition}: {changes}.")
        for name, row in self.rows.items():
            for note in (note for run in row.values() for note in run.notes):
                if isinstance(note, Note) and note.about == "warning":
                    notes.append(f"Warning for {name}: {note.removeprefix('Warning: ')}")
        if older := [name for name, run in self._runs.items() if run.marked_again]:
            notes.append(MARKED_AGAIN.format(", ".join(older)))
        return tuple(dict.fromkeys(notes))


def _origin(exam: ExamIdentity, key: Key) -> tuple[str, str, int]:
    """Equal where two exams hold the same arrangement, and not just one of the same name."""
    is_given = exam.cell is None or key.family == LAYOUT_FAMILY
    return key.family, (exam.content if is_given else exam.secret) or "", key.number


def _with_copies(run: Entrant) -> ExamIdentity:
    """Its exam. Layout files that put out the very same glasses are repeats of one table."""
    if not (run.exam.cell and run.exam.content):
        return run.exam
    tables: defaultdict[Hashable, list[Key]] = defaultdict(list)
    for marks in sorted(run.marks(), key=lambda marks: marks.key):
        glasses = frozenset(fingerprint(glass.truth) for glass in marks.glasses)
        tables[glasses or marks.key].append(marks.key)
    repeats = tuple(tuple(keys) for keys in tables.values() if len(keys) > 1)
    return run.exam.model_copy(update={"repeats": repeats})


def _by_column(runs: Sequence[Entrant]) -> dict[str, list[Entrant]]:
    """The runs by their surroundings: imported pictures, then the conditions in their own order."""
    order = {name: at for at, name in enumerate([None, *CONDITIONS])}

    def place(run: Entrant) -> tuple[int, float]:
        return order.get(run.exam.condition, 99) if run.exam.cell else -1, run.severity or 0

    columns = defaultdict(list)
    for run in sorted(runs, key=place):
        columns[run.surroundings].append(run)
    return columns


def _changes(runs: Sequence[Entrant]) -> str:
    """In words, how all of a column's cells depart from its condition, but for the severity."""
    first, *others = (changes_to(runs[0].exam.condition, run.exam.cell) for run in runs)
    first.pop("sensor severity", None)
    return ", ".join(words for words in first.values() if all(words in o.values() for o in others))


def _columns(columns: Sequence[Sequence[Entrant]]) -> tuple[TableColumn, ...]:
    """Each is called by as little as tells it from the rest."""
    names, heads = [], [runs[0] for runs in columns]
    for run, runs in zip(heads, columns, strict=True):
        name, cells = run.exam.condition or "", ", ".join(sorted({r.cell_name for r in runs}))
        severities = [each.severity for each in heads if each.exam.condition == run.exam.condition]
        if run.severity is not None and set(severities) != {1}:
            name += f" ×{run.severity:g}"
        if severities.count(run.severity) > 1:
            name += f" {cells}"
        elif _changes(runs):
            name += " (changed)"
        names.append(name.strip() or cells)
    return tuple(
        TableColumn(
            name=name,
            condition=exam.condition,
            severity=run.severity,
            exam=exam,
            tables=len(set(map(exam.table_of, exam.each_key()))),
        )
        for run, exam, name in zip(heads, map(_with_copies, heads), _numbered(names), strict=True)
    )


def names_of(rows: Sequence[Sequence[Entrant]], with_cell: bool = False) -> list[str]:
    """A distinct name for each row of runs: its solution's; or else its folder's, or options."""
    titles = [r.name or r.solution.name + f", {r.cell_name}" * with_cell for r, *_ in rows]
    paths = [r.folder.resolve().parts if r.folder and not more else () for r, *more in rows]
    names = []
    for (run, *_), name, path in zip(rows, titles, paths, strict=True):
        rivals = {p for title, p in zip(titles, paths, strict=True) if title == name} - {path}
        if rivals and path:
            depth = 1
            while any(rival[-depth:] == path[-depth:] for rival in rivals):
                depth += 1
            name = "/".join(path[-depth:])
        elif titles.count(name) > 1:
            name += "".join(f" {key}={value}" for key, value in run.solution.options.items())
        names.append(name)
    return _numbered(names)


def _numbered(names: list[str]) -> list[str]:
    """Names that are still alike, as when a run is given twice, gain their place in the list."""
    while len(times := Counter(names)) < len(names):
        names = [f"{name} ({n})" if times[name] > 1 else name for n, name in enumerate(names, 1)]
    return names


def require_one_exam(runs: Sequence[Entrant]) -> list[str]:
    """The runs' names, if they have the same cameras and condition too."""
    names = names_of([[run] for run in runs])
    require_comparable(dict(zip(names, runs, strict=True)))
    return names


def require_comparable(
    runs: Mapping[str, Entrant], *, any_cell: bool = False, by_place: bool = False
) -> None:
    """Refuse runs, given by name, unless they sat one exam under one contract.

    With `any_cell` each column may have its own exam, in which only the cameras may differ.
    Imported pictures may then keep their own step, if nothing is ranked or kept `by_place`.
    """
    firsts: dict[Hashable, str] = {}
    for other, run in runs.items():
        first_of_cell = firsts.setdefault((run.surroundings, run.cameras), other)
        first_of_column = firsts.setdefault(run.surroundings, other)
        first_of_sort = firsts.setdefault(run.exam.cell is None, other)
        for one in (first_of_cell, first_of_column, first_of_sort, next(iter(runs))):
            ours, theirs = runs[one].exam, run.exam
            is_across = any_cell and runs[one].surroundings != run.surroundings
            if any_cell and (cell := ours.cell) and theirs.cell not in (None, cell):
                ours, theirs = (
                    identify(cell, e.keys(), e.secret, e.content) for e in (ours, theirs)
                )
            said = f"{one} and {other} cannot be compared."
            if ours.fingerprint != theirs.fingerprint and not is_across:
                how = next(_unequal(_facts(ours), _facts(theirs), one, other), _OTHER_SEEDS)
                raise Refusal(f"{said} Their exams differ: {how}. Run both on the same exam.")
            clauses = vars(runs[one].contract)
            uses_step = by_place or run.contract.keep == "by-place"
            if is_across and not (ours.cell and theirs.cell) and not uses_step:
                clauses = clauses | {"step": run.contract.step}
            if how := ", ".join(_unequal(clauses, vars(run.contract), one, other)):
                raise Refusal(
                    f"{said} Their contracts differ: {how}. Mark one again under the other's "
                    "contract: examine rescore RUN --set CLAUSE=VALUE"
                )


def _unequal(a: Any, b: Any, one: str, other: str, path: str = "") -> Iterator[str]:
    """In words, each value in which two runs' settings differ."""
    if isinstance(a, dict) and isinstance(b, dict):
        for name in a | b:
            yield from _unequal(a.get(name), b.get(name), one, other, f"{path} {name}".strip())
    elif a != b:
        a, b = ("unset" if each is None else each for each in (a, b))
        yield f"{path} is {a} in {one} and {b} in {other}"


def _facts(exam: ExamIdentity) -> dict[str, Any]:
    """What makes an exam, under the names that a refusal gives them, the broadest first."""
    return {
        "the hash of the layouts or pictures given": exam.content,
        "the condition": exam.condition,
        "the choice of arrangements": describe_spans(exam),
        "the secret": exam.secret and exam.secret[:8],
    } | (exam.cell.model_dump(mode="json") if exam.cell else {})


def describe_spans(exam: ExamIdentity) -> str:
    """Such as "ordinary 10000–10099, crowded 10000–10099"."""
    spans = [
        f"{span.family} {span.first}" + f"–{span.first + span.count - 1}" * (span.count > 1)
        for span in exam.arrangements
    ]
    return ", ".join(spans if len(spans) <= 4 else [*spans[:3], f"and {len(spans) - 3} more"])
