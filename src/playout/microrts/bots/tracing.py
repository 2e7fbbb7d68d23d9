"""Noticing the files that a user's bot imports, opens and lists, by Python's audit events."""

import enum
import importlib.util
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any, NamedTuple

from playout.runtime.sources import PACKAGE_FOLDER

_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys")
_BOOKKEEPERS = ("linecache", "numba", "filelock")  # they read for tracebacks and caches
_IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "zipimport")
_WRITE_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_EXCL


class Access(enum.Enum):
    IMPORT = enum.auto()
    READ = enum.auto()
    WRITE = enum.auto()
    UPDATE = enum.auto()  # it may be read, written or both
    LIST = enum.auto()  # the path is a glob pattern
    LIBRARY = enum.auto()  # the path is an installed package or module


class Use(NamedTuple):
    access: Access
    path: Path  # absolute
    is_relative: bool  # whether the bot named it from the working directory


@cache
def _site_folders() -> tuple[Path, ...]:
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    return tuple(Path(each) for each in installed if each != sys.prefix)  # Windows lists that too


@cache
def _library_folders() -> tuple[Path, ...]:
    standard = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))
    return *map(Path, (*standard, *_SYSTEM_FOLDERS)), *_site_folders(), PACKAGE_FOLDER


def is_users(path: Path, package: str | None = None) -> bool:
    """Whether a file is outside Python, playout and the installed libraries, or in `package`."""
    homes = [folder for folder in _library_folders() if path.is_relative_to(folder)]
    tops = [part for home in homes for part in path.relative_to(home).parts[:1]]
    return not homes or any(top.partition(".")[0] == package for top in tops)


class Tracer:
    """It reports each use of a user's file once, until `forget`. A process can never drop it."""

    def __init__(self, report: Callable[[Use], None], package: str) -> None:
        self._report = report
        self._package = package
        self._seen: set[tuple[Access, str]] = set()
        self._process = os.getpid()

    def start(self) -> None:
        def hear(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS and os.getpid() == self._process:
                with suppress(OSError, TypeError, ValueError):  # the call itself will say so
                    for access, path in _EVENTS[event](*arguments):
                        self._note(access, os.fsdecode(path))

        sys.addaudithook(hear)

    def forget(self) -> None:
        self._seen.clear()

    def _note(self, access: Access, name: str) -> None:
        if (access, name) in self._seen:
            return
        path = Path(os.path.abspath(name))  # noqa: PTH100 (Path's own keeps "..")
        if not is_users(path, self._package):
            if access is Access.IMPORT or path.suffix in (".py", ".pyc"):
                self._note_library(path)
            return
        if not _callers().isdisjoint(_BOOKKEEPERS):
            return
        if access is Access.LIST and not self._is_own_listing():
            return
        self._seen.add((access, name))
        if "__pycache__" in path.parts:
            if access is not Access.READ or path.suffix != ".pyc":
                return
            path = Path(importlib.util.source_from_cache(path))
        if access is Access.READ and path.name.endswith(tuple(all_suffixes())):
            access = Access.IMPORT
        self._report(Use(access, path, not Path(name).is_absolute()))

    def _note_library(self, module: Path) -> None:
        """Report it if the user's own code imports it, and not another library or playout."""
        home = next((each for each in _site_folders() if each in module.parents), None)
        if home is None or module.is_relative_to(PACKAGE_FOLDER):
            return
        if module.suffix == ".pyc" and module.parent.name == "__pycache__":
            module = Path(importlib.util.source_from_cache(module))
        library = home / module.relative_to(home).parts[0]
        if (Access.LIBRARY, str(library)) not in self._seen and self._is_called_by_user():
            self._seen.add((Access.LIBRARY, str(library)))
            self._report(Use(Access.LIBRARY, library, is_relative=False))

    def _is_called_by_user(self) -> bool:
        """Whether the innermost code on the stack, other than Python's own, is the user's."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            file = frame.f_code.co_filename
            if file != __file__ and _package_of(frame) not in sys.stdlib_module_names:
                return is_users(Path(file).absolute(), self._package)
        return False

    def _is_own_listing(self) -> bool:
        """Imports and libraries list folders too, and a glob is reported by its pattern."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            package = _package_of(frame)
            if package in ("glob", *_IMPORT_SYSTEM) and frame.f_code.co_name not in (
                "glob",
                "iglob",
            ):
                return False
            if frame.f_code.co_filename != __file__ and package not in sys.stdlib_module_names:
                return is_users(Path(frame.f_code.co_filename).absolute(), self._package)
        return False


def _package_of(frame: Any) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _callers() -> set[str]:
    """The packages on the stack, as far out as the innermost import."""
    packages = set()
    for frame, _ in traceback.walk_stack(sys._getframe()):
        packages.add(package := _package_of(frame))
        if package in _IMPORT_SYSTEM:
            break
    return packages


type _Accesses = Iterator[tuple[Access, Any]]


def _opened(path: Any, mode: Any, flags: int) -> _Accesses:
    if flags & _WRITE_FLAGS:
        yield Access.WRITE, path
    else:
        yield Access.UPDATE if flags & os.O_RDWR else Access.READ, path


def _imported(module: str, file: str | None, *_: Any) -> _Accesses:
    """Only an extension module comes with its file. The others are opened."""
    if file:
        yield Access.IMPORT, file


def _started(program: Any, words: Any, *_: Any) -> _Accesses:
    for word in [words] if isinstance(words, str | bytes | os.PathLike) else words:
        if Path(os.fsdecode(word)).is_file():
            yield Access.UPDATE, word


def _globbed(pattern: Any, recursive: bool, root: Any, *_: Any) -> _Accesses:
    yield Access.LIST, Path(root or "", pattern)


_EVENTS: dict[str, Callable[..., Any]] = {
    "open": _opened,
    "import": _imported,
    "subprocess.Popen": _started,
    "ctypes.dlopen": lambda path: [(Access.READ, path)],
    "sqlite3.connect": lambda path: [(Access.UPDATE, path)],
    "os.rename": lambda old, new, *_: [(Access.WRITE, old), (Access.WRITE, new)],
    "os.remove": lambda path, *_: [(Access.WRITE, path)],
    "os.listdir": lambda folder: [(Access.LIST, Path(folder or "", "*"))],
    "os.scandir": lambda folder: [(Access.LIST, Path(folder or "", "*"))],
    "glob.glob/2": _globbed,
    "pathlib.Path.glob": lambda folder, pattern: [(Access.LIST, Path(folder, pattern))],
}
