"""Refusing arguments of the wrong type, before they can fail somewhere deep."""

import reprlib
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np

from examiner.errors import Refusal

_PATH = (str, PathLike), "a path"
_SWITCH = (bool, np.bool_, Integral), "True or False"
_PAIRS = (Mapping, str, Iterable), "a mapping"
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(
        ("exam", "secret_file", "python", "out", "resume", "submission", "targets"), _PATH
    ),
    **dict.fromkeys(("coco", "sandbox", "in_process", "fit_table"), _SWITCH),
    **dict.fromkeys(("option", "set"), _PAIRS),
    **dict.fromkeys(("time_limit", "load_limit", "cache_mb"), ((Real,), "a number")),
    **dict.fromkeys(("scheduler", "by", "sensor", "extent"), ((str,), "a text")),
    "category": ((str, Integral, list, tuple), "a name or a number"),
}


def check_types(arguments: Mapping[str, Any]) -> None:
    """None is an argument that was not given. What chooses arrangements is checked there."""
    for name, value in arguments.items():
        if value is None or name not in _TYPES:
            continue
        types, expected = _TYPES[name]
        is_stray_switch = isinstance(value, bool) and bool not in types
        has_odd_key = isinstance(value, Mapping) and not all(isinstance(k, str) for k in value)
        if not isinstance(value, types) or is_stray_switch or has_odd_key or type(value) is bytes:
            given = f"{reprlib.repr(value)} ({type(value).__name__})"
            raise Refusal(f"{name} is {given}; give {expected}.")
