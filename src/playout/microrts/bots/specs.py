"""The options in a bot's spec, whose paths may hold commas and equals signs."""

import os
import re

from playout.microrts.bots.options import NoOptions, ScriptOptions, SearchOptions
from playout.runtime.errors import InputError, find_name, unknown_name
from playout.runtime.files import exists
from playout.runtime.options import read_options

_NEXT_OPTION = re.compile(r",(?=\s*[A-Za-z_][\w-]*\s*=)")
_MOST_PIECES = 32  # of one path


def split_options(text: str, schema: type[NoOptions]) -> dict[str, str]:
    """`key=value,key=value` by key. A `,word=` starts an option, unless a file's path has it."""
    pieces = _NEXT_OPTION.split(text)
    value = ""
    given: dict[str, str] = {}
    while pieces:
        count = _pieces_of_first(pieces[:_MOST_PIECES], schema)
        option = ",".join(pieces[:count])
        pieces = pieces[count:]
        earlier = value
        key, value = _pair(option)
        if not key or not value:
            raise InputError(f"expected key=value, not {option!r}")
        if _goes_on_rollout(given, key, schema):
            given["rollout"] += f",{key}={value}"
            continue
        if key in given:
            raise InputError(f"{key} is given twice")
        if earlier and _has_folder(earlier + value):
            _check_key(key, schema.__struct_fields__)
        given[key] = value
    return given


def _goes_on_rollout(given: dict[str, str], key: str, schema: type[NoOptions]) -> bool:
    """Whether a key is the script's, as the second in `rollout=script:plans=mine.json,plan=2`."""
    is_script = given.get("rollout", "").lower().startswith("script:")
    is_scripts = key.lower() in ScriptOptions.__struct_fields__
    return issubclass(schema, SearchOptions) and is_script and is_scripts


def _check_key(key: str, known: tuple[str, ...]) -> None:
    """For a key that may have been meant as part of a path. A user's class takes any."""
    if known and not find_name(key.replace("-", "_"), known):
        cause = f"if ',{key}=' is part of a path, there is no such file"
        raise InputError(f"{unknown_name('option', key, known)} ({cause})")


def _pieces_of_first(pieces: list[str], schema: type[NoOptions]) -> int:
    """How many pieces the first option has: one, or those of the longest path that exists."""
    for count in range(len(pieces), 1, -1):
        if exists(path := _pair(",".join(pieces[:count]))[1]):
            short = _pair(pieces[0])[1]
            if (exists(short) or not _has_folder(short)) and _are_options(pieces[1:count], schema):
                raise InputError(
                    f"{path} is a path, but could be {short} and options; "
                    "put the options before it, or rename it"
                )
            return count
    return 1


def _pair(option: str) -> tuple[str, str]:
    key, _, value = option.partition("=")
    return key.strip(), value.strip()


def _has_folder(text: str) -> bool:
    return "/" in text or os.sep in text


def _are_options(pieces: list[str], schema: type[NoOptions]) -> bool:
    try:
        read_options(schema, dict(map(_pair, pieces)))
    except InputError:
        return False
    return True
