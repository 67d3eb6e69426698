"""Changing one clause at a time, to see what each does to the figures and to the ranking."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from examiner.exam.protocol import objection
from examiner.marking.contract import Contract
from examiner.marking.summary import summarise
from examiner.ranking.comparable import require_comparable, short_names
from examiner.runs.loop import Executor
from examiner.runs.rescore import rescore_run
from examiner.runs.saved import SavedRun
from examiner.runs.stored_exam import exam_of
from examiner.scorecard import Record, Summary

ALTERNATIVES: dict[str, tuple[str | float, ...]] = {
    "keep": ("nearest-only", "by-place"),
    "extent": ("whole",),
    "min_visible_pixels": (1000,),
    "min_visible_fraction": (0.5,),
    "min_confidence": (0.5,),
    "min_pixels": (25, 400),
    "merged_share": (0.1, 0.3),
    "rim_band_mm": (4, 16),
    "width_percentile": (90, 100),
    "step": ("fitted",),
}
_MEDIANS = ("place_mm", "width_error_mm", "coverage", "spill", "iou")
_SAME = 1e-9

Figures = dict[str, float | None]


class Variant(Record):
    clause: str | None
    """None for the contract that the others depart from."""
    value: str | float | None
    figures: dict[str, Figures]
    """By run. Counts are shares of the glasses not ignored, measures medians unless named."""
    families: dict[str, dict[str, Figures]]
    """The same, by run and family."""
    ranking: tuple[str, ...]
    """The runs by score, best first."""
    reordered: tuple[str, ...]
    """The figures by which some two runs compare otherwise than before."""


class Sweep(Record):
    contract: Contract
    variants: tuple[Variant, ...]
    left_out: tuple[str, ...]
    """Why some changes could not be tried on this exam."""


def sweep_runs(
    runs: Sequence[SavedRun], contracts: Sequence[Contract], executor: Executor
) -> Sweep:
    named = dict(zip(short_names(runs), runs, strict=True))
    require_comparable(
        {
            name: run.settings.model_copy(update={"contract": contract})
            for (name, run), contract in zip(named.items(), contracts, strict=True)
        }
    )
    base, exam = contracts[0], exam_of(runs[0])
    changes = [change for change in _changes(base) if not objection(exam, change[2])]
    variants: list[Variant] = []
    for done, (clause, value, contract) in enumerate([(None, None, base), *changes]):
        executor.progress("clauses", done, len(changes) + 1)
        marked = {name: _marked(run, contract, executor) for name, run in named.items()}
        figures = {name: whole for name, (whole, _) in marked.items()}
        variants.append(
            Variant(
                clause=clause,
                value=value,
                figures=figures,
                families={name: families for name, (_, families) in marked.items()},
                ranking=tuple(sorted(figures, key=lambda name: -(figures[name]["score"] or 0))),
                reordered=tuple(_reordered(variants[0].figures, figures)) if variants else (),
            )
        )
    why = dict.fromkeys(objection(exam, contract) for *_, contract in _changes(base))
    return Sweep(contract=base, variants=tuple(variants), left_out=tuple(filter(None, why)))


def _changes(base: Contract) -> Iterator[tuple[str, str | float, Contract]]:
    for clause, field in Contract.model_fields.items():
        for value in (field.default, *ALTERNATIVES[clause]):
            if value != getattr(base, clause):
                yield clause, value, Contract(**vars(base) | {clause: value})


def _marked(
    run: SavedRun, contract: Contract, executor: Executor
) -> tuple[Figures, dict[str, Figures]]:
    """The whole exam's figures, and each family's."""
    quiet = replace(executor, progress=Executor().progress)
    with TemporaryDirectory(prefix="examiner-") as scratch:
        again = rescore_run(run, contract, Path(scratch), quiet, coco=False)
        families = {name: _figures(each) for name, each in again.overview.families.items()}
        return _figures(summarise(again.marks())), families


def _figures(summary: Summary) -> Figures:
    counts = summary.counts
    glasses = counts.put_out - counts.ignored
    return {
        "score": summary.score,
        **{
            name: getattr(counts, name) / glasses if glasses else None
            for name in ("found", "merged", "split", "false", "fallback")
        },
        **{name: getattr(summary, name).median for name in _MEDIANS},
        **{f"worst_{name}": getattr(summary, name).worst for name in _MEDIANS},
        "mean_place_excess_mm": summary.mean_place_excess_mm,
    }


def _reordered(before: Mapping[str, Figures], after: Mapping[str, Figures]) -> Iterator[str]:
    def order(figures: Mapping[str, Figures], name: str) -> list[int | None]:
        pairs = combinations((each[name] for each in figures.values()), 2)
        return [
            None if a is None or b is None else (a > b + _SAME) - (b > a + _SAME) for a, b in pairs
        ]

    names = next(iter(before.values()))
    return (name for name in names if order(before, name) != order(after, name))
