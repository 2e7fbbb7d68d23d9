"""The champion's plans: a JSON file with each one's numbers by name."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, check_version, read_json, validate
from playout.runtime.outputs import FileKind, write_file

VERSION = 1
_FORMAT = "playout-plans"


class _File(msgspec.Struct):
    plans: dict[str, Any]


def _is_stamped(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == _FORMAT


def _holds_plans(path: Path) -> bool:
    return _is_stamped(read_json(path))


PLANS = FileKind("a file of plans", _holds_plans)


def read_plans(path: PathLike) -> dict[str, dict[str, float]]:
    document = read_json(path)
    if not _is_stamped(document):
        raise InputError("it is not a file of plans")
    check_version("plans", document.get("version"), VERSION)
    return {name: _numbers(name, plan) for name, plan in validate(document, _File).plans.items()}


def _numbers(name: str, plan: Any) -> dict[str, float]:
    numbers = {}
    with blame(f"plan {name}"):
        for key, value in validate(plan, dict[str, Any]).items():
            with blame(key):
                numbers[key] = validate(value, float)
    return numbers


def write_plans(
    path: PathLike, plans: Mapping[str, Mapping[str, float]], *, force: bool = False
) -> None:
    rows = ",\n".join(f" {json.dumps(name)}: {json.dumps(plan)}" for name, plan in plans.items())
    text = f'{{"format": "{_FORMAT}", "version": {VERSION}, "plans": {{\n{rows}\n}}}}\n'
    write_file(path, text.encode(), PLANS, force=force)
