"""`examine import`: make an exam of your own pictures."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from examiner.cli import console, options
from examiner.options import MaskOptions

Pictures = Annotated[
    Path, Option(metavar="DIR", help="PNG, JPEG or TIFF pictures. Sub-folders are tables.")
]
Depth = Annotated[
    Path | None, Option(metavar="DIR", help="16-bit PNG or TIFF, or .npy, aligned to them.")
]
DepthScale = Annotated[
    float | None, Option(metavar="MM", help="The mm in one unit of depth; default: 1.")
]
ResizeDepth = Annotated[
    bool, Option("--resize-depth", help="The depth is aligned, but has another size.")
]
PoseUnit = Annotated[str | None, Option(metavar="mm|cm|m", help="Needed for TUM's rows.")]
CAMERA = Option(metavar="PATH", help="The calibration, or a folder of them by picture or table.")
POSES = Option(metavar="FILE", help="Camera-to-table: JSON 4 × 4 by stem, in mm; or TUM's rows.")


@options.with_options(MaskOptions)
def import_(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.", show_default=False)],
    pictures: Pictures,
    masks: Annotated[
        Path, Option(metavar="PATH", help="Their labels, in any format that grade reads.")
    ],
    depth: Depth = None,
    depth_scale: DepthScale = None,
    resize_depth: ResizeDepth = False,
    camera: Annotated[Path | None, CAMERA] = None,
    poses: Annotated[Path | None, POSES] = None,
    pose_unit: PoseUnit = None,
    places: Annotated[
        Path | None, Option(metavar="FILE", help="JSON: by table, each glass's x_mm and y_mm.")
    ] = None,
    fit_table: Annotated[
        bool, Option("--fit-table", help="Find the table in the depth, so that z is height.")
    ] = False,
    **chosen: Any,
) -> None:
    """Make an exam of your own pictures and their labels. Files pair up by stem."""
    from examiner.captures.capture import Sources
    from examiner.captures.contact_sheet import NAME
    from examiner.captures.importer import import_captures

    sources = Sources(pictures, depth, camera, depth_scale, resize_depth, poses, pose_unit)
    with console.progress_bar() as progress:
        written, notes = import_captures(
            sources, masks, folder, fit_table, progress, places, **chosen
        )
    for text in notes:
        console.note(text, "yellow")
    if depth and not (fit_table or poses):
        console.note("Bundled solutions use depth only with --fit-table or --poses.", "yellow")
    console.note(f"Wrote {written} to {folder}")
    console.note(f"Look at {folder / NAME}")
    console.note(f"Then: examine run --solution floor --exam {shlex.quote(str(folder))}")
