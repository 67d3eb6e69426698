"""A sweep of the contract, as tables and as CSV."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table

from examiner.display.text import NOTHING, describe_contract, fixed, literal, table
from examiner.runs.sweep import Figures, Sweep, Variant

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
    yield "Measures are medians; a dot is a move of under 0.05. --csv has more figures."
    yield from (f"Not tried: {why}" for why in sweep.left_out)
    for run, families in base.families.items():
        for family in families:
            yield from ("", _moves(sweep, run, family))
    if len(base.figures) > 1:
        yield from (
            "",
            literal(f"Ranking on the whole exam, by score: {', '.join(base.ranking)}", "bold"),
        )
        yield _rankings(sweep)


def _moves(sweep: Sweep, run: str, family: str) -> Table:
    base, *changed = (_scaled(variant.families[run][family]) for variant in sweep.variants)
    title = literal(f"{run}, {family}", "bold")
    made = table("", *(header for header, _ in _COLUMNS.values()), title=title)
    made.padding = 0
    made.add_row("as it stands", *map(fixed, base.values()))
    for variant, figures in zip(sweep.variants[1:], changed, strict=True):
        made.add_row(_label(variant), *map(_move, base.values(), figures.values()))
    return made


def _rankings(sweep: Sweep) -> Table:
    base, *changed = sweep.variants
    made = table("", "ranking by score", "other figures reordered", left=3)
    made.columns[0].no_wrap = True
    for variant in changed:
        ranking = ", ".join(variant.ranking)
        if variant.ranking == base.ranking:
            ranking = "a tie is made or broken" if "score" in variant.reordered else "the same"
        shown = (name for name in variant.reordered if _visibly_moved(name, base, variant))
        others = (name.removesuffix("_mm").replace("_", " ") for name in shown)
        made.add_row(
            _label(variant), literal(ranking), ", ".join(n for n in others if n != "score")
        )
    return made


def _label(variant: Variant) -> str:
    value = variant.value
    return f"{variant.clause}={value if isinstance(value, str) else format(value, 'g')}"


def _scaled(figures: Figures) -> Figures:
    values = ((name, figures[name], scale) for name, (_, scale) in _COLUMNS.items())
    return {name: None if value is None else value * scale for name, value, scale in values}


def _visibly_moved(name: str, base: Variant, variant: Variant) -> bool:
    pairs = ((_scaled(base.figures[run]), _scaled(variant.figures[run])) for run in base.figures)
    return name in _COLUMNS and any(_move(a[name], b[name]) != "·" for a, b in pairs)


def _move(before: float | None, after: float | None) -> str:
    if before is None or after is None:
        return NOTHING
    return f"{after - before:+.1f}" if abs(after - before) >= 0.05 else "·"


def sweep_rows(sweep: Sweep) -> Iterator[Sequence[object]]:
    """For CSV, header first: the figures themselves, with shares from 0 to 1."""
    names = next(iter(sweep.variants[0].figures.values()))
    yield ["run", "family", "clause", "value", *names, "rank", "reordered"]
    for variant in sweep.variants:
        for run, figures in variant.figures.items():
            placing = [variant.ranking.index(run) + 1, " ".join(variant.reordered)]
            change = variant.clause, variant.value
            yield [run, "all", *change, *figures.values(), *placing]
            for family, own in variant.families[run].items():
                yield [run, family, *change, *own.values(), None, None]
