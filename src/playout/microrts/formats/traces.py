"""microRTS's traces: XML, zipped XML and JSON."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import msgspec

from playout.microrts.engine.replay import Trace, TraceEntry
from playout.microrts.engine.table import UnitTable
from playout.microrts.formats import java_defaults, java_xml, schema
from playout.microrts.formats.contents import (
    JAVA_SUFFIXES,
    Content,
    Syntax,
    check_content,
    content_of,
    json_content,
    syntax_of,
    unzipped,
)
from playout.runtime.errors import InputError, blame
from playout.runtime.files import (
    MAX_FILE_BYTES,
    PathLike,
    check_length,
    open_file,
    parse_json,
    read_text,
    validate,
)

TRACE_SUFFIXES = (".zip", *JAVA_SUFFIXES)


def read_trace(path: PathLike, table: UnitTable) -> Trace:
    """Open a trace. Its entries are read, and their faults found, as they are asked for.

    `table` serves a trace that has none of its own.
    """
    parts = _parts(path)
    try:
        own_table = next(parts)
    except StopIteration:
        raise InputError("it holds no trace") from None
    if own_table is not None:
        table = schema.table_from(validate(own_table, schema.TableDoc))
    return Trace(table, _entries(parts))


def _parts(path: PathLike) -> Iterator[Any]:
    """The table and then each entry, as their structs or as plain values."""
    syntax = syntax_of(path)
    if syntax == Syntax.JSON:
        check_content(json_content(text := read_text(path, MAX_FILE_BYTES)), Content.GAME)
        parts = parse_json(text, schema.TraceDoc)
        del text
        yield java_defaults.complete_table(parts.utt)
        yield from parts.entries
    elif syntax != Syntax.ZIP:
        check_content(content_of(path), Content.GAME)
        with open_file(path) as file:
            yield from java_xml.read_trace(file)
    else:
        with unzipped(path) as (archive, members):
            if len(members) != 1:
                check_content(content_of(path), Content.GAME)
                raise InputError(f"a zipped trace holds one file, not {len(members)}")
            check_length(members[0].file_size)  # zipfile reads no more than it states
            with archive.open(members[0]) as xml:
                yield from java_xml.read_trace(xml)


def _entries(parts: Iterator[Any]) -> Iterator[TraceEntry]:
    for number, part in enumerate(parts, 1):
        with blame(f"entry {number}"):
            entry = validate(part, schema.EntryDoc)
            board = schema.position_from(entry.pgs, entry.time)
            orders = [schema.order_from(each.id, each.action) for each in entry.actions]
        yield TraceEntry(board, orders)


def encode_trace(trace: Trace, file_suffix: str) -> bytes:
    """In the form that goes with one of `TRACE_SUFFIXES`."""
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
    if file_suffix == ".json":
        output.write(msgspec.json.encode(schema.TraceDoc(table, list(entries))))
    elif file_suffix == ".xml":
        java_xml.write_trace(output, table, entries)
    else:
        with (
            zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open("trace.xml", "w") as member,
        ):
            java_xml.write_trace(member, table, entries)
    return output.getvalue()
