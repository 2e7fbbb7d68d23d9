"""The JVM, which is started once and never stopped, and the classes in a bot's jars."""

import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

import jpype
from jpype import JClass

from playout.runtime.errors import InputError

_starting = threading.Lock()
_owners: list[int] = []  # the process that started it


def start() -> None:
    """What Java prints goes to standard error, and Ctrl-C stays Python's."""
    with _starting:
        if jpype.isJVMStarted():
            if _owners and os.getpid() not in _owners:
                raise InputError("Java does not survive a fork; start processes with 'spawn'")
            return
        try:
            jpype.startJVM("-Djava.awt.headless=true", interrupt=False)
        except (jpype.JVMNotFoundException, OSError, RuntimeError) as error:
            raise InputError(
                f"a Java bot needs Java; install it, or set JAVA_HOME ({error})"
            ) from None
        _owners.append(os.getpid())
        system = JClass("java.lang.System")
        system.setOut(system.err)


class Classes(dict[str, Any]):
    """The classes in some jars, by name, apart from those of any other jars.

    Bots' jars hold different classes of the same name, and reach into the engine's packages. So
    each bot has a loader of its own, with its own copy of the engine.
    """

    def __init__(self, jars: tuple[Path, ...]) -> None:
        addresses = [JClass("java.io.File")(str(jar)).toURI().toURL() for jar in jars]
        parent = JClass("java.lang.ClassLoader").getPlatformClassLoader()
        self._loader = JClass("java.net.URLClassLoader")(addresses, parent)

    def __missing__(self, name: str) -> Any:
        try:
            return self.setdefault(name, JClass(self._loader.loadClass(name)))
        except jpype.JException as error:
            raise InputError(str(error.toString())) from None

    def bot(self, name: str) -> Any:
        if not issubclass(self[name], self["ai.core.AI"]):
            raise InputError(f"{name} is not a subclass of ai.core.AI")
        return self[name]


load_classes = cache(Classes)


def construct(kind: Any, table: Any) -> Any:
    takes = [list(each.getParameterTypes()) for each in kind.class_.getConstructors()]
    if [table.getClass()] in takes:
        return kind(table)
    if [] in takes:
        return kind()
    raise InputError(f"{kind.__name__} needs a constructor that takes a UnitTypeTable, or nothing")
