"""Options checked against a schema, whether they come as values or as text."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from playout.runtime.errors import InputError, choose_name


def read_options[Options: msgspec.Struct](
    schema: type[Options], given: Mapping[str, Any]
) -> Options:
    """Check options, which may be text. A key may be spelt with hyphens or in any letter case."""
    fields = {field.name: field.type for field in msgspec.structs.fields(schema)}
    values = {}
    for key, value in given.items():
        name = choose_name("option", key.replace("-", "_"), fields)
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = value if fields[name] is Any else _convert(name, value, fields[name])
    return schema(**values)


def _convert(name: str, value: Any, kind: Any) -> Any:
    plain = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers
    is_text = str in (kind, getattr(kind, "__origin__", None))  # which may hold a path
    if isinstance(plain, str) and not is_text:
        plain = f"0{plain}" if plain.startswith(".") else plain.lower()
    try:
        return msgspec.convert(plain, kind, strict=False)
    except msgspec.ValidationError as error:
        choices = getattr(kind, "__origin__", None) is Literal and " or ".join(kind.__args__)
        cause = f"expected {choices}" if choices else str(error).replace(" | null", "").lower()
        raise InputError(f"{name}={value}: {cause.replace('`', '')}") from None
