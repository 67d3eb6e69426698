"""A sweep of the contract, as tables and as CSV."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table

from examiner.display.text import NOTHING, describe_contract, fixed, literal, table
from examiner.sitting.sweep import Sweep, Variant

_COLUMNS = {
    "score": ("score\n%", 100),
    "found": ("found\n/100", 100),
    "merged": ("merge\n/100", 100),
    "split": ("split\n/100", 100),
    "false": ("false\n/100", 100),
    "place_mm": ("place\nmm", 1),
    "width_error_mm": ("width\nmm", 1),
    "coverage": ("cover\n%", 100),
    "spill": ("spill\n%", 100),
}
"""Each figure's header, and what it is multiplied by."""


def sweep_parts(sweep: Sweep) -> Iterator[RenderableType]:
    base = sweep.variants[0]
    yield f"Contract: {describe_contract(sweep.contract)}. Each row changes one clause of it."
    yield "Figures are over the whole exam; a dot is a move of under 0.05."
    for run in base.figures:
        yield from ("", _moves(sweep, run))
    if len(base.figures) > 1:
        yield from ("", literal(f"Ranking by score: {', '.join(base.ranking)}", "bold"))
        yield _rankings(sweep)


def _moves(sweep: Sweep, run: str) -> Table:
    base, *changed = sweep.variants
    made = table("", *(header for header, _ in _COLUMNS.values()), title=literal(run, "bold"))
    made.padding = 0
    made.add_row("as it stands", *(fixed(_scaled(base, run, name)) for name in _COLUMNS))
    for variant in changed:
        pairs = ((_scaled(base, run, name), _scaled(variant, run, name)) for name in _COLUMNS)
        made.add_row(_label(variant), *(_move(*pair) for pair in pairs))
    return made


def _rankings(sweep: Sweep) -> Table:
    base, *changed = sweep.variants
    made = table("", "ranking by score", "other figures reordered", left=3)
    made.columns[0].no_wrap = True
    for variant in changed:
        ranking = ", ".join(variant.ranking)
        if variant.ranking == base.ranking:
            ranking = "a tie is made or broken" if "score" in variant.reordered else "the same"
        others = (name.removesuffix("_mm").replace("_", " ") for name in variant.reordered)
        made.add_row(
            _label(variant), literal(ranking), ", ".join(n for n in others if n != "score")
        )
    return made


def _label(variant: Variant) -> str:
    value = variant.value
    return f"{variant.clause}={value if isinstance(value, str) else format(value, 'g')}"


def _scaled(variant: Variant, run: str, name: str) -> float | None:
    value = variant.figures[run][name]
    return None if value is None else value * _COLUMNS[name][1]


def _move(before: float | None, after: float | None) -> str:
    if before is None or after is None:
        return NOTHING
    return f"{after - before:+.1f}" if abs(after - before) >= 0.05 else "·"


def sweep_rows(sweep: Sweep) -> Iterator[Sequence[object]]:
    """For CSV, header first: the figures themselves, with shares from 0 to 1."""
    yield ["run", "clause", "value", *_COLUMNS, "rank", "reordered"]
    for variant in sweep.variants:
        for run, figures in variant.figures.items():
            placing = [variant.ranking.index(run) + 1, " ".join(variant.reordered)]
            yield [run, variant.clause, variant.value, *(figures[n] for n in _COLUMNS), *placing]
