"""Making figures, tables and other people's words fit to show. Shares appear as per cent."""

import csv
import html
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from examiner.exam.conditions import is_pure
from examiner.identity import ExamIdentity
from examiner.ranking.comparable import describe_spans as describe_spans
from examiner.scoring.contract import Contract
from examiner.scoring.figures import FIGURES

NOTHING = "–"
_PART_OF_WRITING = "\u200c\u200d\u200e\u200f\u061c\u180e\u0600\u0601\u0602\u0603\u0604\u06dd\u070f"
"""Joiners, direction marks and Arabic's signs. Unlike an override, none does more than a letter."""
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {"×": r"$\times$", "–": "--", "*": "{*}", **{c: "\\" + c for c in "&%$#_{}"}}
_ROOM_FOR_FIGURES = 32


def printable(text: str, *, lines: bool = False) -> str:
    """The text with control codes spelled out, so that it cannot steer a terminal or a page."""
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        and char not in _PART_OF_WRITING
        and not (lines and char == "\n")
        else char
        for char in text
    )


def literal(text: str, style: str = "") -> Text:
    """A stranger's text, for a rich table or console: never markup."""
    # Without a left-to-right mark after it, the figures that follow would run leftwards too.
    leftwards = any(unicodedata.bidirectional(char) in ("R", "AL") for char in text)
    return Text(printable(text) + "\u200e" * leftwards, style=style)


def fixed(value: float | None, places: int = 1) -> str:
    return NOTHING if value is None else f"{value:z.{places}f}"


def percent(share: float | None, places: int = 1) -> str:
    return fixed(None if share is None else 100 * share, places)


def points(share: float) -> str:
    """A loss, out of 100. None is so small that it shows as 0."""
    return percent(share) if share >= 0.0005 else "< 0.1"


def shown(value: float | None, figure: str, mm_places: int = 1) -> str:
    """A value of one of `FIGURES`, in its unit."""
    return fixed(value, mm_places) if FIGURES[figure].unit == "mm" else percent(value)


def titled(figure: str) -> str:
    """Such as "found per 100"."""
    return f"{FIGURES[figure].label} {FIGURES[figure].unit}"


def milliseconds(seconds: float | None) -> str:
    return NOTHING if seconds is None else f"{1000 * seconds:,.{int(seconds < 0.01)}f}"


def describe_exam(exam: ExamIdentity) -> str:
    words = [describe_spans(exam), *(setting_of(exam) if exam.cell else ["pictures from a folder"])]
    return ", ".join([*words, f"secret {exam.secret[:8]}"] if exam.secret else words)


def what_is_seen(exam: ExamIdentity) -> str:
    """What a solution meets, such as "opaque glasses and perfect depth"."""
    if (cell := exam.cell) is None:
        return "pictures from a folder"
    clear = cell.uses("look")
    glasses = "clear glasses" if clear else "opaque glasses"
    glasses += ", other objects" * (cell.uses("clutter") or cell.sensor.model == "photo")
    if not cell.camera.depth:
        return f"{glasses} and no depth"
    depth = "a stereo camera's" if clear else "noisy" if cell.uses("sensor") else "perfect"
    return f"{glasses} and {depth} depth"


def setting_of(exam: ExamIdentity) -> list[str]:
    """How it departs from the standard exam, such as ["condition noisy", "own cell"]."""
    named = [f"condition {exam.condition}"] * bool(exam.condition)
    return named + ["own cell"] * has_own_cell(exam)


def has_own_cell(exam: ExamIdentity) -> bool:
    return exam.cell is not None and not is_pure(exam.cell, exam.condition)


def describe_contract(contract: Contract) -> str:
    changed = contract.model_dump(exclude_defaults=True)
    return ", ".join(f"{name}={value}" for name, value in changed.items()) or "standard"


def table(*headers: str | Text, left: int = 1) -> Table:
    """A rich table in the house style: the first `left` columns are words, the rest figures."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        made.add_column(header, justify="left" if index < left else "right", overflow="fold")
    return made


@dataclass(frozen=True)
class Grid:
    """A table of plain strings, with its title and remarks. Each printer escapes them.

    A cell may be a pair, whose second stands small under the first. Rich prints a grid as it is.
    """

    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str | tuple[str, str]]] = ()
    words: int = 1
    """How many columns, from the left, hold words and not figures."""
    title: str = ""
    remarks: Sequence[str] = ()

    def pairs(self) -> list[list[tuple[str, str]]]:
        return [[(c, "") if isinstance(c, str) else c for c in row] for row in self.rows]

    def only(self, figures: Iterable[int]) -> "Grid":
        """The columns of words, and these."""
        kept = [*range(self.words), *figures]
        headers, *rows = ([row[n] for n in kept] for row in (self.headers, *self.rows))
        return replace(self, headers=[*map(str, headers)], rows=rows)

    def pruned(self) -> "Grid":
        """Without the columns that hold no figure."""
        figures = range(self.words, len(self.headers))
        return self.only(n for n in figures if any(row[n] != NOTHING for row in self.rows))

    def _table(self, padding: int = 1) -> Table:
        headers = [literal(header) for header in self.headers]
        for n, header in enumerate(self.headers[self.words :], self.words):
            headers[n] = Text("\n").join(map(literal, re.split(" (?!100$)", header)))
        made = table(*headers, left=self.words)
        made.padding = (0, padding)
        for column in made.columns[self.words :]:
            column.no_wrap = True  # a long name folds before any figure does
        for row in self.pairs():
            lines = ([literal(main), *[literal(small, "dim")] * bool(small)] for main, small in row)
            made.add_row(*map(Text("\n").join, lines))
        return made

    def _fitted(self, width: int) -> list[Table]:
        """Short of room, its columns close up; failing that, some go on below."""
        widths = [
            max(cell_len(line) for cell in (c.header, *c.cells) for line in str(cell).split("\n"))
            for c in self._table().columns
        ]
        room = max(width - sum(widths[: self.words]) - self.words + 1, _ROOM_FOR_FIGURES)
        figures = range(self.words, len(widths))
        for count in range(1, len(figures) + 1):
            size = math.ceil(len(figures) / count)
            pieces = [figures[at : at + size] for at in range(0, len(figures), size)]
            for gap in (2, 1):
                needed = max(sum(widths[n] + gap for n in piece) for piece in pieces)
                if needed + (gap - 1) * self.words <= room:
                    return [self.only(piece)._table(gap - 1) for piece in pieces]
        return [self._table()]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.title:
            yield literal(self.title, "bold")
        if self.rows:
            yield from spaced(self._fitted(options.max_width))
        yield from map(literal, self.remarks)

    def markdown(self) -> str:
        """The table alone."""
        rows = [[m + f" ({small})" * bool(small) for m, small in row] for row in self.pairs()]
        return self._tabulated([[*map(_markdown, row)] for row in (self.headers, *rows)], "pipe")

    def latex(self) -> str:
        """The `tabular` alone. It needs no package."""
        lines = [[*map(_latex, self.headers)]]
        for row in self.pairs():
            lines.append([_latex(main) for main, _ in row])
            if any(small for _, small in row):
                lines.append([rf"{{\scriptsize {_latex(small)}}}" for _, small in row])
        return self._tabulated(lines, "latex_raw")

    def _tabulated(self, lines: list[list[str]], form: str) -> str:
        from tabulate import tabulate

        sides = ["left" if n < self.words else "right" for n in range(len(self.headers))]
        return tabulate(lines[1:], lines[0], form, disable_numparse=True, colalign=sides)


def spaced(parts: Iterable[RenderableType]) -> list[RenderableType]:
    """With an empty line between each and the next."""
    return [each for part in parts for each in ("", part)][1:]


def as_text(parts: Iterable[RenderableType]) -> str:
    """As a terminal of 80 columns would show it, without colour."""
    console = Console(file=(out := io.StringIO()), width=80, color_system=None, force_jupyter=False)
    for part in parts:
        console.print(part, highlight=False, markup=False, emoji=False)
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def as_markdown(grids: Iterable[Grid]) -> str:
    parts = []
    for grid in grids:
        parts += [f"### {_markdown(grid.title)}"] * bool(grid.title)
        parts += [grid.markdown()] if grid.rows else []
        parts.append("\n".join(f"- {_markdown(remark)}" for remark in grid.remarks))
    return "\n\n".join(filter(None, parts)) + "\n"


def as_latex(grids: Sequence[Grid]) -> str:
    """A float for each grid. The first one's caption holds the remarks of all."""
    parts: list[str] = []
    remarks = [remark for grid in grids for remark in grid.remarks]
    for grid in (grid for grid in grids if grid.rows):
        caption = _latex(" ".join([f"{grid.title}.", *([] if parts else remarks)]))
        parts += [r"\begin{table}", r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"]
        parts += [grid.latex(), rf"\caption{{{caption}}}", r"\end{table}", ""]
    return "\n".join(parts)


def as_html(parts: Iterable[RenderableType]) -> str:
    """What the terminal would print, for a notebook."""
    # These classes keep Jupyter from taking a solution's text between dollar signs for TeX.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(_html(parts))}</div>'


def _html(parts: Iterable[RenderableType | None]) -> Iterator[str]:
    from tabulate import tabulate

    for part in filter(None, parts):
        if isinstance(part, Grid):
            yield from _html([literal(part.title), part._table(), *map(literal, part.remarks)])
        elif isinstance(part, Table):
            rows = zip(*(map(str, (c.header, *c.cells)) for c in part.columns), strict=True)
            sides = [column.justify for column in part.columns]
            yield tabulate(rows, "firstrow", "html", disable_numparse=True, colalign=sides)
        else:
            yield f'<div style="white-space:pre-wrap">{html.escape(str(part))}</div>'


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can be taken for a formula by a spreadsheet. None is an empty cell."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([_csv(v) for v in row] for row in rows)
    return out.getvalue()


def _csv(value: object) -> object:
    return re.sub(r"^(?=\s*[=+@-])", "'", printable(value)) if isinstance(value, str) else value


def _markdown(words: str) -> str:
    """Text in which Markdown finds no markup, no HTML and no link."""
    return re.sub(r"[\\`*_\[\]<>|&~#$@!]|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(words))


def _latex(words: str) -> str:
    return "".join(_LATEX.get(char, char) for char in printable(words))
