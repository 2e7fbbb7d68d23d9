"""What a file holds, told from its bytes. Its suffix counts only where they tell nothing."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, StrEnum, auto
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec
import webencodings
from lxml import etree

from playout.microrts.formats import java_xml, text_map
from playout.microrts.formats.java_model import MODEL_TAG
from playout.moba import MOBA_FORMAT
from playout.runtime.errors import InputError
from playout.runtime.files import (
    MAX_FILE_BYTES,
    SAFE_XML,
    ZIP_ERRORS,
    PathLike,
    as_path,
    invalid_xml,
    open_file,
    parse_json,
    read_start,
    read_text,
)
from playout.runtime.tensors import format_of, is_safetensors

JAVA_SUFFIXES = (".xml", ".json")
REPLAY_FORMAT = "playout-replay"
_START_BYTES = 2**16
_ZIP_LITTER = ("._", ".DS_Store")  # what macOS adds to an archive


class Syntax(Enum):
    XML = auto()
    JSON = auto()
    TEXT_MAP = auto()
    ZIP = auto()
    GZIP = auto()
    TENSORS = auto()
    OTHER = auto()


class Content(StrEnum):
    MAP = "map"
    STATE = "state"
    TABLE = "unit table"
    GAME = "recorded game"
    MODEL = "model"
    OTHER = "document that is not microRTS's"
    UNKNOWN = "format that playout does not read"


_BY_SUFFIX = {
    ".xml": Syntax.XML,
    ".json": Syntax.JSON,
    ".map": Syntax.TEXT_MAP,
    ".txt": Syntax.TEXT_MAP,
    ".zip": Syntax.ZIP,
    ".replay": Syntax.GZIP,
    ".moba": Syntax.TENSORS,
}
_BY_MAGIC = {b"PK\3\4": Syntax.ZIP, b"\x1f\x8b": Syntax.GZIP}
_BY_TAG = {
    java_xml.MAP_TAG: Content.MAP,
    java_xml.STATE_TAG: Content.STATE,
    java_xml.FOGGED_STATE_TAG: Content.STATE,
    java_xml.TABLE_TAG: Content.TABLE,
    java_xml.TRACE_TAG: Content.GAME,
    MODEL_TAG: Content.MODEL,
}
_BY_KEY = {
    "terrain": Content.MAP,
    "units": Content.MAP,
    "pgs": Content.STATE,
    "unitTypes": Content.TABLE,
    "utt": Content.GAME,
}
# JSON, with all but these keys skipped, so that a large file of another kind costs little.
_Keys = msgspec.defstruct("_Keys", [(key, msgspec.Raw, msgspec.Raw()) for key in _BY_KEY])


def suffix(path: PathLike) -> str:
    return Path(path).suffix.lower()


def syntax_of(path: PathLike, piped: Syntax = Syntax.OTHER) -> Syntax:
    """A pipe can be read only once, so it goes by its suffix, or else is taken for `piped`."""
    if as_path(path).is_fifo() or as_path(path).is_char_device():
        return _BY_SUFFIX.get(suffix(path), piped)
    start = read_start(path, _START_BYTES)
    if is_safetensors(path):
        return Syntax.TENSORS
    for magic, syntax in _BY_MAGIC.items():
        if start.startswith(magic):
            return syntax
    text = webencodings.decode(start, webencodings.UTF8)[0].lstrip()
    if text.startswith("<"):
        return Syntax.XML
    if text.startswith("{"):
        return Syntax.JSON
    if text_map.has_header(text):
        return Syntax.TEXT_MAP
    return _BY_SUFFIX.get(suffix(path), Syntax.OTHER)


def content_of(path: PathLike) -> Content:
    """It reads no more than it needs. A file that is broken at its start raises."""
    match syntax_of(path):
        case Syntax.XML:
            with open_file(path) as file:
                return xml_content(file)
        case Syntax.JSON:
            return json_content(read_text(path, MAX_FILE_BYTES))
        case Syntax.TEXT_MAP:
            return Content.MAP
        case Syntax.ZIP:
            return _zip_content(path)
        case Syntax.GZIP:
            return _gzip_content(path)
        case Syntax.TENSORS:
            return Content.GAME if format_of(path) == MOBA_FORMAT else Content.MODEL
        case Syntax.OTHER:
            return Content.UNKNOWN


def json_content(text: str) -> Content:
    data = parse_json(text, _Keys | list[msgspec.Raw] | str | float | None)
    found = (content for key, content in _BY_KEY.items() if getattr(data, key, None))
    return next(found, Content.OTHER)


def xml_content(file: IO[bytes]) -> Content:
    try:
        _, root = next(etree.iterparse(file, events=("start",), **SAFE_XML))
    except etree.XMLSyntaxError as error:
        raise invalid_xml(error) from None
    return _BY_TAG.get(root.tag, Content.OTHER)


def _zip_content(path: PathLike) -> Content:
    with unzipped(path) as (archive, members):
        for member in members:
            with archive.open(member) as file, suppress(InputError):
                if xml_content(file) == Content.GAME:
                    return Content.GAME
    return Content.UNKNOWN


def _gzip_content(path: PathLike) -> Content:
    stamp = b'{"format":"%b"' % REPLAY_FORMAT.encode()
    try:
        with open_file(path) as packed, gzip.open(packed) as file:
            return Content.GAME if file.read(len(stamp)) == stamp else Content.UNKNOWN
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"it is not a whole playout replay: {error}") from None


def check_content(found: Content, *wanted: Content) -> None:
    if found not in wanted:
        raise InputError(f"it holds a {found}, not a {' or '.join(wanted)}")


@contextmanager
def unzipped(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, list[zipfile.ZipInfo]]]:
    """A zip file, and those of its members that hold something."""
    try:
        with open_file(path) as file, zipfile.ZipFile(file) as archive:
            yield archive, list(filter(_has_content, archive.infolist()))
    except ZIP_ERRORS as error:
        raise InputError(f"it is not a readable zip file: {error}") from None


def _has_content(member: zipfile.ZipInfo) -> bool:
    return member.file_size > 0 and not PurePosixPath(member.filename).name.startswith(_ZIP_LITTER)
