"""Write the tables of docs/results.md and the README from saved runs.

    python benchmarks/results.py RUNS

RUNS holds the folders that the commands on that page make. Each table stands between two
comments, such as <!-- scores --> and <!-- /scores -->, and the text around them is left alone.
"""

import argparse
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import examiner
from examiner import Contract, Refusal
from examiner.display.table import table_grids
from examiner.exam.choose import choose_exam
from examiner.ranking.rank import make_table
from examiner.runs.compare import entrants_of, runs_in
from examiner.runs.saved import SavedRun
from examiner.scorecard import Breakdown, Summary

PAGE = Path(__file__).parent.parent / "docs" / "results.md"
README = PAGE.parents[1] / "README.md"
SOLUTIONS = ("rules", "trained", "borrowed", "finetuned", "keeper", "transformer")
FAMILIES = ("ordinary", "crowded")
# The book's method; found per 100, ordinary and crowded; merged per 100, crowded;
# coverage and spill in per cent, ordinary.
PUBLISHED = {
    "rules": ("written rule", 100.0, 73.0, 10.7, 99.1, 0.0),
    "trained": ("network from scratch", 64.1, 74.6, 0.6, 98.3, 1.6),
    "borrowed": ("YOLO26-seg as downloaded", 6.4, 2.1, 0.0, 95.2, 3.3),
    "finetuned": ("YOLO26-seg, fine-tuned", 99.4, 72.0, 0.8, 99.7, 4.6),
    "keeper": ("SAM 2 with a keeper", 83.0, 73.6, 0.0, 97.2, 0.0),
    "transformer": ("RF-DETR-Seg, fine-tuned", 96.4, 81.9, 1.4, 96.6, 0.0),
    "floor": ("perfect masks", None, 86.4, None, None, None),
}

Runs = dict[str, SavedRun]


def opened(folder: Path, contract: Contract) -> Runs:
    """The six runs, if each is of the exam and contract that the page says."""
    exam = choose_exam(family=FAMILIES, count=20).identity
    runs = {name: SavedRun(folder / name) for name in SOLUTIONS}
    for name, run in runs.items():
        card = run.overview
        if (card.solution.name, card.exam, card.contract) != (name, exam, contract):
            raise Refusal(
                f"{run.folder} is not a run of {name} with the exam and contract that "
                f"{PAGE.name} gives. Make it with the command on that page."
            )
    return runs


def as_markdown(*folders: Path, without: str = "") -> dict[str, str]:
    """Of all the runs in the folders: a table for each figure, and what must be read with them."""
    runs = sorted(card.parent for each in folders for card in each.glob("**/scorecard.json"))
    runs = [run for run in runs if run.name != without]
    grids = table_grids(make_table(entrants_of(runs_in(runs))), {})
    said = " ".join(grids.pop("remarks").remarks[:-1])  # the last is the key
    made = {name: grid.markdown().splitlines() for name, grid in grids.items()}
    rows = {name: "\n".join(row for row in each if row[:1] == "|") for name, each in made.items()}
    return rows | {"remarks": said}


def marks(runs: Runs, family: str, floor: str = "floor") -> dict[str, Breakdown]:
    """Each run's marks, then the floor's, which every run of one exam shares."""
    families = {name: run.overview.families[family] for name, run in runs.items()}
    return {**families, floor: next(iter(families.values())).floor}


def figure(value: float | None, scale: float = 1, digits: int = 1) -> str:
    return "–" if value is None else f"{value * scale:.{digits}f}"


def per_100(summary: Summary, count: str) -> str:
    return figure(getattr(summary.counts, count) / summary.counts.put_out, 100)


def table(heads: Iterable[str], rows: Iterable[Iterable[Any]], labels: int = 1) -> str:
    heads = list(heads)
    rule = ["---"] * labels + ["--:"] * (len(heads) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heads, rule, *rows])


def scores(runs: Runs, family: str) -> str:
    columns: dict[str, Callable[[Summary], Any]] = {
        "score %": lambda s: figure(s.score, 100),
        "outlined per 100": lambda s: per_100(s, "outlined"),
        "found per 100": lambda s: per_100(s, "found"),
        "merged": lambda s: s.counts.merged,
        "split": lambda s: s.counts.split,
        "false": lambda s: s.counts.false,
        "coverage %": lambda s: figure(s.coverage.median, 100),
        "spill %": lambda s: figure(s.spill.median, 100),
        "place mm": lambda s: figure(s.place_mm.median),
    }
    summaries = marks(runs, family)
    rows = [[name, *(cell(s) for cell in columns.values())] for name, s in summaries.items()]
    return table([f"{family}, {summaries['floor'].counts.put_out} glasses", *columns], rows)


def costs(folder: Path) -> str:
    runs = [SavedRun(card.parent) for card in folder.glob("**/scorecard.json")]

    def row(name: str) -> list[str]:
        own = {r.overview.exam.condition: r for r in runs if r.overview.solution.name == name}
        timings = [own[each].settings.timing for each in ("exact", "noisy", "clear", "dining")]
        seconds = [
            figure(each.cpu_seconds / each.pictures if each else None, digits=3) for each in timings
        ]
        weights = own["exact"].overview.solution.weights_hash
        return [name, *seconds, f"`{weights}`" if weights else "–"]

    heads = ["", "s a picture: exact", "noisy", "clear", "dining", "weights' hash"]
    return table(heads, map(row, SOLUTIONS))


def published(runs: Runs) -> str:
    ordinary, crowded = (marks(runs, family) for family in FAMILIES)
    rows = []
    for name, (method, *theirs) in PUBLISHED.items():
        ours = [
            per_100(ordinary[name], "found"),
            per_100(crowded[name], "found"),
            per_100(crowded[name], "merged"),
            figure(ordinary[name].coverage.median, 100),
            figure(ordinary[name].spill.median, 100),
        ]
        cells = [f"{our} ({figure(their)})" for our, their in zip(ours, theirs, strict=True)]
        rows.append([name, method, *cells])
    heads = ["found, ordinary", "found, crowded", "merged, crowded", "coverage %", "spill %"]
    return table(["ours", "(published)", *heads], rows, labels=2)


def asserted() -> str:
    """Perfect whole silhouettes, with their hidden pixels named and without."""
    choice, rows = {"family": "crowded", "first": 0, "count": 100}, []
    for named in (True, False):
        exam = examiner.Evaluator(**choice, set={"extent": "whole"}, coco=False)
        examples = examiner.training(**choice, extent="whole")
        for (name, _), example in zip(exam.pictures(), examples, strict=True):
            exam.add(name, [each if named else each.mask for each in example.labels])
        s = exam.scorecard().overall
        counts = per_100(s, "found"), s.counts.merged, s.counts.split
        errors = (figure(end) for each in (s.place_mm, s.width_error_mm) for _, end in each)
        rows.append(["named" if named else "not named", figure(s.score, 100), *counts, *errors])
    heads = ["score %", "found per 100", "merged", "split", "place mm", "worst"]
    return table(["asserted pixels", *heads, "width error mm", "worst"], rows)


def tables(folder: Path) -> dict[str, str]:
    six = as_markdown(folder / "six")
    # rules cannot sit a photograph, real or drawn, which would make the two seem more alike.
    proof = as_markdown(folder / "six", folder / "real", folder / "older", without="rules")
    plain = opened(folder / "standard", Contract())
    return {
        **{f"six-{name}": six[name] for name in ("score", "placed", "remarks")},
        **{f"proof-{name}": proof[name] for name in ("score", "likeness-2")},
        "scores": "\n\n".join(scores(plain, family) for family in FAMILIES),
        "costs": costs(folder / "six"),
        "published": published(opened(folder / "by-place", Contract(keep="by-place"))),
        "asserted": asserted(),
    }


def filled(page: str, made: dict[str, str]) -> str:
    for name, text in made.items():
        found = re.search(rf"<!-- {name} -->(.*?)<!-- /{name} -->", page, re.DOTALL)
        if not found:
            raise Refusal(f"The page has no <!-- {name} --> and <!-- /{name} -->. Put them back.")
        page = f"{page[: found.start(1)]}\n{text}\n{page[found.end(1) :]}"
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the tables of docs/results.md.")
    parser.add_argument("runs", type=Path, help="the folder of saved runs")
    try:
        made = tables(parser.parse_args().runs)
        PAGE.write_text(filled(PAGE.read_text("utf-8"), made), "utf-8")
        README.write_text(filled(README.read_text("utf-8"), {"table": made["six-score"]}), "utf-8")
    except Refusal as refusal:
        parser.error(str(refusal))


if __name__ == "__main__":
    main()
