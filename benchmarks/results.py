"""Write the tables of docs/results.md from saved runs.

    python benchmarks/results.py RUNS

RUNS holds the folders that the commands on that page make. Each table stands between two
comments, such as <!-- scores --> and <!-- /scores -->, and the text around them is left alone.
"""

import argparse
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from examiner import Contract, Refusal
from examiner.exam.choose import choose_exam
from examiner.runs.saved import SavedRun
from examiner.scorecard import Breakdown, Summary

PAGE = Path(__file__).parent.parent / "docs" / "results.md"
SOLUTIONS = ("rules", "trained", "borrowed", "finetuned", "keeper", "transformer")
FAMILIES = ("ordinary", "crowded")
WHOLE = {"named": "whole/named", "not named": "whole/unnamed"}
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


def opened(folders: dict[str, Path], contract: Contract) -> Runs:
    """The runs, if each is of the standard exam under the contract that the page says."""
    standard = choose_exam(FAMILIES, (), None, None).identity
    runs = {name: SavedRun(folder) for name, folder in folders.items()}
    for name, run in runs.items():
        solution = name if name in SOLUTIONS else "transformer"
        card = run.overview
        if (card.solution.name, card.exam, card.contract) != (solution, standard, contract):
            raise Refusal(
                f"{run.folder} is not a run of {solution} with the exam and contract that "
                f"{PAGE.name} gives. Make it with the command on that page."
            )
    return runs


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
        "found per 100": lambda s: per_100(s, "found"),
        "merged": lambda s: s.counts.merged,
        "split": lambda s: s.counts.split,
        "false": lambda s: s.counts.false,
        "doubts": lambda s: s.counts.doubts,
        "failures": lambda s: s.counts.failures,
        "coverage %": lambda s: figure(s.coverage.median, 100),
        "spill %": lambda s: figure(s.spill.median, 100),
        "place mm": lambda s: figure(s.place_mm.median),
        "floor's place mm": lambda s: figure(s.floor_place_mm.median),
    }
    summaries = marks(runs, family)
    rows = [[name, *(cell(s) for cell in columns.values())] for name, s in summaries.items()]
    return table([f"{family}, {summaries['floor'].counts.put_out} glasses", *columns], rows)


def kinds(runs: Runs, family: str) -> str:
    def cell(summary: Summary) -> str:
        both = f"{figure(summary.coverage.median, 100)}, {figure(summary.spill.median, 100)}"
        return both if summary.counts.found else "–"

    summaries = marks(runs, family)
    names = list(summaries["floor"].by_kind)
    rows = [[name, *(cell(s.by_kind[kind]) for kind in names)] for name, s in summaries.items()]
    return table([family, *names], rows)


def costs(runs: Runs) -> str:
    def row(name: str, run: SavedRun) -> list[str]:
        timing, training = run.settings.timing, run.overview.solution.training
        seconds = figure(timing and timing.cpu_seconds / timing.pictures, digits=3)
        if not training:
            return [name, seconds, "–", "–", "–"]
        arrangements = sum(span["count"] for span in training["arrangements"])
        minutes = figure(training["cpu_seconds"], 1 / 60)
        return [name, seconds, minutes, arrangements, f"`{run.overview.solution.weights_hash}`"]

    heads = ["", "seconds a picture", "minutes to train", "training arrangements", "weights' hash"]
    return table(heads, [row(name, run) for name, run in runs.items()])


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


def asserted(runs: Runs) -> str:
    rows = [
        [
            family,
            name,
            figure(s.score, 100),
            per_100(s, "found"),
            s.counts.merged,
            s.counts.split,
            figure(s.place_mm.median),
            figure(s.place_mm.worst),
            figure(s.width_error_mm.median),
            figure(s.width_error_mm.worst),
        ]
        for family in FAMILIES
        for name, s in marks(runs, family).items()
    ]
    heads = ["score %", "found per 100", "merged", "split", "place mm", "worst"]
    return table(["family", "asserted pixels", *heads, "width error mm", "worst"], rows, labels=2)


def tables(folder: Path) -> dict[str, str]:
    plain = opened({name: folder / name for name in SOLUTIONS}, Contract())
    by_place = {name: folder / "by-place" / name for name in SOLUTIONS}
    whole = opened({name: folder / at for name, at in WHOLE.items()}, Contract(extent="whole"))
    return {
        "scores": "\n\n".join(scores(plain, family) for family in FAMILIES),
        "kinds": "\n\n".join(kinds(plain, family) for family in FAMILIES),
        "costs": costs({**plain, "transformer, extent=whole": whole["named"]}),
        "published": published(opened(by_place, Contract(keep="by-place"))),
        "asserted": asserted(whole),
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
    except Refusal as refusal:
        parser.error(str(refusal))


if __name__ == "__main__":
    main()
