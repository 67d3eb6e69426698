"""Conditions: named changes to the cell that say what the camera meets."""

import json
import re
from collections.abc import Iterator
from inspect import getdoc
from typing import Any

from examiner.condition_files import conditions
from examiner.errors import Refusal, unknown
from examiner.exam.protocol import Exam
from examiner.identity import ExamIdentity
from examiner.settings import AnyPath
from examiner.simulation.cell import (
    CONDITION_TABLES,
    Cell,
    as_cell,
    default_cell_text,
    standard_cell,
    values_of,
)
from examiner.simulation.sensors import Sensor

CONDITIONS = tuple(conditions())


def cell_under(condition: str | None, cell: Cell | AnyPath | None = None) -> Cell:
    """The standard cell, the condition over it, and the user's cell over that."""
    if condition not in (None, *CONDITIONS):
        raise unknown("condition", condition, CONDITIONS)
    return as_cell(cell, conditions()[condition].changes if condition else {})


def is_pure(cell: Cell, condition: str | None) -> bool:
    """Whether it is the standard cell under the condition, with nothing of the user's."""
    return condition in (None, *CONDITIONS) and cell == cell_under(condition)


def cell_text(condition: str | None) -> str:
    """A commented cell file. Without a condition it sets none of `CONDITION_TABLES`."""
    if condition is None:
        return default_cell_text()
    cell, (title, changes, *_) = cell_under(condition), conditions()[condition]
    values = cell.model_dump(exclude_none=True, exclude=set(CONDITION_TABLES))
    lines = [title, "", default_cell_text().rstrip()]
    if changes.keys() & values.keys():  # the commented text has the standard zone and cameras
        lines[2:] = [f"{key} = {_toml(value)}" for key, value in values.items()]
    for name in CONDITION_TABLES:
        table = getattr(cell, name)
        lines += ["", f"# {str(getdoc(table)).splitlines()[0]}", f"[{name}]"]
        for key, value in table.model_dump(exclude_none=True).items():
            meaning = type(table).model_fields[key].description
            lines.append(f"{key} = {_toml(value)}" + f"  # {meaning}" * bool(meaning))
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    """JSON with = for : is TOML. Plain keys need no quotes, nor whole numbers a point."""
    text = json.dumps(value, ensure_ascii=False, separators=(", ", " = "))
    return re.sub(r'"([a-z_]+)"(?= = )|\.0(?=[],}]|$)', r"\1", text)


def refuse_held_out(exam: Exam | ExamIdentity) -> None:
    """For training and labelled exports."""
    identity = exam if isinstance(exam, ExamIdentity) else exam.identity
    for name, condition in conditions().items():
        if condition.held_out and (cell := identity.cell):
            own, held = _differences(cell), _differences(cell_under(name))
            taken = [
                f"{key} = {json.dumps(own[key])}"
                for key in condition.reserved
                if key in own and _acts(cell, key)
                if own[key] == held[key] or not isinstance(own[key], str)
            ]
            if identity.condition == name or taken or is_pure(cell, name):
                cloths = ' The surface "cloth" may be trained on.' * ("surface" in str(taken))
                raise Refusal(
                    f"The condition {name} is held out, and so is any cell with what it holds out "
                    f"({', '.join(taken) or 'its values'}): nothing may be trained on it, and its "
                    "labels are not given. Choose another, or take those values out of the cell."
                    f"{cloths}"
                )


def condition_notes(condition: str | None, cell: Cell) -> Iterator[str]:
    """Say where a condition's name, or a value in the cell, would mislead."""
    if changed := changes_to(condition, cell):
        yield f"The condition {condition} is changed: {', '.join(changed.values())}."
    if idle := [key for key in _differences(cell, condition) if not _acts(cell, key)]:
        yield f"These values of the cell have no effect here: {', '.join(idle)}."
    if cell.sensor.is_hand_held and cell.stations != cell_under("room").stations:
        yield (
            "The camera is hand-held, so of the cell's stations only their number counts. To keep "
            "them, set [sensor] hand_held = false."
        )
    if preset := cell.camera.preset:
        own, usual = dict(cell.camera), cell_under(condition, standard_cell(preset)).camera
        if keys := [key for key, value in usual if own[key] != value]:
            yield f"The preset {preset} is changed: the cell gives its own {', '.join(keys)}."
        if cell.camera.depth and not cell.uses("look"):
            stereo = "" if cell.uses("sensor") else "baseline, nearest reading and "
            yield f"The camera's {stereo}projector would count under clear or bar, but not here."


def changes_to(condition: str | None, cell: Cell | None) -> dict[str, str]:
    """By key, in words: the values that make it another condition than its name says."""
    if cell is None or condition not in CONDITIONS:
        return {}
    return {
        key: f"{key} is {json.dumps(value)}"
        for key, value in _differences(cell, condition).items()
        if _acts(cell, key) and key != "glasses kinds"
    }


def _differences(cell: Cell, condition: str | None = None) -> dict[str, Any]:
    """The cell's values that are not the condition's, by keys such as "sensor severity"."""
    own, pure = values_of(cell), values_of(cell_under(condition, standard_cell(cell.camera.preset)))
    return {
        f"{table} {key}": value
        for table in CONDITION_TABLES
        for key, value in own[table].items()
        if value != pure[table].get(key)
    }


def _acts(cell: Cell, name: str) -> bool:
    """Whether the value of that key has any effect on what a solution is given."""
    table, key = name.split()
    if table == "sensor":
        is_heeded = key in cell.sensor.heeds or key not in Sensor.model_fields
        return key == "model" or (is_heeded and (cell.camera.depth or cell.sensor.lays_table))
    if table == "look" and cell.sensor.lays_table and key in ("surface", "coasters", "stains"):
        return False
    return key == "count" or cell.uses(table)
