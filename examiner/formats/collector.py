"""Where every reader puts the reports that it finds, until the hand-in has been read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from examiner.answers import Answer, Answers, CodedReport
from examiner.errors import Refusal, counted
from examiner.formats.names import PictureNames, PictureRef, whole_number
from examiner.returned import MAX_REPORTS, too_many_reports
from examiner.scene import Key

_LISTED = 8


class Collector:
    def __init__(self, refs: Sequence[PictureRef], category: str | None) -> None:
        self.pictures = PictureNames(refs)
        self.category_names: dict[str, str] = {}
        self._chosen = category
        self._categories: Counter[str | None] = Counter()
        self._kept: set[str | None] = set()
        self._reports: dict[str, list[CodedReport]] = defaultdict(list)
        self._sources: dict[str, str] = {}
        self._warnings: dict[str, list[str]] = defaultdict(list)

    def claim(self, ref: PictureRef, source: str) -> None:
        """Two files for one picture are two hand-ins, or masks beside pictures: never add them."""
        if (first := self._sources.setdefault(ref.stem, source)) != source:
            raise Refusal(
                f"{first} answers the picture {ref.stem} too. "
                "Hand in only the file or folder that holds the masks to be marked."
            )

    def wants(self, category: object) -> bool:
        """Whether a report of this category is to be marked. Ask once for each report."""
        number = whole_number(category)
        name = None if category is None else str(category if number is None else number)[:60]
        self._categories[name] += 1
        if self._chosen is None or self._chosen in (name, self.category_names.get(name or "")):
            self._kept.add(name)
            return True
        return False

    def add(self, ref: PictureRef, report: CodedReport) -> None:
        reports = self._reports[ref.stem]
        reports.append(report)
        if len(reports) > MAX_REPORTS:
            raise too_many_reports()

    def warn(self, warning: str, where: str) -> None:
        """Each warning becomes one note, with its first place and how many more there are."""
        self._warnings[warning].append(where)

    def answers(self) -> dict[Key, Answers]:
        pictures: dict[Key, list[Answer]] = defaultdict(list)
        for ref in (ref for ref in self.pictures.refs if ref.counts):
            # In order of content, so that the same reports make the same run from any file.
            reports = tuple(sorted(self._reports.get(ref.stem, ()), key=_content))
            pictures[ref.key].append(Answer(size=ref.shape, reports=reports))
        return {
            key: Answers(family=key.family, number=key.number, pictures=tuple(answers))
            for key, answers in pictures.items()
        }

    def notes(self) -> Iterator[str]:
        if bare := [s.stem for s in self.pictures.refs if s.counts and s.stem not in self._sources]:
            yield (
                f"No file or record for {len(bare):,} of the exam's "
                f"{counted(len(self.pictures.refs), 'picture')}, such as {bare[0]}: "
                "there are no reports there."
            )
        yield from self._category_notes()
        for warning, places in self._warnings.items():
            more = f" and {len(places) - 1:,} more" if len(places) > 1 else ""
            yield f"{places[0]}{more}: {warning}"

    def _category_notes(self) -> Iterator[str]:
        listed = ", ".join(
            self._describe(name) for name, _ in self._categories.most_common(_LISTED)
        )
        listed += ", ..." if len(self._categories) > _LISTED else ""
        if self._chosen is None:
            if len(self._categories) > 1:
                yield (
                    f"Reports of {len(self._categories)} categories are all marked as glasses: "
                    f"{listed}. Choose one with --category."
                )
        elif self._categories and not self._kept:
            step = f"Choose from: {listed}." if any(self._categories) else "Leave --category out."
            raise Refusal(f"No report has the category {self._chosen!r}. {step}")
        elif left := sum(n for name, n in self._categories.items() if name not in self._kept):
            yield f"Only category {self._chosen} is marked; {counted(left, 'report')} left out."

    def _describe(self, name: str | None) -> str:
        called = f" {self.category_names[name]}" if name in self.category_names else ""
        return f"{name or 'none'}{called} ({counted(self._categories[name], 'report')})"


def _content(report: CodedReport) -> tuple[str, str, float]:
    return (
        report.mask,
        report.asserted or "",
        -1 if report.confidence is None else report.confidence,
    )
