"""Set and mark an exam for methods that find drinking glasses.

These names are the whole public API. Each is imported on first use, so a solution that takes
only `Picture`, `Report` and `Doubt` from here needs nothing but NumPy.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from examiner.api.evaluator import Evaluator as Evaluator
    from examiner.api.marking import grade as grade
    from examiner.api.marking import rescore as rescore
    from examiner.api.marking import run as run
    from examiner.api.robot import Finder as Finder
    from examiner.api.robot import LocatedGlass as LocatedGlass
    from examiner.api.robot import load as load
    from examiner.api.robot import locate as locate
    from examiner.api.robot import unseen as unseen
    from examiner.api.saved import compare as compare
    from examiner.api.saved import open_run as open_run
    from examiner.api.scorecard import Scorecard as Scorecard
    from examiner.api.shrink import shrink as shrink
    from examiner.errors import CannotSit as CannotSit
    from examiner.errors import Refusal as Refusal
    from examiner.exam.example import Example as Example
    from examiner.exam.training import Examples as Examples
    from examiner.exam.training import training as training
    from examiner.picture import Camera as Camera
    from examiner.picture import Doubt as Doubt
    from examiner.picture import Picture as Picture
    from examiner.picture import Report as Report
    from examiner.scoring.contract import Contract as Contract
    from examiner.scoring.unseen import Unseen as Unseen
    from examiner.simulation.cell import Cell as Cell

__version__ = "0.3.0"
_HOMES = {
    "api.evaluator": ["Evaluator"],
    "api.marking": ["grade", "rescore", "run"],
    "api.robot": ["Finder", "LocatedGlass", "load", "locate", "unseen"],
    "api.saved": ["compare", "open_run"],
    "api.scorecard": ["Scorecard"],
    "api.shrink": ["shrink"],
    "errors": ["CannotSit", "Refusal"],
    "exam.example": ["Example"],
    "exam.training": ["Examples", "training"],
    "picture": ["Camera", "Doubt", "Picture", "Report"],
    "scoring.contract": ["Contract"],
    "scoring.unseen": ["Unseen"],
    "simulation.cell": ["Cell"],
}
__all__ = sorted(name for names in _HOMES.values() for name in names)

# In a checkout, arrangements/ and solutions/ stand beside this folder instead of inside it.
if not Path(__file__).with_name("arrangements").is_dir():
    __path__.append(str(Path(__file__).parent.parent))


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"examiner.{module}"), name)
    raise AttributeError(f"examiner has no {name!r}; it offers {', '.join(__all__)}")


def __dir__() -> list[str]:
    return __all__
