"""The floor: what perfect masks reach. They are also the labels that a model is taught."""

from examiner.marking.contract import Extent
from examiner.picture import Report
from examiner.scene import Scene


def perfect_reports(scene: Scene, station: int, extent: Extent) -> dict[int, Report]:
    """By glass number, the perfect report of each glass that has any pixel in the picture."""
    view = scene.views[station - 1]
    reports = {}
    for number in range(1, len(scene.glasses) + 1):
        visible = view.truth.ids == number
        if extent == "whole":
            whole = view.truth.silhouette(number)
            report = Report(whole, asserted=whole & ~visible)
        else:
            report = Report(visible)
        if report.mask.any():
            reports[number] = report
    return reports
