"""A hash of all the source code that can end up in a module's kernels."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parents[1]

_IMPORT = re.compile(
    r"^ *(?:from (playout[\w.]*) import (\([^)]*\)|.*)|import (playout[\w.]*))", re.MULTILINE
)


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116 (Path objects would triple the time of the listing)
    return status.st_mtime_ns, status.st_size


def _list_modules() -> dict[str, tuple[str, tuple[int, int]]]:
    """By name, each module's file, with its present time and size."""
    modules = {}
    for folder, subfolders, files in os.walk(PACKAGE_FOLDER):
        subfolders[:] = [each for each in subfolders if each != "__pycache__"]
        package = ".".join(("playout", *Path(folder).relative_to(PACKAGE_FOLDER).parts))
        for file in files:
            stem = file.removesuffix(".py")
            if stem != file and stem.isidentifier():
                name = package if stem == "__init__" else f"{package}.{stem}"
                path = f"{folder}{os.sep}{file}"
                modules[name] = path, _stamp(path)
    return modules


_MODULES = _list_modules()


@cache
def _source(module: str) -> str:
    return Path(_MODULES[module][0]).read_text(encoding="utf-8")


@cache
def _imports(module: str) -> set[str]:
    found = set()
    for package, names, whole in _IMPORT.findall(_source(module)):
        members = {f"{package}.{name}" for name in re.findall(r"\w+", names)}
        found |= {package, whole, *members}
    return found & _MODULES.keys()


def modules_below(module: str) -> set[str]:
    """A module, and all of ours that it imports, directly or not."""
    found = {module}
    waiting = [module]
    while waiting:
        new = _imports(waiting.pop()) - found
        found |= new
        waiting += new
    return found


@cache
def source_digest(module: str) -> str | None:
    """A hash of `modules_below`.

    It is None if one of them has changed while this process ran, since the process may then hold
    either its old code or its new.
    """
    if module not in _MODULES:
        return None
    digest = hashlib.sha256()
    try:
        for name in sorted(modules_below(module)):
            digest.update(f"{name}\0{_source(name)}\0".encode())
            path, stamp = _MODULES[name]
            if _stamp(path) != stamp:
                return None
    except OSError:
        return None
    return digest.hexdigest()
