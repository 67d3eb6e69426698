"""Reading users' settings files into checked values, with a clear refusal when that fails."""

import json
import reprlib
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike, fspath, fstat
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from examiner.errors import Refusal, unknown

SETTINGS_BYTES = 16 << 20
"""The most for a file that people write: a cell, a contract, a layout or a camera."""

AnyPath = str | PathLike[str]
Model = TypeVar("Model", bound=BaseModel)
Number = TypeVar("Number", bound=float)


def _as_pair(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"got {list(pair)}; write the least first")
    return pair


Between = Annotated[tuple[Number, Number], BeforeValidator(_as_pair), AfterValidator(_rising)]
"""[least, most], or one number for both."""


class Settings(BaseModel):
    """A frozen value that drops no key in silence."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        fields = cls.model_fields
        for key, value in data.items() if isinstance(data, dict) else ():
            if key not in fields:
                raise unknown("key", key, fields)
            # pydantic would take it for the number 0 or 1.
            if isinstance(value, bool) and fields[key].annotation is not bool:
                raise Refusal(f"{key} is {str(value).lower()}, but it is not a switch")
            for item in value if isinstance(value, list | tuple) else ():
                if isinstance(item, bool):
                    raise Refusal(f"{key} holds {str(item).lower()}, but it is not a switch")
        return data


def checked(model: type[Model], data: object, where: str) -> Model:
    """Validate data, or refuse it, naming `where` it came from and its first few faults."""
    with refusing(f"{where}: "):
        return model.model_validate(data)


@contextmanager
def refusing(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # A list whose items are at fault is also said to be too short, which it is not.
        faults = [each for each in error.errors() if each["type"] != "too_short"] or error.errors()
        raise Refusal(prefix + "; ".join(map(_describe, faults[:3]))) from None


def _describe(fault: Any) -> str:
    place = " ".join(_step(part) for part in fault["loc"] if part != "[key]")
    if fault["type"] == "value_error":
        text = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        text = "is missing"
    elif fault["type"] == "too_long":
        most, length = fault["ctx"]["max_length"], len(fault["input"])
        text = f"got a list of {length:,}; it may hold at most {most:,}"
    elif fault["type"] == "model_type":
        text = f"got {reprlib.repr(fault['input'])}. Give a table of names and values"
    elif fault["type"] == "tuple_type":
        text = f"got {reprlib.repr(fault['input'])}. Give a list (in TOML, of tables: [[name]])"
    else:
        text = f"got {reprlib.repr(fault['input'])}. {fault['msg']}"
    return f"{place}: {text}" if place else text


def _step(part: int | str) -> str:
    """A place in a list, or a key, which may be the user's own text."""
    if isinstance(part, int):
        return f"#{part + 1}"
    return part if part.isprintable() and 0 < len(part) < 60 else reprlib.repr(part)


def read_toml(path: AnyPath) -> dict[str, Any]:
    return dict(read_parsed(path, "TOML", lambda text: tomllib.loads(text)))


def read_json(path: AnyPath, most_bytes: int = SETTINGS_BYTES) -> Any:
    return read_parsed(
        path, "JSON", partial(json.loads, object_pairs_hook=each_key_once), most_bytes
    )


def each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} stands twice in one object")
    return merged


def as_path(given: object, what: str) -> Path:
    """A Python caller's path of `what`, such as "a layout"."""
    text = fspath(given) if isinstance(given, str | PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise Refusal(f"Got {reprlib.repr(given)} where the path of {what} belongs.")
    return Path(text)


def read_bytes(path: Path, most_bytes: int) -> bytes:
    """A file's content. One past the limit is refused unread, and a pipe once it passes it."""
    try:
        with path.open("rb") as file:
            size = fstat(file.fileno()).st_size
            content = b"" if size > most_bytes else file.read((size or most_bytes) + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if max(size, len(content)) > most_bytes:
        raise Refusal(f"{path} is past the limit of {most_bytes >> 20:,} MiB for such a file.")
    return content


def read_parsed(
    path: AnyPath, language: str, parse: Callable[[str], Any], most_bytes: int = SETTINGS_BYTES
) -> Any:
    content = read_bytes(as_path(path, f"a {language} file"), most_bytes)
    try:
        return parse(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not valid {language}: {error}.") from None
