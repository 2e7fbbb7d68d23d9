"""The champion's plans: a JSON file with each one's numbers by name."""

import json
from collections.abc import Mapping

import msgspec

from playout.formats.files import PathLike, check_version, read_json, validate, write_bytes
from playout.runtime.errors import InputError

VERSION = 1
_FORMAT = "playout-plans"


class _File(msgspec.Struct):
    plans: dict[str, dict[str, float]]


def read_plans(path: PathLike) -> dict[str, dict[str, float]]:
    document = read_json(path)
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise InputError("it is not a file of plans")
    check_version("plans", document.get("version"), VERSION)
    return validate(document, _File).plans


def write_plans(path: PathLike, plans: Mapping[str, Mapping[str, float]]) -> None:
    rows = ",\n".join(f" {json.dumps(name)}: {json.dumps(plan)}" for name, plan in plans.items())
    text = f'{{"format": "{_FORMAT}", "version": {VERSION}, "plans": {{\n{rows}\n}}}}\n'
    write_bytes(path, text.encode())
