"""microRTS's small documents (maps, states and unit tables) in XML or JSON files."""

from enum import StrEnum
from pathlib import Path
from typing import IO, Any

import msgspec
from lxml import etree

from playout.formats import java_xml
from playout.formats.java_model import MODEL_TAG
from playout.formats.schema import MapDoc, StateDoc, TableDoc
from playout.runtime.errors import InputError
from playout.runtime.files import (
    MAX_FILE_BYTES,
    SAFE_XML,
    PathLike,
    invalid_xml,
    open_file,
    parse_json,
    read_text,
    read_xml,
    validate,
)
from playout.runtime.outputs import write_bytes

JAVA_SUFFIXES = (".xml", ".json")


class Content(StrEnum):
    MAP = "map"
    STATE = "state"
    TABLE = "unit table"
    GAME = "recorded game"
    MODEL = "model"
    OTHER = "document that is not microRTS's"


_BY_TAG = {
    java_xml.MAP_TAG: Content.MAP,
    java_xml.STATE_TAG: Content.STATE,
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
_FORMS: dict[Content, tuple[Any, Any, Any]] = {
    Content.MAP: (MapDoc, java_xml.read_map, java_xml.map_element),
    Content.STATE: (StateDoc, java_xml.read_state, java_xml.state_element),
    Content.TABLE: (TableDoc, java_xml.read_table, java_xml.table_element),
}


def suffix(path: PathLike) -> str:
    return Path(path).suffix.lower()


def content_of(path: PathLike) -> Content:
    """What an XML or JSON file holds."""
    if suffix(path) == ".json":
        return json_content(read_text(path, MAX_FILE_BYTES))
    with open_file(path) as file:
        return xml_content(file)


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


def check_content(found: Content, *wanted: Content) -> None:
    if found not in wanted:
        raise InputError(f"it holds a {found}, not a {' or '.join(wanted)}")


def read_document(path: PathLike, *wanted: Content) -> Any:
    """A MapDoc, StateDoc or TableDoc."""
    if suffix(path) == ".json":
        check_content(content := json_content(text := read_text(path)), *wanted)
        return parse_json(text, _FORMS[content][0])
    check_content(content := content_of(path), *wanted)  # which reads only the first tag
    schema, from_xml, _ = _FORMS[content]
    return validate(from_xml(read_xml(path)), schema)


def write_document(path: PathLike, content: Content, document: Any) -> None:
    if suffix(path) == ".json":
        write_bytes(path, msgspec.json.encode(document) + b"\n")
    elif suffix(path) == ".xml":
        write_bytes(path, _FORMS[content][2](document) + b"\n")
    else:
        raise InputError(f"{path}: a {content} is saved as {' or '.join(JAVA_SUFFIXES)}")
