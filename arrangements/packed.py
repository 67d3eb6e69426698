"""The crowded family's two lines, made physically possible: a little air between neighbours."""

from examiner.simulation.glass import Layout

from .draw import Draw

AIR_MM = (2.002, 19.998)
"""2 to 20, less what rounding the places can add."""


def lay_out(draw: Draw) -> Layout:
    draw.need_room("packed", 2 * draw.cell.glass(draw.kind, 1).reach_mm + round(AIR_MM[1]))
    middle_mm = draw.between(*AIR_MM)
    placed = []
    for side in (1, -1):
        edge_mm = middle_mm / 2
        for glass in draw.line():
            placed.append((glass, side * (edge_mm + glass.reach_mm)))
            edge_mm += 2 * glass.reach_mm + draw.between(*AIR_MM)
    return draw.across_centre(placed)
