"""The files that a user's bot plays from, with digests that tell when one has changed."""

import glob
import hashlib
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.machinery import all_suffixes
from pathlib import Path

import msgspec

from playout.microrts.bots.tracing import Access, Use

ABSENT = "absent"
# Libraries read these in native code, which raises no audit event. So it counts to name one.
NATIVE_SUFFIXES = (".gguf", ".h5", ".hdf5", ".jar", ".onnx", ".safetensors", ".tflite", ".ubj")
_NATIVE_NAME = re.compile(
    rf"""["'=]([^"'=,\n]+(?:{"|".join(map(re.escape, NATIVE_SUFFIXES))}))\b"""
)
_DIGEST_LENGTH = 32


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file, the names that match a pattern, or an installed library.

    It is kept under a key that says how a later run finds it: "./name" from the working directory,
    "name" along `sys.path`, or an absolute path.
    """

    path: str  # where it was found
    digest: str | None  # None if a bot writes it, so that it is no input
    is_pattern: bool = False
    is_library: bool = False


@dataclass
class Usage:
    """What a bot has used, by key, and the paths that it has written."""

    sources: dict[str, Source] = field(default_factory=dict)
    written: set[Path] = field(default_factory=set)


def file_digest(path: Path) -> str:
    """Of a file's bytes, or ABSENT for whatever cannot be read as a regular file."""
    try:
        if not path.is_file():
            return ABSENT
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
    except OSError, ValueError:
        return ABSENT


def _listing_digest(pattern: Path) -> str:
    found = glob.glob(str(pattern), recursive=True)  # noqa: PTH207 (Path's own needs a folder)
    names = sorted(Path(each).name for each in found if "__pycache__" not in each)
    return hashlib.sha256(repr(names).encode()).hexdigest()[:_DIGEST_LENGTH] if names else ABSENT


def _library_digest(library: Path) -> str:
    """Of the hashes that its installer has recorded, since the files may be gigabytes."""
    if not library.exists():
        return ABSENT
    own = re.compile(rf"^{re.escape(library.name)}(?:/.*)?,\w+=[^,]+", re.MULTILINE)
    records = library.parent.glob("*.dist-info/RECORD")
    hashes = [each for file in records for each in own.findall(file.read_text("utf-8", "replace"))]
    kept = sorted(each for each in hashes if "__pycache__" not in each)
    return hashlib.sha256(repr(kept).encode()).hexdigest()[:_DIGEST_LENGTH]


def _digest_as(source: Source, path: Path) -> str:
    if source.is_library:
        return _library_digest(path)
    return _listing_digest(path) if source.is_pattern else file_digest(path)


def _is_module(key: str) -> bool:
    return key.endswith(tuple(all_suffixes()))


def _import_folders() -> list[Path]:
    return [Path(entry).resolve() for entry in sys.path]


def _key(use: Use) -> str:
    if use.is_relative:
        return f"./{Path(os.path.relpath(use.path)).as_posix()}"
    below = [each for each in _import_folders() if each in use.path.parents]
    if not below:
        return str(use.path)
    return use.path.relative_to(max(below, key=lambda folder: len(folder.parts))).as_posix()


def first_change(sources: dict[str, Source]) -> str | None:
    """The path of a source that is no longer what it was, as a bot started here would find it."""
    for key, source in sources.items():
        if source.digest is not None:
            for path, digest in _present_versions(key, source):
                if digest != source.digest:
                    return str(path)
    return None


def _present_versions(key: str, source: Source) -> Iterator[tuple[Path, str]]:
    """What the key leads to now, and the file of before if that may still be the one used."""
    digest_of = partial(_digest_as, source)
    is_relative = key.startswith("./")
    folders = [Path.cwd()] if is_relative else _import_folders()
    before = Path(source.path)
    candidates = ((folder / key, digest_of(folder / key)) for folder in folders)
    found = next((each for each in candidates if each[1] != ABSENT), None)
    yield found or (before, digest_of(before))
    # Or else it follows a moved module.
    may_be_fixed = not (is_relative or source.is_library or _is_module(key))
    if found and found[0] != before and may_be_fixed and (digest := digest_of(before)) != ABSENT:
        yield before, digest


def named_sources(names: Iterable[str]) -> dict[str, Source]:
    """The files that these paths name, even if there is none yet; of a folder, its native ones."""
    sources = {}
    for name in names:
        named = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises)
        files = [named]
        if named.is_dir():
            files = [each for each in sorted(named.glob("*")) if each.suffix in NATIVE_SUFFIXES]
        for file in files:
            use = Use(Access.READ, Path(os.path.abspath(file)), not file.is_absolute())  # noqa: PTH100
            if file.suffix or file.is_file():
                sources[_key(use)] = Source(str(use.path), file_digest(use.path))
    return sources


def mark_written(sources: dict[str, Source], written: set[Path]) -> bool:
    """Stop holding a bot to the sources that it writes itself. Returns whether there were any."""
    names = set(map(str, written))
    keys = [
        key
        for key, source in sources.items()
        if source.digest is not None
        if source.path in names
        or (source.is_pattern and any(path.full_match(source.path) for path in written))
    ]
    for key in keys:
        sources[key] = msgspec.structs.replace(sources[key], digest=None)
    return bool(keys)


class Recorder:
    """It turns the uses that one bot's processes report into sources."""

    def __init__(self) -> None:
        self._usage = Usage()
        self._known: set[str] = set()
        self._updated: list[Use] = []
        self._game_started = time.time()
        self._digest = lru_cache(lambda path, version: file_digest(path))

    def start_game(self) -> None:
        self._game_started = time.time()

    def note(self, use: Use) -> None:
        if use.access is Access.WRITE:
            self._usage.written.add(use.path)
        elif use.access is Access.UPDATE:
            self._updated.append(use)
        elif use.access is Access.LIST:
            self._usage.sources[_key(use)] = Source(str(use.path), _listing_digest(use.path), True)
        elif use.access is Access.LIBRARY:
            library = Source(str(use.path), _library_digest(use.path), is_library=True)
            self._usage.sources[_key(use)] = library
        else:
            self._note_read(use)

    def take(self) -> Usage:
        """What has been used since the last call."""
        for use in self._updated:
            self.note(use._replace(access=Access.WRITE if self._is_new(use.path) else Access.READ))
        usage = self._usage
        self._usage = Usage()
        self._updated = []
        return usage

    def _is_new(self, path: Path) -> bool:
        return self._game_started <= _version(path)[0] <= time.time()

    def _note_read(self, use: Use) -> None:
        key = _key(use)
        if use.access is Access.READ and key not in self._known and self._is_new(use.path):
            return  # something that the bot runs has just made it
        digest = self._digest(use.path, _version(use.path))
        self._known.add(key)
        self._usage.sources[key] = Source(str(use.path), digest)
        if use.path.suffix == ".py" and digest != ABSENT:
            for name in _NATIVE_NAME.findall(use.path.read_text("utf-8", errors="replace")):
                paths = [name, str(use.path.parent / name)]
                self._usage.sources |= named_sources(filter(os.path.isfile, paths))


def _version(path: Path) -> tuple[float, ...]:
    """When a file was last written, and what else tells cheaply that it is the same."""
    try:
        status = path.stat()
    except OSError, ValueError:
        return (0,)
    return status.st_mtime, status.st_ctime_ns, status.st_size, status.st_ino
