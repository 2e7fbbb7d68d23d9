"""Users' own classes and functions, by name."""

import importlib
import inspect
from typing import Any

from playout.runtime.errors import InputError


def import_name(name: str) -> Any:
    """What `package.module:name` or `package.module.name` stands for."""
    module, _, attribute = name.replace(".py:", ":").replace(":", ".").rpartition(".")
    if not module or module.startswith("."):
        raise InputError(f"expected package.module:name, not {name!r}")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(str(error)) from error


def import_factory(name: str, **arguments: Any) -> Any:
    """A class or function that can be called with these arguments."""
    factory = import_name(name)
    try:
        inspect.signature(factory).bind(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error
    return factory
