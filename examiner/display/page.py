"""The report: one HTML page that holds its own pictures, style and script."""

import base64
import hashlib
import heapq
import io
import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import mode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from PIL.Image import Image

from examiner.display import arrangement, paint, text, verdict
from examiner.display.card import FAULTS, RARE_FAULTS, Card, Panel, cards_of, is_sensed
from examiner.display.saving import save_sealed
from examiner.display.scorecard import shrink_command, with_glasses
from examiner.errors import counted
from examiner.migrate import is_unsealed_report
from examiner.options import Progress, no_progress
from examiner.runs.saved import SavedRun, exam_of
from examiner.scorecard import RULES, ArrangementMarks
from examiner.scoring.causes import CAUSES, depth_among

REPORT = "report.html"
MOST_CARDS = 300
MOST_TRACED_CARDS = 40
"""Where each card's pictures must be traced again, at about half a second a card."""
MOST_CARD_BYTES = 13_000_000
"""Large or noisy pictures reach this first. It keeps any report small enough to send."""


def save_report(run: SavedRun, progress: Progress = no_progress, brief: bool = False) -> Path:
    path = run.folder / REPORT
    save_sealed(path, lambda: report_page(run, progress, brief).encode(), is_unsealed_report)
    return path


def report_page(run: SavedRun, progress: Progress = no_progress, brief: bool = False) -> str:
    """A `brief` one has only a few cards, and is quick to draw."""
    exam, templates = run.settings.exam, page_templates()
    traced = bool(exam.cell and exam.cell.uses("look") and not exam.pictures)
    most, few = (MOST_TRACED_CARDS, 1) if traced else (MOST_CARDS, 5)
    wanted = min(few if brief else most, exam.count)
    cards: list[Markup] = []
    faults, causes, kinds, room = Counter[str](), Counter[str](), set[str](), MOST_CARD_BYTES
    depth: list[Panel] = []
    for card in worst_cards(run, wanted):
        html = templates.get_template("card.html").render(card=card, first=not cards)
        if (room := room - len(html.encode())) < 0 and cards:
            break
        cards.append(Markup(html))
        faults.update(card.faults.keys())
        causes.update(card.causes.keys())
        kinds.update([card.marks.kind, *(glass.kind for glass in card.marks.glasses)])
        if depth_among(card.causes) and not depth:
            due = mode(glass.due_station for glass in card.marks.glasses if glass.due_station)
            depth = card.panels[due - 1][1:]
        progress("drawing cards", len(cards), wanted)
    script = Markup(templates.get_template("report.js").render())
    return templates.get_template("report.html").render(
        overview=run.overview,
        timing=run.settings.timing,
        folder=shlex.quote(str(run.folder)),
        shrink=shrink_command(run),
        verdicts=verdict.verdicts_of(run),
        cards=cards,
        depth=depth,
        traced=traced,
        brief=brief,
        faults={n: faults[n] for n in (*FAULTS, *RARE_FAULTS) if n in FAULTS or faults[n]},
        causes=causes,
        kinds=sorted(kinds),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def worst_cards(run: SavedRun, most: int) -> Iterator[Card]:
    """The cards with the lowest scores. Where there is room, each cause's worst is among them."""
    worst: dict[str, tuple[float, ArrangementMarks]] = {}

    def noted(marks: ArrangementMarks) -> ArrangementMarks:
        for cause, share in arrangement.causes_in(marks, run.overview).items():
            if most > len(CAUSES) and share > worst.get(cause, (0,))[0]:
                worst[cause] = share, marks
        return marks

    lowest = heapq.nsmallest(most, map(noted, run.marks()), key=arrangement.worst_first)
    chosen = {marks.key: marks for marks in (*(marks for _, marks in worst.values()), *lowest)}
    kept = set([*chosen][:most])
    in_order = {m.key: m for m in (*lowest, *chosen.values()) if m.key in kept}.values()
    return cards_of(run, exam_of(run), sorted(in_order, key=arrangement.worst_first))


@cache
def page_templates() -> Environment:
    """The templates of every page. All that they are given is shown as text, never as markup."""
    templates = Environment(
        loader=PackageLoader("examiner.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    templates.globals.update(
        text=text,
        is_sensed=is_sensed,
        worst_kind=verdict.worst_kind,
        leaning=verdict.leaning,
        with_glasses=with_glasses,
        arrangement=arrangement,
        CAUSES=CAUSES,
        paint=paint,
        RARE_FAULTS=RARE_FAULTS,
        RULES=RULES,
        SIDE=verdict.SIDE,
    )
    templates.filters.update(
        percent=text.percent,
        points=text.points,
        fixed=text.fixed,
        plural=counted,
        count="{:,}".format,
        image=_image,
        commonest=lambda counts: Counter(counts).most_common(),
    )
    return templates


def _visible(value: object) -> object:
    """Escaping stops markup; this stops control codes, such as those that turn text round."""
    if isinstance(value, str) and not (isinstance(value, Markup) or value.isprintable()):
        return text.printable(value, lines=True)
    return value


def _image(image: Image) -> Markup:
    """Painted pictures have a palette and must keep every pixel. A camera's are JPEG."""
    data, form = io.BytesIO(), "png" if image.mode == "P" else "jpeg"
    image.save(data, form, quality=80)
    return Markup(f"data:image/{form};base64,{base64.b64encode(data.getvalue()).decode()}")
