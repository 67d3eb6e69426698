"""What the terminal would print, as HTML for a notebook."""

from collections.abc import Iterable, Iterator
from html import escape

from rich.console import RenderableType
from rich.table import Table


def as_html(parts: Iterable[RenderableType]) -> str:
    blocks = (
        "".join(_table(part)) if isinstance(part, Table) else f"<div>{_text(part)}</div>"
        for part in parts
        if part != ""
    )
    # These classes keep Jupyter from taking a solution's text between dollar signs for TeX.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _table(table: Table) -> Iterator[str]:
    styles = [f' style="text-align:{column.justify}"' for column in table.columns]
    yield '<table style="margin:0.8em 0">'
    if table.title:
        yield f'<caption style="text-align:left;caption-side:top">{_text(table.title)}</caption>'
    yield "<thead><tr>"
    for column, style in zip(table.columns, styles, strict=True):
        yield f"<th{style}>{_text(column.header)}</th>"
    yield "</tr></thead><tbody>"
    for row in zip(*(column.cells for column in table.columns), strict=True):
        cells = (f"<td{style}>{_text(cell)}</td>" for cell, style in zip(row, styles, strict=True))
        yield f"<tr>{''.join(cells)}</tr>"
    yield "</tbody></table>"


def _text(part: object) -> str:
    return escape(str(part)).replace("\n", "<br>").replace("  ", "&nbsp;&nbsp;")
