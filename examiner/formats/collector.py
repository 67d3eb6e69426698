"""Where every reader puts the reports that it finds, until the hand-in has been read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from unicodedata import normalize

from examiner.answers import Answer, Answers, CodedReport
from examiner.errors import Refusal, counted
from examiner.formats.names import PictureNames, PictureRef, whole_number
from examiner.returned import MAX_REPORTS, most_coded_bytes, too_many_reports, too_ragged
from examiner.scene import Key

MAX_ALL_REPORTS = 1_000_000
MAX_ALL_CODED_BYTES = 256 * 2**20
"""Of a whole hand-in's masks, as COCO's compressed runs."""
_LISTED = 8
_NOT_COUNTED = "Passed over: the exam has these pictures, but does not count them."
_NOT_THERE = "Passed over: labelled, but not among the pictures."


class ReportGroup:
    """Reports by stem, within the limits for one picture."""

    def __init__(self) -> None:
        self._reports: dict[str, list[CodedReport]] = defaultdict(list)
        self._room: dict[str, int] = {}

    def add(self, ref: PictureRef, more: Sequence[CodedReport], size: int) -> None:
        reports = self._reports[ref.stem]
        reports += more
        if len(reports) > MAX_REPORTS:
            raise too_many_reports()
        room = self._room[ref.stem] if ref.stem in self._room else most_coded_bytes(ref.shape)
        self._room[ref.stem] = room - size
        if size > room:
            raise too_ragged(ref.shape)

    def by_stem(self) -> dict[str, tuple[CodedReport, ...]]:
        """In order of content, so that the same reports make the same run from any file."""
        return {stem: tuple(sorted(each, key=_content)) for stem, each in self._reports.items()}


class Collector:
    def __init__(self, refs: Sequence[PictureRef], chosen: Sequence[str], as_labels: bool) -> None:
        self.pictures = PictureNames(refs, among_others=as_labels)
        self.sources: dict[str, str] = {}
        """For each stem, the file or folder that answers it."""
        self.listed: set[str] = set()
        """The stems that a COCO file lists, with records or without."""
        self.marked, self.left_out = ReportGroup(), ReportGroup()
        self.lone_labels: list[str] = []
        self.has_several_labels = False
        """Of the label images: those that hold one mask, and whether any holds more."""
        self._chosen, self._keep_left_out = list(map(_plain_name, chosen)), as_labels
        self._names: dict[str, str] = {}
        self._categories: Counter[str | None] = Counter()
        self._used: set[str | None] = set()
        self._seen = self._left = self._bytes = 0
        self._warnings: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}

    def claim(self, ref: PictureRef, source: str) -> bool:
        """Whether the picture counts. Two files for one picture are never added up."""
        if not ref.counts:
            if ref.stem not in self.sources:
                self.sources[ref.stem] = source
                self.warn(_NOT_THERE if self.pictures.among_others else _NOT_COUNTED, ref.stem)
        elif (first := self.sources.setdefault(ref.stem, source)) != source:
            raise Refusal(
                f"{first} answers the picture {ref.stem} too. "
                "Hand in only the file or folder that holds the masks to be marked."
            )
        return ref.counts

    def name_categories(self, names: Mapping[object, str]) -> None:
        self._names |= {str(key): _plain_name(name) for key, name in names.items()}

    def group_for(self, category: object, count: int = 1) -> ReportGroup | None:
        """Where reports of this category go; None if they need not be read. It counts them."""
        number = whole_number(category)
        key = None if category is None else _plain_name(category if number is None else number)
        self._categories[key] += count
        self._seen += count
        if self._seen > MAX_ALL_REPORTS:
            raise _past_limit(f"{MAX_ALL_REPORTS:,} reports")
        if not self._chosen:
            return self.marked
        if used := {key, self._names.get(key or "")}.intersection(self._chosen):
            self._used |= used
            return self.marked
        self._left += count
        return self.left_out if self._keep_left_out else None

    def add(self, group: ReportGroup, ref: PictureRef, *reports: CodedReport) -> None:
        size = sum([len(report.mask) + len(report.asserted or "") for report in reports])
        group.add(ref, reports, size)
        self._bytes += size
        if self._bytes > MAX_ALL_CODED_BYTES:
            raise _past_limit(f"{MAX_ALL_CODED_BYTES >> 20} MiB of masks, as compressed runs")

    @property
    def has_masks(self) -> bool:
        return self._bytes > 0

    def warn(self, warning: str, where: str) -> None:
        """Each warning becomes one note, with its first place and how many more there are."""
        self._first_places.setdefault(warning, where)
        self._warnings[warning] += 1

    def has_warned(self, warning: str) -> bool:
        return warning in self._warnings

    def answers(self) -> dict[Key, Answers]:
        reports, pictures = self.marked.by_stem(), defaultdict(list)
        for ref in self.pictures.refs:
            if ref.counts:
                pictures[ref.key].append(Answer(size=ref.shape, reports=reports.get(ref.stem, ())))
        return {
            key: Answers(family=key.family, number=key.number, pictures=tuple(answers))
            for key, answers in pictures.items()
        }

    def notes(self) -> Iterator[str]:
        stems = [ref.stem for ref in self.pictures.refs if ref.counts]
        if bare := [stem for stem in stems if stem not in self.sources]:
            yield (
                f"No file or record for {len(bare):,} of the exam's "
                f"{counted(len(stems), 'picture')}, such as {bare[0]}: there are no reports there."
            )
        yield from self._category_notes()
        for warning, count in self._warnings.items():
            more = f" and {count - 1:,} more" if count > 1 else ""
            yield f"{self._first_places[warning]}{more}: {warning}"

    def _category_notes(self) -> Iterator[str]:
        listed = ", ".join(self._describe(key) for key, _ in self._categories.most_common(_LISTED))
        listed += ", ..." if len(self._categories) > _LISTED else ""
        if not self._chosen and len(self._categories) > 1:
            yield (
                f"Reports of {len(self._categories)} categories are all marked as glasses: "
                f"{listed}. Choose one with --category."
            )
        if self._categories and (unused := [c for c in self._chosen if c not in self._used]):
            step = f"Choose from: {listed}." if any(self._categories) else "Leave --category out."
            absent = f"No report has the category {' or '.join(map(repr, unused))}. {step}"
            if not self._used:
                raise Refusal(absent)
            yield absent
        if self._left and not self._keep_left_out:
            chosen = " or ".join(self._chosen)
            yield f"Only category {chosen} is marked; {counted(self._left, 'report')} left out."

    def _describe(self, key: str | None) -> str:
        called = f" {self._names[key]}" if self._names.get(key or "", key) != key and key else ""
        return f"{key or 'none'}{called} ({counted(self._categories[key], 'report')})"


def _plain_name(category: object) -> str:
    """As it would be typed, however its accents and spaces are stored."""
    return normalize("NFKC", str(category)[:200])


def _past_limit(limit: str) -> Refusal:
    return Refusal(f"The hand-in is past the limit of {limit}. Keep only the confident ones.")


def _content(report: CodedReport) -> tuple[str, str, float]:
    return (
        report.mask,
        report.asserted or "",
        -1 if report.confidence is None else report.confidence,
    )
