"""microRTS's XML, to and from plain values in the shape of its JSON."""

from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeAlias, cast

from lxml import etree

from playout.formats.files import (
    MAX_DOCUMENT_BYTES,
    SAFE_XML,
    Element,
    attributes,
    check_length,
    child,
    invalid_xml,
)
from playout.runtime.errors import InputError

Plain: TypeAlias = dict[str, Any]

MAP_TAG = "rts.PhysicalGameState"
STATE_TAG = "rts.GameState"
FOGGED_STATE_TAG = "rts.PartiallyObservableGameState"
TABLE_TAG = "rts.units.UnitTypeTable"
TRACE_TAG = "rts.Trace"
_ENTRY_TAG = "rts.TraceEntry"
_ANSWER_TAG = "PlayerAction"
_CHUNK_BYTES = 2**16
_TYPE_LISTS = ("produces", "producedBy")


def read_map(element: Element) -> Plain:
    return {
        **attributes(element),
        **{each.tag: each.text or "" for each in element.iterchildren("terrain")},
        "players": [attributes(player) for player in child(element, "players")],
        "units": [attributes(unit) for unit in child(element, "units")],
    }


def read_state(element: Element) -> Plain:
    """A state or a trace's entry, which differ only in their actions' attributes."""
    return {
        **attributes(element),
        "pgs": read_map(child(element, MAP_TAG)),
        "actions": [
            {**attributes(each), "action": attributes(child(each, "UnitAction"))}
            for each in child(element, "actions")
        ],
    }


def read_table(element: Element) -> Plain:
    types = [
        attributes(each)
        | {key: [made.get("type") for made in each.iter(key)] for key in _TYPE_LISTS}
        for each in element
    ]
    return {**attributes(element), "unitTypes": types}


def read_answer(element: Element) -> list[Plain]:
    """A socket bot's orders."""
    if element.tag != _ANSWER_TAG:
        raise InputError(f"expected <{_ANSWER_TAG}>, not <{element.tag}>")
    return [
        {**attributes(each), "unitAction": attributes(child(each, "UnitAction"))}
        for each in element
    ]


def read_trace(file: IO[bytes]) -> Iterator[Plain]:
    """A trace's table and then its entries, holding one entry's XML in memory at a time."""
    parser, expected, held = (
        etree.XMLPullParser(tag=(TABLE_TAG, _ENTRY_TAG), **SAFE_XML),
        TABLE_TAG,
        0,
    )
    try:
        while chunk := file.read(_CHUNK_BYTES):
            check_length(held := held + len(chunk), MAX_DOCUMENT_BYTES, "an entry")
            parser.feed(chunk)
            for _, element in cast(Iterator[tuple[str, Element]], parser.read_events()):
                if element.tag != expected:
                    raise InputError(f"expected <{expected}> on line {element.sourceline}")
                yield read_table(element) if expected == TABLE_TAG else read_state(element)
                expected, held = _ENTRY_TAG, 0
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


def _element(tag: str, values: Plain, children: Iterable[Element] = ()) -> Element:
    """An element whose attributes are those of `values` that are numbers, flags or text."""
    texts = {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in values.items()
        if isinstance(value, int | str) and key != "terrain"
    }
    element = etree.Element(tag, texts)
    element.extend(children)
    return element


def map_element(board: Plain) -> Element:
    terrain = etree.Element("terrain")
    terrain.text = board["terrain"]
    players = _element("players", {}, (_element("rts.Player", each) for each in board["players"]))
    units = _element("units", {}, (_element("rts.units.Unit", each) for each in board["units"]))
    return _element(MAP_TAG, board, [terrain, players, units])


def state_element(state: Plain, tag: str = STATE_TAG, action_tag: str = "unitAction") -> Element:
    actions = (
        _element(action_tag, each, [_element("UnitAction", each["action"])])
        for each in state["actions"]
    )
    return _element(tag, state, [map_element(state["pgs"]), _element("actions", {}, actions)])


def table_element(table: Plain) -> Element:
    types = (
        _element(
            "rts.units.UnitType",
            each,
            (_element(key, {"type": name}) for key in _TYPE_LISTS for name in each[key]),
        )
        for each in table["unitTypes"]
    )
    return _element(TABLE_TAG, table, types)


def answer_element(orders: list[Plain]) -> Element:
    actions = (
        _element("action", each, [_element("UnitAction", each["unitAction"])]) for each in orders
    )
    return _element(_ANSWER_TAG, {}, actions)


def write_trace(file: IO[bytes], table: Plain, entries: Iterable[Plain]) -> None:
    with etree.xmlfile(file, encoding="utf-8") as xml, xml.element(TRACE_TAG):
        xml.write("\n", table_element(table), pretty_print=True)
        with xml.element("entries"):
            for entry in entries:
                xml.write(state_element(entry, _ENTRY_TAG, "action"), pretty_print=True)


def to_bytes(element: Element) -> bytes:
    return etree.tostring(element, encoding="utf-8", pretty_print=True)


def to_line(element: Element) -> bytes:
    return etree.tostring(element)
