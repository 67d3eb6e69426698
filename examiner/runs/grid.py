"""The exams that repeated `--condition`, `--cell` and `--severity` ask for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from examiner.errors import Refusal
from examiner.exam.conditions import CONDITIONS, cell_under
from examiner.runs.folders import folder_names
from examiner.runs.request import Request

ALL = "all"


def grid_of(
    request: Request, conditions: Sequence[str], cells: Sequence[Path], severities: str | None
) -> dict[str, Request]:
    """A request for each exam, by the name of its folder."""
    levels = _levels(severities)
    names = [each for name in conditions for each in (CONDITIONS if name == ALL else [name])]
    if twice := {name for name in names if names.count(name) > 1}:
        raise Refusal(f"The condition {min(twice)} is given twice. Give each once.")
    chosen: Sequence[str | None] = names or ["noisy" if levels else None]
    files = dict(zip(folder_names([str(cell) for cell in cells]), cells, strict=True))
    grid = {}
    for condition in chosen:
        for label, cell in files.items() or [("", None)]:
            is_noisy = bool(levels) and cell_under(condition, cell).sensor.model == "noisy"
            for level in levels if is_noisy else [None]:
                parts = condition, "" if level is None else f"{level:g}", label * (len(files) > 1)
                asked = replace(request, condition=condition, cell=cell, severity=level)
                grid["-".join(filter(None, parts))] = asked
    if levels and all(asked.severity is None for asked in grid.values()):
        raise Refusal("--severity scales the noisy sensor. Add --condition noisy or cluttered.")
    return grid


def require_paired(grid: dict[str, Request]) -> None:
    """Refuse now whatever would be refused after some of the exams had been sat."""
    chosen = {name: asked.choose() for name, asked in grid.items()}
    (one, (first, _)), *_ = chosen.items()
    seen: dict[str, str] = {}
    for name, (exam, _) in chosen.items():
        if exam.identity.arrangements != first.identity.arrangements:
            raise Refusal(f"{one} and {name} have different families by default. Give --family.")
        if (other := seen.setdefault(exam.identity.fingerprint, name)) != name:
            raise Refusal(
                f"{other} and {name} are the very same exam. Leave one out. A cell file's values "
                "win over a condition's, so one that sets [sensor] can undo the condition."
            )


def _levels(severities: str | None) -> list[float]:
    try:
        levels = [] if severities is None else [float(each) for each in severities.split(",")]
    except ValueError:
        raise Refusal(f"--severity is {severities!r}; give numbers such as 0,0.5,1,2,4.") from None
    if len(set(levels)) < len(levels):
        raise Refusal(f"--severity is {severities!r}. Give each number once, with a point: 0.5.")
    return levels
