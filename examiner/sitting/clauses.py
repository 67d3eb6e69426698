"""The contract and options as users give them, and whether an exam can be marked under them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from examiner.errors import Refusal, unknown
from examiner.exam.choose import several
from examiner.exam.protocol import Exam
from examiner.marking.contract import Contract
from examiner.settings import AnyPath, checked, read_toml

Pairs = Mapping[str, Any] | Iterable[str] | None


def as_pairs(given: Pairs, flag: str) -> dict[str, Any]:
    """A mapping, from one or from KEY=VALUE texts. A value that reads as JSON is taken as that."""
    if isinstance(given, Mapping):
        return dict(given)
    pairs: dict[str, Any] = {}
    for text in several(given):
        key, equals, value = (part.strip() for part in str(text).partition("="))
        if not (key and equals):
            raise Refusal(f"{flag} is {text!r}; write it as NAME=VALUE.")
        if key in pairs:
            raise Refusal(f"{flag} gives {key} twice. Give it once.")
        try:
            pairs[key] = json.loads(value, parse_constant=str)
        except ValueError:
            pairs[key] = value
    return pairs


def as_contract(contract: Contract | AnyPath | None, changes: Pairs) -> Contract:
    """The contract, or the one in a TOML file, or the standard one, with the changes made."""
    if contract is not None and not isinstance(contract, Contract):
        contract = _checked(read_toml(contract), f"Contract file {contract}")
    return _checked(vars(contract or Contract()) | as_pairs(changes, "--set"), "--set")


def _checked(clauses: dict[str, Any], where: str) -> Contract:
    for name in clauses:
        if name not in Contract.model_fields:
            raise Refusal(f"{where}: {unknown('clause', name, Contract.model_fields)}")
    return checked(Contract, clauses, where)


def objection(exam: Exam, contract: Contract) -> str | None:
    """Why an outside exam holds too little for this contract, if it does."""
    if contract.keep == "by-place" and not getattr(exam, "posed", True):
        return "keep=by-place needs places, and this exam gives no camera poses."
    needs_whole = contract.extent == "whole" or contract.min_visible_fraction > 0
    if needs_whole and not getattr(exam, "has_silhouettes", True):
        return "extent=whole and min_visible_fraction need whole masks, and this exam has no mask/."
    return None


def require_markable(exam: Exam, contract: Contract) -> None:
    if why := objection(exam, contract):
        raise Refusal(f"{why} Leave that clause at its default.")
