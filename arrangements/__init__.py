"""The questions. A family and a number fix a layout, on every machine and in every release.

So nothing here may change what it draws or in which order: a test holds the fingerprints.
"""

import hmac
from collections.abc import Callable
from pathlib import Path
from random import Random

from examiner.world.cell import Cell
from examiner.world.glass import Layout, read_layout

from . import crowded, ordinary, packed
from .draw import Draw

PUBLISHED = ("ordinary", 10038)
FAMILIES: dict[str, Callable[[Draw], Layout]] = {
    "ordinary": ordinary.lay_out,
    "crowded": crowded.lay_out,
    "packed": packed.lay_out,
}


def lay_out(family: str, number: int, cell: Cell, secret: bytes | None = None) -> Layout:
    if (family, number) == PUBLISHED and secret is None:
        return read_layout(Path(__file__).with_name("10038.json"))
    seed = hmac.digest(secret or b"", f"{family}:{number}".encode(), "sha256")
    return FAMILIES[family](Draw(Random(int.from_bytes(seed, "big")), cell, number))
