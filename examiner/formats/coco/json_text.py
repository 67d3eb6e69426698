"""JSON and JSON Lines, parsed within a bound on the memory that they take."""

import json
import re
from typing import Any

from examiner.errors import Refusal

MAX_VALUES = 16_000_000
"""A list or an object counts as four: `[]` is two bytes in a file, and sixty once parsed."""
_GAP = re.compile(r"\s*")


def parse(data: bytes, in_lines: bool) -> Any:
    """Lines of records become one list. `in_lines` if the file's ending promises them."""
    if len(data) > MAX_VALUES // 4 and _values_in(data) > MAX_VALUES:
        raise Refusal(
            f"It holds more than the limit of {MAX_VALUES:,} values. Keep only the confident "
            "masks, as compressed runs, or split the file by picture."
        )
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        values = _values(text) if in_lines or text.strip() else [json.loads(text)]
        if len(values) == 1:
            return values[0]
        if not in_lines and not all(isinstance(value, dict) for value in values):
            raise ValueError("more follows its first value")
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"It is not valid JSON: {error}. Write one list of records, with json.dump, "
            "or a record on each line."
        ) from None
    return [each for value in values for each in (value if isinstance(value, list) else [value])]


def _values_in(data: bytes) -> int:
    texts, openings = data.count(b'"') // 2, data.count(b"[") + data.count(b"{")
    return data.count(b",") + texts + 4 * openings


def _values(text: str) -> list[Any]:
    values: list[Any] = []
    decoder, end = json.JSONDecoder(), 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        is_next_line = text[gap.end()] in "[{" and ("\n" in gap[0] or "\r" in gap[0])
        if values and not is_next_line:
            raise json.JSONDecodeError("Extra data", text, gap.end())
        value, end = decoder.raw_decode(text, gap.end())
        values.append(value)
    return values
