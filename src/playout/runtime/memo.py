"""Remembering what was found out about a user's object, without touching it or keeping it alive."""

import weakref
from collections.abc import Callable
from typing import Any

_notes: dict[int, dict[str, Any]] = {}  # by the object's id, as it need not be hashable


def notes_on(owner: object) -> dict[str, Any]:
    """A dict that lasts as long as `owner`. One that allows no weak reference gets a new one."""
    if id(owner) not in _notes:
        try:
            weakref.finalize(owner, _notes.pop, id(owner), None)
        except TypeError:
            return {}
    return _notes.setdefault(id(owner), {})


def remembered[Found](owner: object, name: str, find: Callable[[], Found]) -> Found:
    notes = notes_on(owner)
    if name not in notes:
        notes[name] = find()
    return notes[name]
