"""From the user's choice of arrangements to an exam."""

from collections import Counter
from collections.abc import Sequence
from numbers import Integral

from examiner.errors import Refusal, unknown
from examiner.exam.rendered import FAMILIES, RenderedExam
from examiner.exam.secret import read_secret, secret_fingerprint
from examiner.identity import fingerprint, identify
from examiner.options import OneOrMore, several
from examiner.scene import Key
from examiner.settings import AnyPath
from examiner.world.cell import Cell, as_cell
from examiner.world.glass import read_layout

FIRST_TEST_NUMBER = 10000
STANDARD_COUNT = 100
STANDARD_FAMILIES = ("ordinary", "crowded")
MAX_COUNT = 1_000_000
LAYOUT_FAMILY = "layout"


def choose_exam(
    family: OneOrMore[str] = None,
    arrangement: OneOrMore[int] = None,
    first: int | None = None,
    count: int | None = None,
    layout: OneOrMore[AnyPath] = None,
    cell: Cell | AnyPath | None = None,
    secret_file: AnyPath | None = None,
) -> RenderedExam:
    """The exam that the commands' options of the same names ask for."""
    families, numbers = several(family), several(arrangement)
    given = {Key(LAYOUT_FAMILY, n): read_layout(path) for n, path in enumerate(several(layout), 1)}
    keys = list(given)
    if not given or families or numbers or first is not None or count is not None:
        keys = _numbered_keys(families, numbers, first, count) + keys
    chosen_cell = as_cell(cell)
    secret = None if secret_file is None else read_secret(secret_file)
    entries = [[glass.entry() for glass in glasses] for glasses in given.values()]
    identity = identify(
        chosen_cell,
        keys,
        secret=secret_fingerprint(secret) if secret else None,
        content=fingerprint(entries) if given else None,
    )
    exam = RenderedExam(identity, chosen_cell, given, secret)
    exam.check()
    return exam


def _numbered_keys(
    families: Sequence[str], numbers: Sequence[int], first: int | None, count: int | None
) -> list[Key]:
    for name in families:
        if name not in FAMILIES:
            raise unknown("family", name, FAMILIES)
    if numbers and (first is not None or count is not None):
        raise Refusal("Give --arrangement, or --first and --count, but not both.")
    for what, values in (("family", families), ("arrangement", numbers)):
        for value, times in Counter(values).most_common(1):
            if times > 1:
                raise Refusal(f"The {what} {value} is given {times} times. Give each once.")
    if numbers:
        families = families or STANDARD_FAMILIES[:1]
        numbers = [_whole("--arrangement", number, 0, 10**15) for number in numbers]
    else:
        families = families or STANDARD_FAMILIES
        first = _whole("--first", FIRST_TEST_NUMBER if first is None else first, 0, 10**15)
        count = _whole("--count", STANDARD_COUNT if count is None else count, 1, MAX_COUNT)
        numbers = range(first, first + count)
    return [Key(name, number) for name in families for number in numbers]


def _whole(option: str, value: object, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise Refusal(f"{option} is {value!r}; give a whole number from {least} to {most:,}.")
    return int(value)
