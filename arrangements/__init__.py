"""The questions. A family and a number fix a layout, on every machine and in every release.

So nothing here may change what it draws or in which order: a test holds the fingerprints.
"""

import hmac
from collections.abc import Callable
from pathlib import Path
from random import Random

from examiner.simulation.cell import Cell
from examiner.simulation.given import read_layout
from examiner.simulation.glass import Layout

from . import assorted, crowded, ordinary, packed, service
from .clutter import scatter as scatter
from .draw import Draw

PUBLISHED = ("ordinary", 10038)
FAMILIES: dict[str, Callable[[Draw], Layout]] = {
    "ordinary": ordinary.lay_out,
    "crowded": crowded.lay_out,
    "packed": packed.lay_out,
    "assorted": assorted.lay_out,
    "service": service.lay_out,
}


def lay_out(family: str, number: int, cell: Cell, secret: bytes | None = None) -> Layout:
    if (family, number) == PUBLISHED and secret is None:
        return read_layout(Path(__file__).with_name("10038.json")).glasses
    seed = hmac.digest(secret or b"", f"{family}:{number}".encode(), "sha256")
    return FAMILIES[family](Draw(Random(int.from_bytes(seed, "big")), cell, number))


def seed_of(family: str, number: int | str, secret: bytes | None = None) -> int:
    """For all that is random but the layout. It gives away neither that nor the secret."""
    digest = hmac.digest(secret or b"", f"seed of {family}:{number}".encode(), "sha256")
    return int.from_bytes(digest[:6], "big")  # small enough for any reader of JSON
