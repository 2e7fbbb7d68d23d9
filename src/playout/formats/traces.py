"""microRTS's traces: XML, zipped XML and JSON."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

import msgspec

from playout.formats import java_xml, schema
from playout.formats.documents import (
    JAVA_SUFFIXES,
    Content,
    check_content,
    content_of,
    json_content,
    suffix,
    xml_content,
)
from playout.rts.replay import Trace, TraceEntry
from playout.runtime.errors import InputError, blame
from playout.runtime.files import (
    MAX_FILE_BYTES,
    ZIP_ERRORS,
    PathLike,
    as_path,
    check_length,
    open_file,
    parse_json,
    read_text,
    validate,
)
from playout.runtime.outputs import write_bytes

TRACE_SUFFIXES = (".zip", *JAVA_SUFFIXES)
_LITTER = ("._", ".DS_Store")  # what macOS adds to an archive


def read_trace(path: PathLike) -> Trace:
    """Open a trace. Its entries are read, and their faults found, as they are asked for."""
    parts = _parts(path)
    first = next(parts, None)
    if first is None:
        raise InputError("it holds no trace")
    return Trace(schema.table_from(validate(first, schema.TableDoc)), _entries(parts))


def _parts(path: PathLike) -> Iterator[Any]:
    """The table and then each entry, as their structs or as plain values."""
    if suffix(path) == ".json":
        check_content(json_content(text := read_text(path, MAX_FILE_BYTES)), Content.GAME)
        parts = parse_json(text, schema.TraceDoc)
        del text
        yield from (parts.utt, *parts.entries)
    elif suffix(path) == ".xml":
        check_content(content_of(path), Content.GAME)
        with open_file(path) as file:
            yield from java_xml.read_trace(file)
    else:
        with _unzipped(path) as (archive, members):
            if len(members) != 1:
                raise InputError(f"a zipped trace holds one file, not {len(members)}")
            check_length(members[0].file_size)  # zipfile reads no more than it states
            with archive.open(members[0]) as xml:
                yield from java_xml.read_trace(xml)


def may_hold_trace(path: PathLike) -> bool:
    """False for a file that is plainly something else. One that is broken raises."""
    if suffix(path) in JAVA_SUFFIXES:
        return as_path(path).stat().st_size > 0 and content_of(path) == Content.GAME
    with _unzipped(path) as (archive, members):
        for member in members:
            with archive.open(member) as file, suppress(InputError):
                if xml_content(file) == Content.GAME:
                    return True
    return False


@contextmanager
def _unzipped(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, list[zipfile.ZipInfo]]]:
    try:
        with open_file(path) as file, zipfile.ZipFile(file) as archive:
            yield archive, list(filter(_has_content, archive.infolist()))
    except ZIP_ERRORS as error:
        raise InputError(f"it is not a readable zip file: {error}") from None


def _has_content(member: zipfile.ZipInfo) -> bool:
    return member.file_size > 0 and not PurePosixPath(member.filename).name.startswith(_LITTER)


def _entries(parts: Iterator[Any]) -> Iterator[TraceEntry]:
    for number, part in enumerate(parts, 1):
        with blame(f"entry {number}"):
            entry = validate(part, schema.EntryDoc)
            board = schema.position_from(entry.pgs, entry.time)
            orders = [schema.order_from(each.id, each.action) for each in entry.actions]
        yield TraceEntry(board, orders)


def write_trace(trace: Trace, path: PathLike) -> None:
    table = schema.table_doc(trace.table)
    entries = (
        schema.EntryDoc(
            board.time,
            schema.map_doc(board),
            [schema.GivenDoc(order.unit, schema.action_doc(order)) for order in orders],
        )
        for board, orders in trace.entries
    )
    output = io.BytesIO()
    if suffix(path) == ".json":
        output.write(msgspec.json.encode(schema.TraceDoc(table, list(entries))))
    elif suffix(path) == ".xml":
        java_xml.write_trace(output, table, entries)
    else:
        with (
            zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open("trace.xml", "w") as member,
        ):
            java_xml.write_trace(member, table, entries)
    write_bytes(path, output.getvalue())
