"""The error for bad input, and the checks that raise it."""

import operator
import traceback
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Any

MAX_DURATION = 10**9  # in seconds or milliseconds, which Java holds in 32 bits


class InputError(ValueError):
    """A file, spec, option or order is malformed or impossible. The message names the cause."""


class MismatchError(InputError):
    """A recording differs from what the rules make of its orders."""


class SetupError(InputError):
    """A bot could not be started or reached. That is no fault of its play, and so no forfeit."""


@contextmanager
def blame(subject: object) -> Iterator[None]:
    """Name `subject` in any input or file-system error raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{subject}: {error}") from error
    except OSError as error:
        raise InputError(f"{subject}: {error.strerror or error}") from error


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the extra '{extra}': in the checkout, pip install '.[{extra}]'"
    )


def describe_error(error: BaseException) -> str:
    """An exception from a user's code on one line, with the place where it was raised."""
    text = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or isinstance(error, InputError):
        return text
    return f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"


def whole_number(what: str, value: Any, lowest: int, highest: int) -> int:
    """Return `value` as an int, if it is one from `lowest` to `highest`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{what} must be a whole number, not {value!r}") from None
    if not lowest <= number <= highest:
        raise InputError(f"{what} must be from {lowest:,} to {highest:,}, not {number:,}")
    return number


def duration(what: str, value: Any) -> float:
    """A time to wait, in any unit."""
    is_number = isinstance(value, Real)
    if not (is_number and 0 < value < MAX_DURATION):
        raise InputError(f"{what} must be above 0 and below {MAX_DURATION:,}, not {value!r}")
    return float(value)


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The known name that equals `name`, exactly or else in another letter case or Unicode form."""
    names = list(known)
    if name in names:
        return name
    return next((each for each in names if _folded(each) == _folded(name)), None)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """An error that offers the nearest known name, or else lists them."""
    names = {each.casefold(): each for each in known}
    if nearest := get_close_matches(name.casefold(), names, n=1):
        return InputError(f"unknown {what} {name!r}; did you mean {names[nearest[0]]!r}?")
    return InputError(f"unknown {what} {name!r}; known: {', '.join(names.values()) or 'none'}")


def choose_name(what: str, name: str, known: Iterable[str]) -> str:
    """The known name that `name` stands for."""
    names = list(known)
    found = find_name(str(name), names)
    if found is None:
        raise unknown_name(what, str(name), names)
    return found
