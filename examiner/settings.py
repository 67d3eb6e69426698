"""Reading users' settings files into checked values, with a clear refusal when that fails."""

import json
import reprlib
import tomllib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from examiner.errors import Refusal, unknown

AnyPath = str | PathLike[str]
Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """A frozen value that drops no key in silence."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key, value in data.items() if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
            if isinstance(value, bool):  # pydantic would take it for the number 0 or 1
                raise Refusal(f"{key} is {str(value).lower()}, but it is not a switch")
        return data


def checked(model: type[Model], data: object, where: str) -> Model:
    """Validate data, or refuse it, naming `where` it came from and its first few faults."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = "; ".join(_describe(fault) for fault in error.errors()[:3])
        raise Refusal(f"{where}: {faults}") from None


def _describe(fault: Any) -> str:
    place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in fault["loc"])
    if fault["type"] == "value_error":
        text = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        text = "is missing"
    elif fault["type"] == "tuple_type":
        text = f"got {reprlib.repr(fault['input'])}. Give a list (in TOML, of tables: [[name]])"
    else:
        text = f"got {reprlib.repr(fault['input'])}. {fault['msg']}"
    return f"{place}: {text}" if place else text


def read_toml(path: AnyPath) -> dict[str, Any]:
    return dict(_read(path, "TOML", lambda text: tomllib.loads(text)))


def read_json(path: AnyPath) -> Any:
    return _read(path, "JSON", lambda text: json.loads(text, object_pairs_hook=_each_key_once))


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(keys, key=keys.count)!r} stands twice in one object")
    return merged


def _read(path: AnyPath, language: str, parse: Callable[[str], Any]) -> Any:
    if not isinstance(path, str | PathLike):
        raise Refusal(f"Got {reprlib.repr(path)} where the path of a {language} file belongs.")
    try:
        return parse(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not valid {language}: {error}.") from None
