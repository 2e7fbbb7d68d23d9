"""microRTS's XML: read as plain values in the shape of its JSON, and written from documents."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import IO, Any, cast

from lxml import etree
from msgspec import to_builtins

from playout.microrts.formats import java_defaults, old_xml
from playout.microrts.formats.schema import (
    ActionDoc,
    AnswerDoc,
    EntryDoc,
    GivenDoc,
    MapDoc,
    PlayerDoc,
    RunningDoc,
    StateDoc,
    TableDoc,
    UnitDoc,
)
from playout.runtime.errors import InputError
from playout.runtime.files import (
    MAX_DOCUMENT_BYTES,
    SAFE_XML,
    Element,
    attributes,
    check_length,
    child,
    invalid_xml,
)

type Plain = dict[str, Any]

MAP_TAG = "rts.PhysicalGameState"
STATE_TAG = "rts.GameState"
FOGGED_STATE_TAG = "rts.PartiallyObservableGameState"
TABLE_TAG = "rts.units.UnitTypeTable"
TRACE_TAG = "rts.Trace"
_ENTRY_TAG = "rts.TraceEntry"
_ANSWER_TAG = "PlayerAction"
_CHUNK_BYTES = 2**16
_MOST_KEPT = 2**14  # of the elements written: the units of the fullest map
_INDENT = b"\n  "
_TYPE_LISTS = ("produces", "producedBy")


def read_map(element: Element) -> Plain:
    return {
        **attributes(element),
        **{each.tag: each.text or "" for each in element.iterchildren("terrain")},
        "players": [attributes(player) for player in child(element, "players")],
        "units": [_read_unit(unit) for unit in child(element, "units")],
    }


def _read_unit(element: Element) -> Plain:
    unit = attributes(element)
    return unit if "type" in unit else unit | old_xml.typed_unit(element)


def read_state(element: Element) -> Plain:
    """A state or a trace's entry, which differ only in their actions' attributes."""
    board = read_map(child(element, MAP_TAG))
    orders = [_read_order(each, board) for each in child(element, "actions")]
    return {**attributes(element), "pgs": board, "actions": orders}


def _read_order(element: Element, board: Plain) -> Plain:
    order = attributes(element)
    if "unit_type" in order:
        return old_xml.first_order(order, board["units"])
    action = attributes(child(element, "UnitAction"))
    if "direction" in action:  # its name until March 2014
        action.setdefault("parameter", action["direction"])
    return order | {"action": action}


def read_table(element: Element) -> Plain:
    types = [
        attributes(each)
        | {key: [made.get("type") for made in each.iter(key)] for key in _TYPE_LISTS}
        for each in element
    ]
    return java_defaults.complete_table({**attributes(element), "unitTypes": types})


def read_answer(element: Element) -> list[Plain]:
    """A socket bot's orders."""
    if element.tag != _ANSWER_TAG:
        raise InputError(f"expected <{_ANSWER_TAG}>, not <{element.tag}>")
    return [
        {**attributes(each), "unitAction": attributes(child(each, "UnitAction"))}
        for each in element
    ]


def read_trace(file: IO[bytes]) -> Iterator[Plain | None]:
    """A trace's table and then its entries, holding one entry's XML in memory at a time.

    The table is None in a trace from before May 2017, which has none.
    """
    is_first = True
    for element in _trace_elements(file):
        if element.tag == TABLE_TAG:
            if not is_first:
                raise InputError(f"expected <{_ENTRY_TAG}> on line {element.sourceline}")
            yield read_table(element)
        else:
            if is_first:
                yield None
            yield read_state(element)
        is_first = False


def _trace_elements(file: IO[bytes]) -> Iterator[Element]:
    parser = etree.XMLPullParser(tag=(TABLE_TAG, _ENTRY_TAG), **SAFE_XML)
    held = 0
    try:
        while chunk := file.read(_CHUNK_BYTES):
            check_length(held := held + len(chunk), MAX_DOCUMENT_BYTES, "an entry")
            parser.feed(chunk)
            for _, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
                yield element
                held = 0
                _drop_before(element)
        parser.close()
    except etree.XMLSyntaxError as error:
        raise invalid_xml(error) from None


def _drop_before(element: Element) -> None:
    """Free what has been read. The parser still needs the element itself, and its ancestors."""
    element.clear()
    for each in (element, *element.iterancestors()):
        while (parent := each.getparent()) is not None and each.getprevious() is not None:
            del parent[0]


# Elements are written as bytes, so that the many which a trace repeats are made only once.


def _leaf(tag: str, values: Plain, text: str | None = None) -> bytes:
    """Its attributes are those of `values` that are numbers, flags or text. lxml escapes them."""
    texts = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in values.items()
        if isinstance(value, int | str)
    }
    try:
        element = etree.Element(tag, texts)
        element.text = text
    except ValueError:
        raise InputError(f"a <{tag}> has a control character, which XML cannot hold") from None
    return etree.tostring(element, encoding="utf-8")


def _branch(tag: str, values: Plain, children: Iterable[bytes]) -> bytes:
    empty = _leaf(tag, values) if values else f"<{tag}/>".encode()
    if inside := b"\n".join(children).replace(b"\n", _INDENT):
        return b"%b>%b%b\n</%b>" % (empty.removesuffix(b"/>"), _INDENT, inside, tag.encode())
    return empty


@lru_cache(maxsize=_MOST_KEPT)
def _item(tag: str, document: PlayerDoc | UnitDoc | ActionDoc) -> bytes:
    return _leaf(tag, to_builtins(document))


@lru_cache(maxsize=_MOST_KEPT)
def _order(tag: str, order: RunningDoc | GivenDoc | AnswerDoc) -> bytes:
    return _branch(tag, to_builtins(order), [_item("UnitAction", order.action)])


def map_element(board: MapDoc) -> bytes:
    parts = (
        _leaf("terrain", {}, board.terrain),
        _branch("players", {}, [_item("rts.Player", each) for each in board.players]),
        _branch("units", {}, [_item("rts.units.Unit", each) for each in board.units]),
    )
    return _branch(MAP_TAG, {"width": board.width, "height": board.height}, parts)


def state_element(
    state: StateDoc | EntryDoc, tag: str = STATE_TAG, action_tag: str = "unitAction"
) -> bytes:
    actions = _branch("actions", {}, [_order(action_tag, each) for each in state.actions])
    return _branch(tag, {"time": state.time}, [map_element(state.pgs), actions])


def table_element(table: TableDoc) -> bytes:
    plain = to_builtins(table)
    types = (
        _branch(
            "rts.units.UnitType",
            each,
            (_leaf(key, {"type": name}) for key in _TYPE_LISTS for name in each[key]),
        )
        for each in plain["unitTypes"]
    )
    return _branch(TABLE_TAG, plain, types)


def answer_element(orders: list[AnswerDoc]) -> bytes:
    return _branch(_ANSWER_TAG, {}, (_order("action", each) for each in orders))


def write_trace(file: IO[bytes], table: TableDoc, entries: Iterable[EntryDoc]) -> None:
    file.write(b"<%b>\n%b\n<entries>" % (TRACE_TAG.encode(), table_element(table)))
    for entry in entries:
        file.write(state_element(entry, _ENTRY_TAG, "action") + b"\n")
    file.write(b"</entries></%b>" % TRACE_TAG.encode())


def to_line(element: bytes) -> bytes:
    """On one line, and in ASCII, whatever the reader's encoding."""
    return re.sub(r"\n *", "", element.decode()).encode("ascii", "xmlcharrefreplace")
