"""What earlier releases stored."""

from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "samples"


def holds(new, old):
    """Whether all that the old value says is still said; a later release may say more."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == pytest.approx(old, abs=0.01)
