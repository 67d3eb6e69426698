"""`examine locate`: where the glasses stand, from posed pictures that have no labels."""

import json as json_module
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from examiner.cli import console, import_, options
from examiner.errors import Refusal, reading, unknown
from examiner.options import as_pairs

if TYPE_CHECKING:
    from examiner.api.robot import Finder
    from examiner.captures.capture import Sources
    from examiner.display.located import LocatedTable
    from examiner.scene import Sizes


@options.with_options("option", "cell")
def locate(
    pictures: import_.Pictures,
    camera: Annotated[Path, import_.CAMERA],
    poses: Annotated[Path, import_.POSES],
    solution: Annotated[str, Option(metavar="S", help="A name, mine.py or package.module.")],
    depth: import_.Depth = None,
    depth_scale: import_.DepthScale = None,
    resize_depth: import_.ResizeDepth = False,
    pose_unit: import_.PoseUnit = None,
    kind: Annotated[
        str | None, Option(metavar="NAME", help="The glasses' kind, whose sizes the cell gives.")
    ] = None,
    error_deg: Annotated[float, Option(min=0, max=10, help="How far a pose may be turned.")] = 0,
    error_mm: Annotated[float, Option(min=0, max=100, help="How far a pose may be moved.")] = 0,
    json: options.Json = False,
    figure: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw each table from above.", rich_help_panel=options.OUTPUT),
    ] = None,
    **given: Any,
) -> None:
    """Find the glasses in your own posed pictures, and say where each stands."""
    from examiner.api.robot import load
    from examiner.captures.capture import Sources
    from examiner.display.located import MOST_DRAWN, described, drawn
    from examiner.display.saving import save_figure
    from examiner.simulation.cell import as_cell

    sources = Sources(pictures, depth, camera, depth_scale, resize_depth, poses, pose_unit)
    cell, errors = as_cell(given["cell"]), {"error_deg": error_deg, "error_mm": error_mm}
    if kind is not None and kind not in cell.known_kinds:
        raise unknown("kind", kind, cell.known_kinds)
    if not error_deg + error_mm >= 0:
        raise Refusal("--error-deg and --error-mm take numbers.")
    with console.prints_aside():
        finder = load(solution, **as_pairs(given["option"], "--option"))
        tables = _located(sources, finder, kind or "unknown", cell.sizes(kind or "unknown"), errors)
    if json:
        listed = [{"table": t.name, "pictures": t.stems, "glasses": t.glasses} for t in tables]
        console.write(json_module.dumps({"tables": listed}, indent=1) + "\n")
    else:
        console.show(*(part for each in tables for part in described(each)))
    if figure:
        save_figure(figure, lambda: drawn(tables[:MOST_DRAWN]))
        only = f", of the first {MOST_DRAWN} tables" * (len(tables) > MOST_DRAWN)
        console.note(f"Saved {figure}{only}.")


def _located(
    sources: "Sources", finder: "Finder", kind: str, sizes: "Sizes", errors: dict[str, Any]
) -> list["LocatedTable"]:
    """Poses are checked against the depth first, and against the solution's masks at the end."""
    from examiner.api import robot
    from examiner.captures import agreement
    from examiner.captures.capture import find_captures
    from examiner.captures.checks import Scale
    from examiner.display.located import LocatedTable

    tables, glimpses = [], []
    for name, group in groupby(find_captures(sources), lambda capture: capture.table):
        captures = list(group)
        pictures = [
            replace(
                c.observe().picture(c.camera(), n, kind, sizes),
                camera=replace(c.camera(), **errors),
            )
            for n, c in enumerate(captures, 1)
        ]
        bare = [agreement.glimpse(each, []) for each in pictures]
        with Scale("--depth-scale", bool(sources.depth_scale)) as scale, reading(sources.poses):
            if sources.depth:
                scale.add(bare[0])
            agreement.check_poses([bare])
        with reading(sources.pictures / name):
            answers = finder.survey(pictures)
            glasses = list(map(asdict, robot.locate(pictures, answers)))
            if not (glasses or any(each.has_depth for each in pictures)):
                doubt = "No glass was found, but there is no depth, so the table may not be empty."
                if all(each.colour is None for each in pictures):  # it may only picture the depth
                    raise Refusal(f"{doubt} Give --depth, or colour pictures.")
                console.note(f"{sources.pictures / name}: {doubt} Try --depth.", "yellow")
        glimpses.append(list(map(agreement.glimpse, pictures, answers)))
        stations = [(each.pose.item(0, 3), each.pose.item(1, 3)) for each in captures]
        tables.append(LocatedTable(name, [each.stem for each in captures], stations, glasses))
        if (odd := agreement.odd_one_out(glimpses[-1])) is not None:
            console.note(
                f"Most masks in {captures[odd].picture} meet none in the other pictures: "
                "the solution misses glasses, or the pose or table is another.",
                "yellow",
            )
    with reading(sources.poses):
        agreement.check_poses(glimpses)
    return tables
