"""Whether a folder's earlier work was done with the settings that a new run asks for."""

from collections.abc import Mapping
from typing import Any

from playout.runtime.errors import InputError

ADVICE = "use another folder"


def changed_setting(
    stored: Mapping[str, Any],
    wanted: Mapping[str, Any],
    *,
    made: str,
    differences: Mapping[str, str] | None = None,
) -> str | None:
    """Name the first wanted setting that is stored otherwise or not at all, if there is one.

    Args:
        stored: What the folder says.
        wanted: The new run's settings, as they would come back from JSON.
        made: What completes "it was ... with", such as "trained".
        differences: By setting, what to say in place of values that would tell a reader nothing,
            such as "another unit table".
    """
    for key, value in wanted.items():
        if stored.get(key) != value:
            difference = (differences or {}).get(key, f"{key}={stored.get(key)}, not {value}")
            return f"it was {made} with {difference}"
    return None


def check_settings(
    stored: Mapping[str, Any],
    wanted: Mapping[str, Any],
    *,
    made: str,
    differences: Mapping[str, str] | None = None,
    advice: str = ADVICE,
) -> None:
    """Raise `InputError` with what `changed_setting` finds, and what to do about it."""
    if cause := changed_setting(stored, wanted, made=made, differences=differences):
        raise InputError(f"{cause}; {advice}")


def first_changed(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Among the names that both have, the first whose fingerprints differ."""
    return next((name for name, value in wanted.items() if stored.get(name, value) != value), None)
