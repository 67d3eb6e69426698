"""`run`, `grade` and `rescore` for any number of entrants, each saved in a folder.

The commands and the Python functions both call these.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from examiner.errors import MachineError, Refusal
from examiner.exam.cases import read_case
from examiner.exam.choose import NUMBERING, layout_files
from examiner.exam.conditions import CONDITIONS, cell_under
from examiner.options import (
    BopOptions,
    DrawOptions,
    KeyOptions,
    MarkingOptions,
    Progress,
    among,
    no_progress,
)
from examiner.plugins.solution import rivals_of
from examiner.runs.marking import grade_submissions, rescore_run, resume_run, run_solution
from examiner.runs.request import Request
from examiner.runs.saved import SETTINGS, SavedRun
from examiner.runs.task import shared_scenes
from examiner.runs.writer import Changed, is_leftover, refuse_if_used, require_todays_rules

Batch = dict[str, SavedRun | Refusal]
"""By its name, each entrant's run, or why it has none. A lone one's refusal is raised instead."""
_MOST_CHARACTERS = 60


def run_each(
    solutions: Sequence[Any],
    exams: Mapping[str, Request],
    folder: Path,
    resume: bool,
    progress: Progress = no_progress,
) -> Batch:
    """Each solution sits each exam. With several exams, each has a folder of its name."""
    first, *others = exams.values()
    executor = first.executor(progress)
    if len(solutions) < 2 and not others:
        alone = resume_run if resume else run_solution
        run = alone(solutions[0] if solutions else None, first, folder, executor)
        return {run.settings.solution.name: run}
    if not solutions:
        raise Refusal("To finish a table, repeat its command with --resume in place of --out.")
    homes = {label: folder / label if others else folder for label in exams}
    places = dict(zip(solutions, folder_names(solutions), strict=True))
    first.choose()  # a fault in what they share is refused once, not row by row
    first.isolation(executor)
    if resume:
        _require_same_exams(folder, {homes[label]: exams[label] for label in exams})
    else:
        refuse_if_used(folder)
    batch: Batch = {}
    answers = dict.fromkeys(path for request in exams.values() for path in request.private())
    try:
        for label, request in exams.items():
            elsewhere = [path for path in answers if path not in request.private()]
            with shared_scenes(homes[label]) if len(solutions) > 1 else nullcontext() as scenes:
                for name, place in places.items():
                    hidden = [folder, *rivals_of(name, solutions), *elsewhere]
                    asked = name, request, homes[label] / place, replace(executor, scenes=scenes)
                    row = f"{name} ({label})" if others else name
                    sit = partial(run_solution, *asked, hidden, resume=resume, in_batch=True)
                    batch[row] = _tried(sit)
    except (KeyboardInterrupt, OSError, MachineError) as error:
        again = f"--resume {shlex.quote(str(folder))} and no --out"
        error.__notes__ = [f"What was finished is saved. Repeat the command, with {again}."]
        raise
    return batch


def grade_each(
    hand_ins: Sequence[str], request: Request, folder: Path, progress: Progress = no_progress
) -> Batch:
    pairs = list(zip(map(Path, hand_ins), _folders(hand_ins, folder), strict=True))
    results = list(grade_submissions(pairs, request, request.executor(progress)))
    return _batch(hand_ins, results)


def rescore_each(
    runs: Sequence[SavedRun], request: Request, folder: Path, progress: Progress = no_progress
) -> Batch:
    names, executor = [str(run.folder) for run in runs], request.executor(progress)
    options = among(request.options, MarkingOptions)
    pairs = zip(runs, _folders(names, folder), strict=True)
    return _batch(names, [_tried(partial(rescore_run, *p, executor, **options)) for p in pairs])


def _tried(mark: Callable[[], SavedRun]) -> SavedRun | Refusal:
    try:
        return mark()
    except (Changed, MachineError):
        raise
    except Refusal as refusal:
        return refusal


def _batch(names: Sequence[str], results: Sequence[SavedRun | Refusal]) -> Batch:
    if len(results) == 1 and isinstance(results[0], Refusal):
        raise results[0]
    return dict(zip(names, results, strict=True))


def _folders(names: Sequence[str], folder: Path) -> list[Path]:
    refuse_if_used(folder)
    return [folder / name for name in folder_names(names)] if len(names) > 1 else [folder]


def _require_same_exams(top: Path, batches: Mapping[Path, Request]) -> None:
    """One table must not come to hold the marks of two exams."""
    depth = 1 if top in batches else 2
    # One that broke off before its first run was saved has only empty folders.
    holds_files = any(path.is_file() and not is_leftover(path) for path in top.rglob("*"))
    if not top.is_dir() or (holds_files and not any(top.glob("*/" * depth + SETTINGS))):
        raise Refusal(f"{top} holds no runs of a batch. Give its --out folder, or start afresh.")
    for home, request in batches.items():
        exam, contract = request.choose()
        for file in home.glob(f"*/{SETTINGS}"):
            run = SavedRun(file, unfinished_ok=True)
            require_todays_rules(run)
            if (run.settings.exam, run.settings.contract) != (exam.identity, contract):
                raise Refusal(
                    f"The runs in {home} are of another exam or contract. Give the very options "
                    "that the batch began with."
                )


def exams_of(
    request: Request,
    conditions: Sequence[str],
    cells: Sequence[str],
    severities: str | None,
    folders: Sequence[str] = (),
) -> dict[str, Request]:
    """The exams that repeated options ask for, by the names of the folders for their runs.

    Beside conditions, `folders` are further exams, and the options that draw do not bear on them.
    """
    exams = {}
    if folders and conditions:
        if "secret_file" in request.options:
            raise Refusal(
                "--secret-file cannot be for both --exam and --condition. Run each alone, and "
                "give both folders to examine compare."
            )
        drawn = request.but(**dict.fromkeys(BopOptions.__annotations__))
        exams = _drawn_exams(drawn, conditions, cells, severities)
        request = request.but(**dict.fromkeys(among(request.options, DrawOptions, KeyOptions)))
    elif not folders:
        exams = _drawn_exams(request, conditions, cells, severities)
    else:  # these are then refused, as are all options that draw
        first = (next(iter(each), None) for each in (cells, _levels(severities)))
        request = request.but(cell=next(first), severity=next(first))
    for name, folder in zip(folder_names(folders), folders, strict=True):
        label = next(each for each in numbered(name) if each not in exams)
        exams[label] = request.but(exam=folder)
    return _paired(exams) if len(exams) > 1 else exams


def suite_of(request: Request) -> dict[str, Request]:
    """Cases that differ in their condition, cell or contract, as an exam for each that they name.

    Each is called after its first file. It is empty if the request is for one exam.
    """
    options, groups = request.options, defaultdict(list)
    for file in (
        () if options.keys() & {"exam", *NUMBERING} else layout_files(options.get("layout"))
    ):
        groups[read_case(file).setting(options)].append(str(file))
    if len(groups) < 2:
        return {}
    names, suite = folder_names([files[0] for files in groups.values()]), {}
    for name, files in zip(names, groups.values(), strict=True):
        more = f"+{len(files) - 1}" * (len(files) > 1)
        suite[name + more] = request.but(layout=files)
        suite[name + more].choose()  # refuse now, and not after some have been sat
    return suite


def _drawn_exams(
    request: Request, conditions: Sequence[str], cells: Sequence[str], severities: str | None
) -> dict[str, Request]:
    levels = _levels(severities)
    names = [each for name in conditions for each in (CONDITIONS if name == "all" else [name])]
    if twice := {name for name in names if names.count(name) > 1}:
        raise Refusal(f"The condition {min(twice)} is given twice. Give each once.")
    files = dict(zip(folder_names(cells), cells, strict=True))
    exams = {}
    for given in names or [""]:
        condition = given or "noisy" * bool(levels)
        for label, cell in files.items() or [("", None)]:
            is_noisy = bool(levels) and cell_under(condition, cell).sensor.model == "noisy"
            for level in levels if is_noisy else [None]:
                parts = condition, "" if level is None else f"{level:g}", label * (len(files) > 1)
                asked = request.but(condition=given or None, cell=cell, severity=level)
                exams["-".join(filter(None, parts))] = asked
    if levels and not any("severity" in each.options for each in exams.values()):
        raise Refusal("--severity scales the noisy sensor. Add --condition noisy or cluttered.")
    return exams


def _levels(severities: str | None) -> list[float]:
    try:
        levels = [] if severities is None else [float(each) for each in severities.split(",")]
    except ValueError:
        raise Refusal(f"--severity is {severities!r}; give numbers such as 0,0.5,1,2,4.") from None
    if len(set(levels)) < len(levels):
        raise Refusal(f"--severity is {severities!r}. Give each number once, with a point: 0.5.")
    return levels


def _paired(exams: dict[str, Request]) -> dict[str, Request]:
    """Give all one step, and refuse now what would be refused after some had been sat."""
    chosen = {name: asked.choose() for name, asked in exams.items()}
    firsts: dict[object, str] = {}
    for name, (exam, _) in chosen.items():
        identity, is_folder = exam.identity, "exam" in exams[name].options
        one = name if is_folder else firsts.setdefault(identity.condition, name)
        if identity.arrangements != chosen[one][0].identity.arrangements:
            raise Refusal(f"{one} and {name} have different families by default. Give --family.")
        cell = identity.cell and identity.cell.model_dump_json()
        if (other := firsts.setdefault(cell or identity.fingerprint, name)) == name:
            continue
        if is_folder:
            raise Refusal(f"{other} and {name} would be one column of the table. Leave one out.")
        raise Refusal(
            f"{other} and {name} are the very same exam. Leave one out. A cell file's values "
            "win over a condition's, so one that sets [sensor] can undo the condition."
        )
    contract = max((each for _, each in chosen.values()), key=lambda each: each.step == "outline")
    return {name: asked.but(contract=contract) for name, asked in exams.items()}


def folder_names(given: Sequence[str]) -> list[str]:
    """For each solution or hand-in, a name made of enough of its path to tell it from the rest."""
    paths = [Path(each).absolute().parts[1:] or ("root",) for each in given]
    if twice := [each for each, path in zip(given, paths, strict=True) if paths.count(path) > 1]:
        raise Refusal(f"{twice[0]} is given twice. Give each once.")
    names: list[str] = []
    for path in paths:
        others = [other for other in paths if other != path]
        candidates = [(depth, bare) for bare in (True, False) for depth in range(1, len(path) + 1)]
        depth, bare = next(
            (c for c in candidates if all(_name(path, *c) != _name(o, *c) for o in others)),
            (1, True),
        )
        name = _name(path, depth, bare)[-_MOST_CHARACTERS:].strip("-.") or "run"
        taken = set(map(str.casefold, names))  # some file systems do not tell the cases apart
        names.append(next(each for each in numbered(name) if each.casefold() not in taken))
    return names


def numbered(name: str) -> Iterable[str]:
    """The name, and then the name with -2, -3 and so on."""
    return (name if number == 1 else f"{name}-{number}" for number in count(1))


def _name(path: Sequence[str], depth: int, bare: bool) -> str:
    last = re.sub(r"\.(py|json|gz|zip|toml)\b", "", path[-1]) if bare else path[-1]
    return re.sub(r"[^\w.]+", "-", "-".join([*path[-depth:-1], last]))
