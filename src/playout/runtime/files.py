"""Reading files: paths, size limits, and XML and JSON parsing."""

import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import msgspec
import webencodings
from lxml import etree

from playout.runtime.errors import InputError, blame, find_name, unknown_name, whole_number

type PathLike = str | os.PathLike[str]
type Element = etree._Element

MAX_FILE_BYTES = 2**30
MAX_DOCUMENT_BYTES = 2**24  # of what is parsed whole; several times the fullest state
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeError)
SAFE_XML: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}


def as_path(path: PathLike) -> Path:
    """With a leading ~ expanded, as no shell does that inside a spec or a Python call."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a file's path, not {path!r}")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user)


def exists(path: PathLike) -> bool:
    """False for a name that no file could have, too."""
    return os.path.exists(as_path(path))  # noqa: PTH110 (Path's own raises for a long name)


def as_list(given: Any) -> list[Any]:
    """One name, path or object, or several."""
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def check_length(size: int, limit: int = MAX_FILE_BYTES, what: str = "it") -> None:
    if size > limit:
        raise InputError(f"{what} holds more than the limit of {limit:,} bytes")


def open_file(path: PathLike, limit: int = MAX_FILE_BYTES) -> IO[bytes]:
    check_length(as_path(path).stat().st_size, limit)
    return as_path(path).open("rb")


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    with open_file(path, limit) as file:
        data = file.read(limit + 1)  # a pipe or device has no size
    check_length(len(data), limit)
    return data


def read_start(path: PathLike, size: int) -> bytes:
    """The first `size` bytes of a file of any length."""
    with as_path(path).open("rb") as file:
        return file.read(size)


def read_text(path: PathLike, limit: int = MAX_DOCUMENT_BYTES) -> str:
    return _decode(read_bytes(path, limit))


def _decode(data: bytes) -> str:
    """As UTF-8, unless a byte-order mark says UTF-16."""
    try:
        return webencodings.decode(data, webencodings.UTF8, "strict")[0]
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from None


def read_json(path: PathLike) -> Any:
    return parse_json(read_text(path))


def parse_json(data: bytes | str, schema: Any = Any) -> Any:
    """What a schema has no place for takes no memory. Numbers and flags may be text."""
    text = data if isinstance(data, str) else _decode(data)
    try:
        return msgspec.json.decode(text, type=schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
    except msgspec.DecodeError as error:
        cause = re.sub(r"byte (\d+)", lambda at: _line_at(text, int(at[1])), str(error))
        raise InputError(
            f"it is not valid JSON: {cause.removeprefix('JSON is malformed: ')}"
        ) from None
    except RecursionError:
        raise InputError("it is not valid JSON: nested too deeply") from None


def _line_at(text: str, byte: int) -> str:
    breaks = text.encode().count(b"\n", 0, byte)
    return f"line {breaks + 1}" if breaks else f"byte {byte}"


def read_xml(path: PathLike) -> Element:
    return parse_xml(read_bytes(path, MAX_DOCUMENT_BYTES))


def parse_xml(data: bytes) -> Element:
    try:
        return etree.fromstring(data, etree.XMLParser(**SAFE_XML))
    except etree.XMLSyntaxError as error:
        raise invalid_xml(error) from None


def invalid_xml(error: etree.XMLSyntaxError) -> InputError:
    return InputError(f"it is not valid XML: {error.msg}")


def attributes(element: Element) -> dict[Any, Any]:
    return dict(element.items())


def child(element: Element, tag: str) -> Element:
    found = next(element.iterchildren(tag), None)
    if found is None:
        raise InputError(f"<{element.tag}> on line {element.sourceline} has no <{tag}>")
    return found


def validate[T](data: Any, schema: type[T]) -> T:
    """Plain values as a schema's type. Numbers and flags may be text, as they are in XML."""
    try:
        return msgspec.convert(data, schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None


def check_version(what: str, version: object, newest: int) -> None:
    if whole_number("its format version", version, 1, sys.maxsize) > newest:
        raise InputError(
            f"it has {what} format version {version}, and this playout reads up to {newest}"
        )


def locate(
    what: str, source: PathLike, bundled: Mapping[str, Path], also: Iterable[str] = ()
) -> Path:
    """The file that a bundled name or a path stands for. Names come first; './name' is a path.

    `also` has the other names that the caller takes, of which `source` may be a misspelling.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a {what} is given by its name or its file, not {source!r}")
    if isinstance(source, str) and (name := find_name(source, bundled)):
        return bundled[name]
    with blame(source):
        path = as_path(source)
        if path.exists():
            return path
        if path.suffix or path.name != str(source):
            raise InputError("no such file") from FileNotFoundError(path)
    raise unknown_name(what, str(source), [*bundled, *also])
