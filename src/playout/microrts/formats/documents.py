"""microRTS's small documents (maps, states and unit tables) in XML or JSON files."""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from playout.microrts.formats import java_defaults, java_xml, text_map
from playout.microrts.formats.contents import (
    JAVA_SUFFIXES,
    Content,
    Syntax,
    check_content,
    content_of,
    json_content,
    suffix,
    syntax_of,
)
from playout.microrts.formats.schema import MapDoc, StateDoc, TableDoc
from playout.runtime.errors import InputError
from playout.runtime.files import PathLike, parse_json, read_text, read_xml, validate
from playout.runtime.outputs import FileKind, write_file

_SCHEMAS: dict[Content, Any] = {
    Content.MAP: MapDoc,
    Content.STATE: StateDoc,
    Content.TABLE: TableDoc,
}
_FROM_XML = {
    Content.MAP: java_xml.read_map,
    Content.STATE: java_xml.read_state,
    Content.TABLE: java_xml.read_table,
}
_TO_XML: dict[Content, Any] = {
    Content.MAP: java_xml.map_element,
    Content.STATE: java_xml.state_element,
    Content.TABLE: java_xml.table_element,
}
_COMPLETE_JSON = {
    Content.MAP: java_defaults.complete_map,
    Content.STATE: java_defaults.complete_state,
    Content.TABLE: java_defaults.complete_table,
}


def read_document(path: PathLike, *wanted: Content) -> Any:
    """A MapDoc, StateDoc or TableDoc."""
    syntax = syntax_of(path)
    if syntax == Syntax.JSON:
        text = read_text(path)
        content = json_content(text)
        check_content(content, *wanted)
        return validate(_COMPLETE_JSON[content](parse_json(text)), _SCHEMAS[content])
    content = content_of(path)  # which reads only the first tag
    if syntax == Syntax.TEXT_MAP and not text_map.has_header(read_text(path)):
        content = Content.UNKNOWN
    check_content(content, *wanted)
    return validate(_FROM_XML[content](read_xml(path)), _SCHEMAS[content])


def _holds(content: Content, path: Path) -> bool:
    """The whole file must read, since others' JSON may well have a key such as "units"."""
    if syntax_of(path) == Syntax.TEXT_MAP:
        return content == Content.MAP and text_map.has_header(read_text(path))
    read_document(path, content)
    return True


DOCUMENT_KINDS = {each: FileKind(f"a {each}", partial(_holds, each)) for each in _SCHEMAS}


def write_document(path: PathLike, content: Content, document: Any, *, force: bool) -> None:
    if suffix(path) not in JAVA_SUFFIXES:
        raise InputError(f"{path}: a {content} is saved as {' or '.join(JAVA_SUFFIXES)}")
    encode = msgspec.json.encode if suffix(path) == ".json" else _TO_XML[content]
    write_file(path, encode(document) + b"\n", DOCUMENT_KINDS[content], force=force)
