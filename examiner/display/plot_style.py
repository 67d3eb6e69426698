"""The guard that every matplotlib figure is drawn and saved under."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import matplotlib.style


@contextmanager
def own_style(changes: Mapping[str, object] | None = None) -> Iterator[None]:
    """The user's own matplotlibrc must not restyle a figure, or hand its text to TeX."""
    style = {"text.parse_math": False, **(changes or {})}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # drawn as a box
        yield
