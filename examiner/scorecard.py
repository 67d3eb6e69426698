"""The scorecard, as typed values. Shares are 0 to 1; a figure with nothing behind it is None."""

import math
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, computed_field

from examiner.identity import ExamIdentity
from examiner.scene import Key
from examiner.scoring.contract import Contract

FORMAT = 3
RULES = 3
"""The version of the marking's rules. Marks by different rules are never set side by side."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Counts(Record):
    put_out: int = 0
    outlined: int | None = None
    """The glasses that earned something. None in a run that was saved without this count."""
    found: int = 0
    missed: int = 0
    ignored: int = 0
    merged: int = 0
    split: int = 0
    false: int = 0
    stray: int = 0
    surplus: int = 0
    too_small: int = 0
    fallback: int = 0
    unplaced: int = 0
    invented: int | None = None
    """Places that `locate` gave where no glass stands, or twice. None if it was not marked."""
    doubts: int = 0
    failures: int = 0


class Failure(Record):
    """Why a picture holds no reports."""

    station: int
    cause: Literal["error", "malformed", "time", "memory", "output", "crash", "cannot_sit"]
    reason: str
    traceback: str = ""
    mistake: str | None = None
    """How the answer was malformed, such as "transposed"."""
    shape: tuple[int, ...] = ()
    """The array's, if that is what was wrong."""


class GlassMarks(Record):
    glass: int
    kind: str
    pose: str | None = "upright"
    """The true one. None if the exam does not know it."""
    status: Literal["found", "missed", "ignored"]
    truth: dict[str, Any]
    visible_pixels: tuple[int, ...]
    whole_pixels: tuple[int, ...]
    """The size of its whole silhouette, at each station. Empty if the exam does not know them."""
    due_station: int | None = None
    earned: float = 0.0
    surplus: int = 0
    merged_reports: int = 0
    placed: bool | None = None
    """None if it is ignored, its true place is not known, or `locate` was left out."""
    located_x_mm: float | None = None
    """These five are of the place that `locate` gave within its footprint, if any."""
    located_y_mm: float | None = None
    located_error_mm: float | None = None
    located_sd_mm: float | None = None
    located_pose: str | None = None
    """Also None if `locate` could not tell it."""
    misread: bool | None = None
    """Whether the depth on it looks wrong at its due station. None if the step reads no depth."""

    # The rest is None unless the glass is found.
    station: int | None = None
    report: int | None = None
    """The kept report's rank in its picture, from 0, with the reports in order of content."""
    fallback: bool | None = None
    merged: bool | None = None
    split: bool | None = None
    unplaced: bool | None = None
    x_mm: float | None = None
    y_mm: float | None = None
    width_mm: float | None = None
    height_mm: float | None = None
    cut_off: bool | None = None
    place_mm: float | None = None
    floor_place_mm: float | None = None
    width_error_mm: float | None = None
    height_error_mm: float | None = None
    coverage: float | None = None
    spill: float | None = None
    iou: float | None = None
    pixels: int | None = None

    @property
    def place_excess_mm(self) -> float | None:
        """How much of the place error is the mask's fault: the error less the paired floor's."""
        if self.place_mm is None or self.floor_place_mm is None:
            return None
        return self.place_mm - self.floor_place_mm

    @property
    def pose_told(self) -> bool | None:
        """None unless `locate` gave it a place."""
        return None if self.located_x_mm is None else self.located_pose is not None

    @property
    def pose_right(self) -> bool | None:
        """None unless `locate` gave it a pose, and the true one is known."""
        return self.located_pose == self.pose if self.located_pose and self.pose else None


class Losses(Record):
    """The part of the stake that was not earned. `causes.causes_of` names what it is due to."""

    by_cause: dict[str, float] = {}
    on_bad_depth: dict[str, float] = {}
    """The part of each that falls on glasses whose depth is mostly missing or the table's."""
    readings: dict[str, int] = {}
    """A sample of those glasses' pixels: `good`, `bad`, and how many of each the masks hold."""


class ArrangementMarks(Record):
    family: str
    number: int
    kind: str
    counts: Counts
    earnings: float
    stake: int
    """The score's divisor: a score is the sum of earnings over the sum of stakes."""
    strays_in_stake: int = 0
    """The stray reports that are not surplus too, and so add to the stake by themselves."""
    right: bool | None = None
    """Every glass is placed, and no place is invented. None if `placed` is."""
    invented_mm: tuple[tuple[float, float], ...] = ()
    taken_for_glasses: dict[str, int] = {}
    """By kind of object, the false and stray reports that lie mostly on one."""
    losses: Losses | None = None
    """None in a run that was saved without them."""
    failures: tuple[Failure, ...]
    doubt_reasons: dict[str, int]
    glasses: tuple[GlassMarks, ...]

    @property
    def key(self) -> Key:
        return Key(self.family, self.number)


class Spread(Record):
    median: float | None
    worst: float | None


class Summary(Record):
    counts: Counts
    score: float | None
    earnings: float
    stake: int
    placed: float | None = None
    """The share of the glasses that are placed."""
    right: float | None = None
    """The share of the tables that are right."""
    pose_told: float | None = None
    """Of the glasses to which `locate` gave a place, the share to which it gave a pose."""
    pose_right: float | None = None
    """Of the glasses to which `locate` gave a pose, the share that have it."""
    place_mm: Spread
    floor_place_mm: Spread
    """The perfect masks' error, on the same glasses at the same stations."""
    place_excess_mm: Spread
    mean_place_excess_mm: float | None = None
    """The median is 0 so long as half of the masks hold their rim, however far off the rest are."""
    width_error_mm: Spread
    height_error_mm: Spread = Spread(median=None, worst=None)
    coverage: Spread
    spill: Spread
    iou: Spread


class VisibilityBand(Record):
    """Glasses whose fullest picture shows from `least` up to `most` of their silhouette."""

    least: float
    most: float
    glasses: int
    missed: int
    share_missed: float | None


class Breakdown(Summary):
    by_kind: dict[str, Summary]
    by_pose: dict[str, Summary] = {}
    """Of the glasses alone, so with no false or stray reports. Empty if all are upright."""
    blocks: tuple[Summary, ...]
    by_visibility: tuple[VisibilityBand, ...]
    """Empty if the exam does not know the silhouettes."""


class CocoFigures(Record):
    ap: float | None
    ap50: float | None
    ap75: float | None
    ap_small: float | None
    ap_medium: float | None
    ap_large: float | None


class FamilyMarks(Breakdown):
    floor: Breakdown
    doubt_reasons: dict[str, int]
    taken_for_glasses: dict[str, int] = {}
    causes: dict[str, float] | None = None
    coco: CocoFigures | None = None


class SolutionIdentity(Record):
    name: str
    is_floor: bool = False
    """Whether these are the examiner's own perfect masks. Anything may be called "floor"."""
    options: dict[str, Any] = {}
    source_hash: str | None = None
    weights_hash: str | None = None
    training: dict[str, Any] | None = None
    """What the weights were trained on, if they say."""
    models: dict[str, str] = {}
    """The revision of each pretrained model that it loaded, if it says."""


class Overview(Record):
    """A scorecard without its arrangements, which is all that a long run keeps in memory."""

    format: int = FORMAT
    rules: int = RULES
    solution: SolutionIdentity
    exam: ExamIdentity
    contract: Contract
    versions: dict[str, str]
    notes: tuple[str, ...] = ()
    overall: Summary | None = None
    """Of all families together. None in a run of format 1."""
    overall_floor: Summary | None = None
    causes: dict[str, float] | None = None
    """The share of a full score that each cost, the largest first. None in an older run."""
    families: dict[str, FamilyMarks]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float | None:
        """The whole exam's, from 0 to 1; None if nothing was at stake."""
        if self.overall:
            return self.overall.score
        stake = sum(family.stake for family in self.families.values())
        return math.fsum(f.earnings for f in self.families.values()) / stake if stake else None

    @property
    def failures(self) -> int:
        """The number of pictures on which the solution failed."""
        return sum(family.counts.failures for family in self.families.values())
