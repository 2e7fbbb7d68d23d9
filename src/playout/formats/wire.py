"""microRTS's socket protocol: lines of text, with payloads in JSON or XML."""

import socket
from dataclasses import replace
from typing import Any, Literal

import msgspec

from playout.formats import java_xml, schema
from playout.rts.position import Order, Position
from playout.rts.table import UnitTable
from playout.runtime.errors import InputError
from playout.runtime.files import MAX_DOCUMENT_BYTES, check_length, parse_json, parse_xml, validate

type Form = Literal["json", "xml"]

HOST, PORT = "127.0.0.1", 9898
ACK = b"ack"
MAX_LINE_BYTES = MAX_DOCUMENT_BYTES


class Channel:
    """Lines over a connection that may be silent for `patience` seconds."""

    def __init__(self, connection: socket.socket, patience: float) -> None:
        connection.settimeout(patience)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._connection, self._patience = connection, patience
        self._lines = connection.makefile("rb")

    def send(self, *lines: bytes) -> None:
        self._connection.sendall(b"\n".join(lines) + b"\n")

    def next_line(self) -> bytes | None:
        """None if the other side has closed."""
        try:
            line = self._lines.readline(MAX_LINE_BYTES + 1)
        except TimeoutError:
            raise InputError(f"it was silent for {self._patience:g} s") from None
        check_length(len(line), MAX_LINE_BYTES, "a line")
        return line.strip() if line else None

    def receive(self) -> bytes:
        if (line := self.next_line()) is None:
            raise InputError("it closed the connection")
        return line

    def close(self) -> None:
        self._lines.close()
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
        plain, has_fog = java_xml.read_state(root), root.tag == java_xml.FOGGED_STATE_TAG
    else:
        plain, has_fog = parse_json(payload), False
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
