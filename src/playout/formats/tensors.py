"""Named arrays and a versioned JSON header, in a safetensors file. Loading one runs no code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
import safetensors
import safetensors.numpy

from playout.formats.files import (
    PathLike,
    as_path,
    check_version,
    open_file,
    parse_json,
    write_bytes,
)
from playout.runtime.errors import InputError
from playout.runtime.memory import Array

_METADATA_KEY = "playout"
_LENGTH_BYTES = 8  # a safetensors file starts with its header's length, then "{"


class Tensors(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise InputError(f"it lacks the array {name}")


def is_safetensors(path: PathLike) -> bool:
    with open_file(path) as file:
        return file.read(_LENGTH_BYTES + 1)[_LENGTH_BYTES:] == b"{"


def format_of(path: PathLike) -> Any:
    """What a safetensors file of ours says that it is."""
    with _opened(path, "model") as (header, _):
        return header.get("format")


def read_tensors(path: PathLike, kind: str, newest: int) -> tuple[dict[str, Any], Tensors]:
    with _opened(path, kind) as (header, file):
        if header.get("format") != kind:
            raise InputError(f"it is a safetensors file, but not a {kind}")
        check_version(kind, header.get("version"), newest)
        return header, Tensors({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118


@contextmanager
def _opened(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], Any]]:
    if not is_safetensors(path):
        raise InputError(f"it is not a {kind} file")
    try:
        with safetensors.safe_open(as_path(path), "numpy") as file:
            header = parse_json((file.metadata() or {}).get(_METADATA_KEY, "{}"))
            yield header if isinstance(header, dict) else {}, file
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"it is not a whole {kind} file: {error}") from None


def write_tensors(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], tensors: Mapping[str, Array]
) -> None:
    text = msgspec.json.encode({"format": kind, "version": version, **header}).decode()
    contiguous = {name: array.copy(order="C") for name, array in tensors.items()}
    write_bytes(path, safetensors.numpy.save(contiguous, {_METADATA_KEY: text}))
