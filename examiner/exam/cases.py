"""Cases: layout files that also name their condition, cell and contract. `shrink` writes them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from examiner.errors import reading
from examiner.exam.conditions import cell_under
from examiner.settings import checked, read_json
from examiner.simulation.cell import Cell, changed_cell, values_of
from examiner.simulation.given import Given
from examiner.simulation.mesh_files import naming_no_file
from examiner.simulation.meshes import load_meshes


class Case(Given):
    """A layout file. Its condition, cell and contract serve where the command gives none."""

    about: str = ""
    condition: str | None = None
    cell: dict[str, Any] = Field({})
    """Its changes to the condition's cell."""
    contract: dict[str, Any] = Field({})

    @property
    def given(self) -> Given:
        return Given.model_construct(**{name: getattr(self, name) for name in Given.model_fields})

    def setting(self, asked: Mapping[str, Any]) -> str:
        """Equal for cases that can be one exam, when the command gives these options."""
        own = {"cell": self.cell, "contract": self.contract}
        own = {name: values for name, values in own.items() if name not in asked}
        return json.dumps([asked.get("condition", self.condition), own], sort_keys=True)

    def text(self) -> str:
        """As JSON, with a line for each glass and object."""
        values: dict[str, Any] = {"about": self.about, "condition": self.condition}
        values |= {"cell": self.cell, "contract": self.contract, "seed": self.seed}
        values = {name: value for name, value in values.items() if value not in (None, {})}
        lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in values.items()]
        for name, solids in (("glasses", self.glasses), ("others", self.others or ())):
            entries = ",".join(f"\n  {json.dumps(each.entry())}" for each in solids)
            lines.append(f'"{name}": [{entries}]')
        lines += [f'"{name}": {json.dumps(value)}' for name, value in self.origin().items()]
        return "{\n " + ",\n ".join(lines) + "\n}\n"


def read_case(path: Path) -> Case:
    return checked(Case, read_json(path), f"Layout file {path}")


def cell_of(case: Case, file: Path, condition: str | None) -> Cell:
    """Its cell under that condition. Meshes are read from beside the file."""
    with reading(f"Layout file {file}"):
        cell = changed_cell(cell_under(condition), naming_no_file(case.cell), "cell")
        load_meshes(cell.meshes, file.parent)
    return cell


def changes_in(cell: Cell, condition: str | None) -> dict[str, Any]:
    """The least from which `cell_of` makes that cell."""
    preset = {"camera": {"preset": cell.camera.preset}} if cell.camera.preset else {}
    under = values_of(changed_cell(cell_under(condition), preset))
    under["camera"]["preset"] = None
    changes = _unlike(values_of(cell), under)
    return dict(json.loads(json.dumps(changes, default=lambda mesh: mesh.stored())))


def _unlike(values: Mapping[str, Any], under: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _unlike(value, under.get(key) or {}) if isinstance(value, dict) else value
        for key, value in values.items()
        if value != under.get(key)
    }
