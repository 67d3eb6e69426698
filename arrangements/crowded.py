"""Two lines of glasses leaving the zone's centre, so close that their solids may intersect.

Only upright glasses of the standard shape do. Any other moves out until it is clear.
"""

from examiner.simulation.glass import Layout

from .draw import Draw

FIRST_MM = (37.5, 67.5)
NEXT_MM = (45, 105)


def lay_out(draw: Draw) -> Layout:
    draw.need_room("crowded", 2 * FIRST_MM[1])
    placed = []
    for side in (1, -1):
        out_mm = edge_mm = 0.0
        for glass, step in zip(draw.line(), (FIRST_MM, NEXT_MM, NEXT_MM), strict=True):
            out_mm += draw.between(*step)
            if not draw.cell.kind(draw.kind).is_plain:
                out_mm = max(out_mm, edge_mm + 1 + glass.reach_mm)
                edge_mm = out_mm + glass.reach_mm
            placed.append((glass, side * out_mm))
    return draw.across_centre(placed)
