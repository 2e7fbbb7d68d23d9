"""Named arrays and a versioned JSON header, in a safetensors file. Loading one runs no code."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import safetensors
import safetensors.numpy

from playout.runtime.errors import InputError
from playout.runtime.files import (
    PathLike,
    as_path,
    check_length,
    check_version,
    parse_json,
    read_start,
)
from playout.runtime.memory import Array
from playout.runtime.outputs import FileKind, write_file

_METADATA_KEY = "playout"
_LENGTH_BYTES = 8  # a safetensors file starts with its header's length, then "{"
_AFTER_LENGTH = b"\0\0\0\0{"  # the length's high bytes tell it from JSON
# All that NumPy has of safetensors' types, but for complex numbers, which no file of ours holds.
_DTYPES = ("BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "F16", "F32", "F64")


class Tensors(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise InputError(f"it lacks the array {name}")


def is_safetensors(path: PathLike) -> bool:
    return read_start(path, _LENGTH_BYTES + 1)[-len(_AFTER_LENGTH) :] == _AFTER_LENGTH


def header_of(path: PathLike) -> dict[str, Any]:
    """A safetensors file's header, without its arrays. It is empty unless the file is ours."""
    with _opened(path, "model") as (header, _):
        return header


def format_of(path: PathLike) -> Any:
    """What a safetensors file of ours says that it is."""
    return header_of(path).get("format")


def tensor_kind(name: str, kind: str) -> FileKind:
    """The files that `write_tensors` writes as `kind`. `name` is as in `FileKind`."""

    def recognise(path: Path) -> bool:
        return format_of(path) == kind

    return FileKind(name, recognise)


def read_tensors(path: PathLike, kind: str, newest: int) -> tuple[dict[str, Any], Tensors]:
    with _opened(path, kind) as (header, file):
        if header.get("format") != kind:
            raise InputError(f"it is a safetensors file, but not a {kind}")
        check_version(kind, header.get("version"), newest)
        return header, Tensors({name: _array(file, name) for name in file.keys()})  # noqa: SIM118


def _array(file: Any, name: str) -> Array:
    dtype = file.get_slice(name).get_dtype()
    if dtype not in _DTYPES:
        raise InputError(f"the array {name} is of type {dtype}; save it as F32 (float32)")
    return file.get_tensor(name)


@contextmanager
def _opened(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], Any]]:
    if not is_safetensors(path):
        raise InputError(f"it is not a {kind} file")
    check_length(as_path(path).stat().st_size)
    try:
        with safetensors.safe_open(as_path(path), "numpy") as file:
            header = parse_json((file.metadata() or {}).get(_METADATA_KEY, "{}"))
            yield header if isinstance(header, dict) else {}, file
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"it is not a whole {kind} file: {error}") from None


def encode_tensors(
    kind: str, version: int, header: Mapping[str, Any], tensors: Mapping[str, Array]
) -> bytes:
    text = msgspec.json.encode({"format": kind, "version": version, **header}).decode()
    contiguous = {name: array.copy(order="C") for name, array in tensors.items()}
    return safetensors.numpy.save(contiguous, {_METADATA_KEY: text})


def write_tensors(
    path: PathLike,
    kind: str,
    version: int,
    header: Mapping[str, Any],
    tensors: Mapping[str, Array],
    *,
    force: bool = False,
) -> None:
    """Without `force`, it replaces only a file of the same `kind`."""
    data = encode_tensors(kind, version, header, tensors)
    write_file(path, data, tensor_kind(f"a {kind} file", kind), force=force)
