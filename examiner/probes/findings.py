"""The clauses that a renderer must keep, and what was found of each."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

FORMAT = 1


class Clause(NamedTuple):
    limit: float
    unit: str


CLAUSES = {
    "axes": Clause(0, "flips"),
    "focal-length": Clause(0.2, "%"),
    "pixel-centres": Clause(0.1, "px"),
    "depth": Clause(0.1, "mm"),
    "units": Clause(0.5, "%"),
    "id-edges": Clause(0, "px"),
    "depth-edges": Clause(0, "px"),
    "outlines": Clause(0.1, "px"),
    "hidden-parts": Clause(0, "px"),
    "instants": Clause(0.25, "px"),
    "counted-area": Clause(10, "px"),
    "scene": Clause(0, "px"),
    "10038-ids": Clause(0.5, "%"),
    "10038-places": Clause(0.5, "mm"),
}
"""docs/renderers.md explains each."""


@dataclass(frozen=True)
class Finding:
    clause: str
    status: Literal["holds", "broken", "untested"]
    measured: float | None
    """The size of the departure from the clause, in the clause's unit."""
    detail: str


def judged(clause: str, measured: float, fault: str, otherwise: str = "") -> Finding:
    """The finding for a measurement, with the words for a broken clause or a kept one."""
    if measured <= CLAUSES[clause].limit:
        return Finding(clause, "holds", float(measured), otherwise)
    return Finding(clause, "broken", float(measured), fault)


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...]
    """One for each clause."""

    @property
    def broken(self) -> list[str]:
        return [each.clause for each in self.findings if each.status == "broken"]

    @property
    def passed(self) -> bool:
        return all(each.status == "holds" for each in self.findings)

    def as_json(self) -> dict[str, Any]:
        clauses = [asdict(each) | CLAUSES[each.clause]._asdict() for each in self.findings]
        return {"format": FORMAT, "passed": self.passed, "broken": self.broken, "clauses": clauses}
