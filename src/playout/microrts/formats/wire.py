"""microRTS's socket protocol: lines of text, with payloads in JSON or XML."""

import socket
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import msgspec

from playout.microrts.engine.position import Order, Position
from playout.microrts.engine.table import UnitTable
from playout.microrts.formats import java_xml, schema
from playout.runtime.errors import InputError
from playout.runtime.files import MAX_DOCUMENT_BYTES, check_length, parse_json, parse_xml, validate

type Form = Literal["json", "xml"]

HOST = "127.0.0.1"
PORT = 9898
ACK = b"ack"
MAX_LINE_BYTES = MAX_DOCUMENT_BYTES
_CHUNK_BYTES = 2**16


class Channel:
    """Lines over a TCP connection, that may be silent for `patience` seconds when one is due."""

    def __init__(self, connection: socket.socket, patience: float) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)  # for `await_line`
        self._connection = connection
        self._patience = patience
        self._unread = bytearray()

    def send(self, *lines: bytes) -> None:
        self._connection.settimeout(self._patience)
        self._connection.sendall(b"\n".join(lines) + b"\n")

    def await_line(self) -> bool:
        """Wait, for however long, until a line begins. False if the other side closes instead."""
        return bool(self._unread) or self._read(None)

    def receive(self, patience: float | None = None) -> bytes:
        """The next line, stripped. Silence, a closed connection or too long a line is an error."""
        seconds = patience or self._patience
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            check_length(searched, MAX_LINE_BYTES, "a line")
            try:
                is_open = self._read(seconds)
            except TimeoutError:
                raise InputError(f"it was silent for {seconds:g} s") from None
            if not is_open and not self._unread:
                raise InputError("it closed the connection")
            if not is_open:
                self._unread += b"\n"
        check_length(end, MAX_LINE_BYTES, "a line")
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line.strip()

    def discard_lines(self) -> None:
        """Drop the whole lines that have arrived."""
        with suppress(BlockingIOError):
            self._read(0)
        del self._unread[: self._unread.rfind(b"\n") + 1]

    def _read(self, seconds: float | None) -> bool:
        # Java writes 8 KB at a time, and Nagle's algorithm holds the rest back until the first
        # part is acknowledged. The system would put that off for 40 ms. The option does not last.
        if hasattr(socket, "TCP_QUICKACK"):
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
        self._connection.settimeout(seconds)
        chunk = self._connection.recv(_CHUNK_BYTES)
        self._unread += chunk
        return bool(chunk)

    def interrupt(self) -> None:
        """End the connection from another thread than the one that reads it."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()


def form_of(payload: bytes) -> Form:
    return "xml" if payload.startswith(b"<") else "json"


def _encode(document: Any, form: Form, to_element: Any) -> bytes:
    if form == "json":
        return msgspec.json.encode(document)
    return java_xml.to_line(to_element(document))


def _decode[T](payload: bytes, kind: type[T], from_element: Any) -> T:
    is_xml = form_of(payload) == "xml"
    return validate(from_element(parse_xml(payload)) if is_xml else parse_json(payload), kind)


def encode_table(table: UnitTable, form: Form) -> bytes:
    return _encode(schema.table_doc(table), form, java_xml.table_element)


def decode_table(payload: bytes) -> UnitTable:
    return schema.table_from(_decode(payload, schema.TableDoc, java_xml.read_table))


def encode_state(position: Position, form: Form) -> bytes:
    tag = java_xml.STATE_TAG if position.viewer is None else java_xml.FOGGED_STATE_TAG
    return _encode(schema.state_doc(position), form, lambda doc: java_xml.state_element(doc, tag))


def decode_state(payload: bytes, earlier: Position | None) -> tuple[Position, bool]:
    """A state, whose size and terrain may be left to an earlier one, and whether it says fog."""
    if form_of(payload) == "xml":
        root = parse_xml(payload)
        plain = java_xml.read_state(root)
        has_fog = root.tag == java_xml.FOGGED_STATE_TAG
    else:
        plain = parse_json(payload)
        has_fog = False
    if earlier and isinstance(plain, dict) and isinstance(plain.get("pgs"), dict):
        known = {key: getattr(earlier, key) for key in ("width", "height", "terrain")}
        plain["pgs"] = known | plain["pgs"]
    position = schema.state_from(validate(plain, schema.StateDoc))
    first, second = (max(stock, 0) for stock in position.stocks)  # older Javas run into debt
    return replace(position, stocks=(first, second)), has_fog


def encode_orders(orders: list[Order], form: Form) -> bytes:
    answer = [schema.AnswerDoc(order.unit, schema.action_doc(order)) for order in orders]
    return _encode(answer, form, java_xml.answer_element)


def decode_orders(payload: bytes) -> list[Order]:
    answer = _decode(payload, list[schema.AnswerDoc], java_xml.read_answer)
    return [schema.order_from(each.id, each.action) for each in answer]
