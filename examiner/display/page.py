"""The report: one HTML page that holds its own pictures, style and script."""

import base64
import hashlib
import heapq
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from PIL.Image import Image

from examiner.display import charts, text
from examiner.display.card import COLUMNS, FAULTS, make_card, score_of
from examiner.display.paint import COLOURS
from examiner.display.verdict import Verdict
from examiner.options import Progress, no_progress
from examiner.runs.saved import SavedRun
from examiner.runs.stored_exam import exam_of
from examiner.scene import Key
from examiner.scorecard import ArrangementMarks

MOST_CARDS = 300
MOST_CARD_BYTES = 13_000_000
"""Large or noisy pictures reach this first. It keeps any report small enough to send."""


def report_page(run: SavedRun, progress: Progress = no_progress) -> str:
    overview, templates = run.overview, _templates()
    verdicts = {family: Verdict() for family in overview.families}
    worst = heapq.nsmallest(MOST_CARDS, _noted(run, verdicts), key=_worst_first)
    cards = _cards(run, worst, templates, progress)
    drawn = worst[: len(cards)]
    script, style = (
        files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
        for name in ("report.js", "report.css")
    )
    return templates.get_template("report.html").render(
        overview=overview,
        verdicts=verdicts,
        cards=cards,
        arrangements=sum(span.count for span in overview.exam.arrangements),
        faults={name: sum(getattr(m.counts, name) > 0 for m in drawn) for name in FAULTS},
        kinds=sorted({kind for marks in drawn for kind in _kinds(marks)}),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _noted(run: SavedRun, verdicts: Mapping[str, Verdict]) -> Iterator[ArrangementMarks]:
    """The marks, each added to its family's verdict in passing, so that they are read once."""
    for marks in run.marks():
        verdicts[marks.family].add(marks)
        yield marks


def _worst_first(marks: ArrangementMarks) -> tuple[float, int, float]:
    score = score_of(marks)
    worst_place_mm = max((glass.place_mm or 0 for glass in marks.glasses), default=0)
    return 1 if score is None else score, -marks.counts.failures, -worst_place_mm


def _cards(
    run: SavedRun, worst: Sequence[ArrangementMarks], templates: Environment, progress: Progress
) -> list[Markup]:
    exam, template = exam_of(run), templates.get_template("card.html")
    keys = {Key(marks.family, marks.number): marks for marks in worst}
    answers = {each.key: each for each in run.answers() if each.key in keys}
    cards: list[Markup] = []
    room = MOST_CARD_BYTES
    for key, marks in keys.items():
        card = make_card(exam.scene(key), marks, answers[key], run.settings)
        html = template.render(card=card, kinds=_kinds(marks), first=not cards)
        if (room := room - len(html.encode())) < 0 and cards:
            break
        cards.append(Markup(html))
        progress("drawing cards", len(cards), len(worst))
    return cards


def _kinds(marks: ArrangementMarks) -> list[str]:
    return sorted({marks.kind, *(glass.kind for glass in marks.glasses)})


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("examiner.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    templates.globals.update(text=text, COLUMNS=COLUMNS, COLOURS=COLOURS, SIDE=charts.SIDE)
    templates.filters.update(
        percent=text.percent,
        fixed=text.fixed,
        plural=text.plural,
        count="{:,}".format,
        png=_png,
        commonest=lambda counts: Counter(counts).most_common(),
    )
    return templates


def _visible(value: object) -> object:
    """Escaping stops markup; this stops control codes, such as those that turn text round."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.printable(value, lines=True)
    return value


def _png(image: Image) -> Markup:
    data = io.BytesIO()
    image.save(data, "PNG")
    return Markup("data:image/png;base64," + base64.b64encode(data.getvalue()).decode())
