"""From the user's choice of arrangements, layout files and secret to the exam that we draw."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from examiner.condition_files import conditions
from examiner.errors import Refusal, reading, unknown
from examiner.exam.cases import Case, cell_of, read_case
from examiner.exam.conditions import cell_under
from examiner.exam.rendered import FAMILIES, LAYOUT_FAMILY, RenderedExam, require_feasible
from examiner.identity import fingerprint, identify
from examiner.options import ExamOptions, OneOrMore, checked_options, several
from examiner.scene import Key
from examiner.settings import AnyPath, as_path
from examiner.simulation.cell import changed_cell
from examiner.simulation.given import Given

FIRST_TEST_NUMBER = 10000
STANDARD_COUNT = 100
STANDARD_FAMILIES = ("ordinary", "crowded")
POSSIBLE_FAMILIES = ("ordinary", "packed")
"""The default under a condition, and for clear glass: no solids intersect."""
NUMBERING = {"family", "arrangement", "first", "count"}
MAX_COUNT = 1_000_000
_MOST_CHARACTERS = 65536
"""In a secret."""


def choose_exam(**options: Unpack[ExamOptions]) -> RenderedExam:
    """The drawn exam that the commands' options of the same names ask for."""
    asked = checked_options(options)
    files = layout_files(asked.get("layout"))
    cases, is_numbered = list(map(read_case, files)), not files or asked.keys() & NUMBERING
    named = [*zip(map(str, files), cases, strict=True)]
    (one, case), *others = named + [("a numbered arrangement", Case(glasses=()))] * bool(
        is_numbered
    )
    for other in (name for name, each in others if each.setting(asked) != case.setting(asked)):
        raise Refusal(
            f"{one} and {other} differ in their condition, cell or contract, so they are not one "
            "exam. Give them apart. `examine run` takes such files together, but not in a table "
            "or beside numbered arrangements."
        )
    condition = asked.get("condition", case.condition or ("noisy" if "severity" in asked else None))
    if files and "cell" not in asked:
        cell = cell_of(case, files[0], condition)
    else:
        cell = cell_under(condition, asked.get("cell"))
    if "severity" in asked:
        if "severity" not in cell.sensor.heeds:
            raise Refusal("--severity scales the noisy sensor. Add --condition noisy or cluttered.")
        cell = changed_cell(cell, {"sensor": {"severity": asked["severity"]}}, "--severity")
    keys = list(given := _numbered(cases))
    if is_numbered:
        usual = POSSIBLE_FAMILIES if condition or cell.uses("look") else STANDARD_FAMILIES
        own = conditions()[condition].families if condition else ()
        keys = _numbered_keys(asked, own or usual) + keys
    secret = read_secret(asked["secret_file"]) if "secret_file" in asked else None
    identity = identify(cell, keys, secret_fingerprint(secret), content_of(given), condition)
    exam = RenderedExam(identity, cell, given, secret)
    require_feasible(exam, files)
    return exam


def _numbered_keys(asked: Mapping[str, Any], usual: tuple[str, ...]) -> list[Key]:
    numbers = [_within("--arrangement", each, 0, 10**15) for each in asked.get("arrangement", ())]
    families = asked.get("family", usual[:1] if numbers else usual)
    for name in families:
        if name not in FAMILIES:
            raise unknown("family", name, FAMILIES)
    if numbers and asked.keys() & {"first", "count"}:
        raise Refusal("Give --arrangement, or --first and --count, but not both.")
    for what, values in (("family", families), ("arrangement", numbers)):
        for value, times in Counter(values).most_common(1):
            if times > 1:
                raise Refusal(f"The {what} {value} is given {times} times. Give each once.")
    first = _within("--first", asked.get("first", FIRST_TEST_NUMBER), 0, 10**15)
    count = _within("--count", asked.get("count", STANDARD_COUNT), 1, MAX_COUNT)
    return [Key(name, n) for name in families for n in numbers or range(first, first + count)]


def _within(option: str, value: int, least: int, most: int) -> int:
    if not least <= value <= most:
        raise Refusal(f"{option} is {value}; give a whole number from {least} to {most:,}.")
    return value


def layout_files(paths: OneOrMore[AnyPath]) -> list[Path]:
    """The files given, and in place of a folder its .json files by name, with 2 before 10."""
    files = []
    for path in (as_path(each, "a layout") for each in several(paths)):
        with reading(path):  # hidden files, such as macOS's ._ copies, are nobody's layouts
            found = list(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]
        if not found:
            raise Refusal(f"The folder {path} holds no .json file. Give --layout one that does.")
        files += sorted(found, key=_as_listed)
    return files


def _as_listed(file: Path) -> tuple[list[Any], str]:
    parts = re.split(r"([0-9]+)", file.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name


def read_layouts(files: list[Path]) -> dict[Key, Given]:
    return _numbered(map(read_case, files))


def _numbered(cases: Iterable[Case]) -> dict[Key, Given]:
    return {Key(LAYOUT_FAMILY, number): case.given for number, case in enumerate(cases, 1)}


def refuse_test_cases(paths: OneOrMore[AnyPath]) -> None:
    """For training and labelled exports."""
    for file in (file for file in layout_files(paths) if read_case(file).for_testing):
        raise Refusal(
            f"{file} was cut from a test number, a secret exam or a held-out condition: nothing "
            "may be trained on it, and its labels are not given. Shrink a number under "
            f"{FIRST_TEST_NUMBER} instead."
        )


def content_of(given: Mapping[Key, Given]) -> str | None:
    """The layouts' fingerprint."""
    return fingerprint([each.content() for each in given.values()]) if given else None


def read_secret(path: AnyPath) -> bytes:
    """The file's words, so that line endings, a byte-order mark or split accents change no exam."""
    try:
        with as_path(path, "a secret file").open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_CHARACTERS + 1)
    except OSError as error:
        raise Refusal(f"Cannot read the secret file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = ""
    if not text.strip() or "\0" in text or len(text) > _MOST_CHARACTERS:
        raise Refusal(
            f"The secret file {path} must hold UTF-8 text of 1 to {_MOST_CHARACTERS} characters. "
            'Make one with: python -c "import secrets; print(secrets.token_hex())" > secret.txt'
        )
    return unicodedata.normalize("NFC", " ".join(text.split())).encode()


def secret_fingerprint(secret: bytes | None) -> str | None:
    """Slow on purpose: the fingerprint is published, and must not make guessing cheap."""
    if secret is None:
        return None
    return hashlib.pbkdf2_hmac("sha256", secret, b"glass-examiner", 200_000).hex()[:16]
