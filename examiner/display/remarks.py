"""What happened to a glass, in plain words."""

from collections.abc import Iterable, Iterator, Sequence

from examiner.display.evidence import Evidence
from examiner.display.text import percent
from examiner.marking.contract import is_under
from examiner.scorecard import GlassMarks

_MOST_STATIONS = 8


def remarks_on(glass: GlassMarks, pictures: Sequence[Evidence]) -> list[str]:
    if glass.status == "ignored":
        return ["Too little of it is in view to count.", _pixels_seen(glass)]
    remarks = list(_on_kept_report(glass, pictures[glass.station - 1])) if glass.station else []
    if glass.due_station is None:
        least = pictures[0].contract.min_pixels
        remarks.append(f"No station shows {least:,} pixels of it, so it can earn nothing.")
    else:
        remarks += _on_due_station(glass, pictures[glass.due_station - 1])
    if glass.status == "missed":
        remarks.append(_pixels_seen(glass))
    return remarks


def glasses_named(numbers: Iterable[int]) -> str:
    listed = [str(number) for number in numbers]
    return f"{'glass' if len(listed) == 1 else 'glasses'} {', '.join(listed)}"


def _on_kept_report(glass: GlassMarks, picture: Evidence) -> Iterator[str]:
    own, contract = picture.matched_to(glass.glass), picture.contract
    if glass.merged:
        others = {
            number
            for sighting in own
            for number, owned in enumerate(sighting.owned)
            if number not in (0, glass.glass) and owned / sighting.pixels > contract.merged_share
        }
        kept = picture.deciding(glass)
        which = (
            "Merged"
            if kept and kept.is_merged(contract.merged_share)
            else "Another of its reports is merged"
        )
        yield f"{which} with {glasses_named(sorted(others))}." if others else f"{which}."
    if glass.split and contract.keep == "by-place":
        yield "Split: it was reported at several places."
    elif glass.split:
        yield f"Split into {len(own)} reports; the largest is marked."
    if glass.fallback and glass.station == glass.due_station:
        yield "Its nearest station shows too little of it."
    if glass.cut_off:
        yield "The mask touches the picture's edge."


def _on_due_station(glass: GlassMarks, picture: Evidence) -> Iterator[str]:
    station = f"station {picture.station}"
    if picture.failed:
        yield f"It was due at {station}, where the solution failed."
    elif not picture.matched_to(glass.glass):
        yield f"It was due at {station}, {_why_unreported(glass.glass, picture)}."
    else:
        if glass.station != picture.station:
            yield f"Its report at {station}, where it was due, decides what it earns."
            if picture.contract.keep == "by-place" and not glass.split:
                yield "That one was dropped for lying close to another report's place."
        elif picture.deciding(glass) is not picture.matched_to(glass.glass)[0]:
            yield "Another, larger report there decides what it earns."
        if not glass.earned:
            yield "It earns nothing: the IoU must be over 50%."
    if glass.surplus and not (glass.split and glass.station == picture.station):
        yield f"It has {glass.surplus + 1} reports at {station}; the largest decides what it earns."


def _why_unreported(number: int, picture: Evidence) -> str:
    visible = picture.view.truth.ids == number
    taker = max(picture.sightings, key=lambda sighting: sighting.owned[number], default=None)
    if taker and (share := taker.owned[number] / visible.sum()) > 0.2:
        return f"where glass {taker.glass}'s mask took {percent(share, 0)}% of it"
    for report in picture.set_aside:
        if (picture.seen(report) & visible).any():
            least = picture.contract.min_confidence
            if is_under(report.confidence, least):
                return f"where a mask on it had confidence {report.confidence:g}, under {least:g}"
            return f"where a mask on it had under {picture.contract.min_pixels:,} pixels"
    return "which has no report of it"


def _pixels_seen(glass: GlassMarks) -> str:
    seen = list(enumerate(glass.visible_pixels, 1))
    if len(seen) > _MOST_STATIONS:
        seen = [(station, pixels) for station, pixels in seen if pixels] or seen[:1]
    counts = "; ".join(f"{pixels:,} at station {station}" for station, pixels in seen)
    rest = "; none elsewhere" * (len(seen) < len(glass.visible_pixels))
    return f"Pixels in view: {counts}{rest}."
