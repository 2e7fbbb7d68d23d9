"""The one rule for all that playout writes, so that no file of a user's is lost.

- A file may replace only one of its own kind, told by content, that is neither read-only nor one
  of the command's inputs. The new file keeps the old one's permissions.
- A folder must be new, empty or an earlier run of the same kind. Others' files may lie in such a
  run, but not under a name that it writes.
- `force` lifts both. Even then two outputs may not share a path, and only files that playout made
  are removed.

A writer describes what it makes with a `FileKind` or a `FolderKind`, and takes `force`:

    check_outputs([(out, RUN), (csv, RUN_CSV)], inputs=[map_file, model_file], force=force)
    with open_folder(out, RUN, force=force) as folder:
        ...  # the work
        write_file(folder / "results.parquet", data, RESULTS, force=force)
        remove_file(folder / "parts" / name, RESULTS)
    write_file(csv, text, RUN_CSV, force=force)
"""

import os
import re
import shutil
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path

from playout.runtime.errors import InputError, blame
from playout.runtime.files import PathLike, as_path, exists

_LOCK_FILE = ".lock"
_TEMPORARY = re.compile(r"\.[0-9a-f]{32}\.tmp")
# What file managers, notebooks and version control leave in a folder that its owner calls empty.
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".ipynb_checkpoints")
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_REMEDY = "choose another path, or give --force (in Python, force=True)"


@dataclass(frozen=True)
class FileKind:
    """A kind of file that playout writes.

    Attributes:
        name: What completes "it is not ...", such as "a map".
        recognise: Whether an existing file is of this kind, as any release wrote it. It goes by
            content and never by suffix, and reads little. `InputError` counts as no.
    """

    name: str
    recognise: Callable[[Path], bool]

    def matches(self, path: Path) -> bool:
        """Whether `path` is a regular file of this kind."""
        try:
            return path.is_file() and self.recognise(path)
        except InputError, OSError:
            return False


@dataclass(frozen=True)
class FolderKind:
    """A kind of folder that a run fills. Keys are glob patterns below it, with forward slashes.

    Attributes:
        name: What completes "it is not ...", such as "a tournament".
        marks: Files that the run writes, any one of which shows that the folder is such a run.
        files: The other files that it writes. Each match must be of its kind, so keep patterns
            narrow: "rounds/[0-9][0-9][0-9][0-9].safetensors" leaves "rounds/best.safetensors" to
            the user. Files that get a new name every time, and come after a mark, need no entry.
        runs: Folders in which it keeps runs of other kinds.
    """

    name: str
    marks: Mapping[str, FileKind]
    files: Mapping[str, FileKind] = field(default_factory=dict)
    runs: Mapping[str, FolderKind] = field(default_factory=dict)


type Output = tuple[PathLike | None, FileKind | FolderKind]


def check_outputs(
    outputs: Iterable[Output], *, inputs: Iterable[object] = (), force: bool = False
) -> None:
    """Apply the rule to all of a command's outputs, before its work starts. It writes nothing.

    Args:
        outputs: Each path with its kind. A path of None is skipped.
        inputs: What the command reads. A folder stands for every file below it, so name the files
            if only some are read. Whatever is not an existing path, such as None, a bot or a
            loaded model, is skipped. A run that is continued is not an input of itself.
        force: Allow any regular file to be replaced, and any folder to be used.

    Raises:
        InputError: It names the output, the cause and the remedy.
    """
    wanted = [(path, kind) for path, kind in outputs if path is not None]
    sources = [as_path(each) for each in inputs if isinstance(each, str | os.PathLike) and each]
    sources = [source for source in sources if exists(source)]
    for path, kind in wanted:
        if isinstance(kind, FileKind):
            _check_file(path, kind, sources, force)
        else:
            _check_folder(path, kind, sources, force)
    for (path, _), (other, kind) in permutations(wanted, 2):
        if _takes(_resolved(other), kind, _resolved(path)):
            raise InputError(f"{path}: another output of this command goes there")


def check_output(
    path: PathLike | None,
    kind: FileKind | FolderKind,
    *,
    inputs: Iterable[object] = (),
    force: bool = False,
) -> None:
    """`check_outputs` for a command with one output."""
    check_outputs([(path, kind)], inputs=inputs, force=force)


def write_file(path: PathLike, data: bytes, kind: FileKind, *, force: bool = False) -> None:
    """Write a whole file under the rule, or raise `InputError` and leave what was there.

    A symbolic link stays, and the file that it leads to is written. Folders are made as needed.
    """
    _check_file(path, kind, [], force)
    write_bytes(path, data)


def remove_file(path: Path, kind: FileKind) -> None:
    """Remove a file that playout made. Anything else stays, as does a link."""
    if not path.is_symlink() and kind.matches(path):
        with blame(path):
            path.unlink(missing_ok=True)


@contextmanager
def open_folder(
    path: PathLike, kind: FolderKind, *, inputs: Iterable[object] = (), force: bool = False
) -> Iterator[Path]:
    """A run's folder, checked as by `check_outputs`, made if need be, and locked meanwhile."""
    _resolved(path)  # None is no folder
    check_output(path, kind, inputs=inputs, force=force)
    with locked_folder(path) as folder:
        yield folder


@contextmanager
def locked_folder(path: PathLike) -> Iterator[Path]:
    """A folder that no other run may use meanwhile. A crash frees it. Runs use `open_folder`."""
    import filelock  # slow to import, and few commands need it

    folder = as_path(path)
    lock = filelock.FileLock(folder / _LOCK_FILE, timeout=0)
    with blame(path):
        _resolved(folder).mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError("another run is using this folder") from None
    try:
        yield folder
    finally:
        lock.release()


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write a whole file, or leave what was there. Outside playout's cache, use `write_file`."""
    target = _resolved(path)
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    with blame(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("xb") as file:
                if target.exists():
                    _copy_permissions(target, temporary)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    """The group, owner, mode and access list, as far as the user and the file system allow."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(PermissionError):
        shutil.copystat(old, new)


def _resolved(path: PathLike) -> Path:
    if path == "":
        raise InputError("an output's path is empty")
    try:
        return as_path(path).resolve()
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"{path!r}: {error}") from None


def _check_file(path: PathLike, kind: FileKind, inputs: list[Path], force: bool) -> None:
    target = _resolved(path)
    with blame(path):
        _check_place(target.parent)
        try:
            found = target.stat()
        except FileNotFoundError:
            return
        if not stat.S_ISREG(found.st_mode):
            raise InputError("a file cannot be written there")
        if force:
            return
        if _is_input(target, inputs):
            raise InputError(f"it is one of the inputs, and would be replaced; {_REMEDY}")
        if not (found.st_mode & _WRITE_BITS and os.access(target, os.W_OK)):
            raise InputError(f"it is read-only; {_REMEDY}")
        if found.st_size and not kind.matches(target):
            raise InputError(f"it exists and is not {kind.name}; {_REMEDY}")


def _check_place(folder: Path) -> None:
    """That the folder can be written to, or be made."""
    nearest = next(each for each in (folder, *folder.parents) if exists(each))
    if not nearest.is_dir():
        raise InputError(f"nothing can be written there, since {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"nothing can be written there, since {nearest} is read-only")


def _is_input(target: Path, inputs: list[Path]) -> bool:
    """Files are compared by identity, which sees through links and letter case."""
    return any(place.samefile(source) for source in inputs for place in (target, *target.parents))


def _check_folder(path: PathLike, kind: FolderKind, inputs: list[Path], force: bool) -> None:
    folder = as_path(path)
    resolved = _resolved(path)
    with blame(path):
        _check_place(resolved)
        if not resolved.exists():
            return
        if not folder.exists():  # as with "new/../old", which will lead there once "new" is made
            folder = resolved
        if not force and not _is_marked(folder, kind):
            stranger = next(_strangers(folder, kind), None)
            if stranger is not None:
                raise InputError(f"it holds {stranger} and is not {kind.name}; {_REMEDY}")
    _check_lock(folder / _LOCK_FILE, force)
    for pattern, file_kind in (*kind.marks.items(), *kind.files.items()):
        for file in folder.glob(pattern):
            _check_file(file, file_kind, inputs, force)
    for pattern, run_kind in kind.runs.items():
        for run in folder.glob(f"{pattern}/"):
            _check_folder(run, run_kind, inputs, force)


def _check_lock(lock: Path, force: bool) -> None:
    """Taking a lock empties its file."""
    with blame(lock):
        if not force and exists(lock) and not _is_litter(lock):
            raise InputError(f"it exists and is not a run's lock; {_REMEDY}")


def _is_marked(folder: Path, kind: FolderKind) -> bool:
    return any(
        mark.matches(file) for pattern, mark in kind.marks.items() for file in folder.glob(pattern)
    )


def _strangers(folder: Path, kind: FolderKind, below: Path = Path()) -> Iterator[Path]:
    """What a run that was stopped before its first mark cannot have left, relative to `folder`."""
    for entry in sorted((folder / below).iterdir()):
        name = below / entry.name
        if _is_litter(entry):
            continue
        if entry.is_dir() and not entry.is_symlink():
            if not any(name.full_match(pattern) for pattern in kind.runs):
                yield from _strangers(folder, kind, name)
        elif not any(
            name.full_match(pattern) and own.matches(entry) for pattern, own in kind.files.items()
        ):
            yield name


def _is_litter(entry: Path) -> bool:
    if entry.name == _LOCK_FILE:
        return entry.lstat().st_size == 0
    return entry.name in _LITTER or bool(_TEMPORARY.fullmatch(entry.name))


def _takes(output: Path, kind: FileKind | FolderKind, other: Path) -> bool:
    """Whether writing `output` needs the path `other`. Many disks ignore letter case."""
    output = Path(str(output).casefold())
    other = Path(str(other).casefold())
    if output.is_relative_to(other):
        return output == other
    if not other.is_relative_to(output):
        return False
    return isinstance(kind, FileKind) or _claims(kind, other.relative_to(output))


def _claims(kind: FolderKind, name: Path) -> bool:
    """Whether a run writes a file or makes a folder of this name, or a file where it needs one."""
    patterns = [Path(each) for each in (_LOCK_FILE, *kind.marks, *kind.files, *kind.runs)]
    if any(name.full_match(folder) for pattern in patterns for folder in pattern.parents):
        return True
    return any(
        each.full_match(pattern, case_sensitive=False)
        for pattern in patterns
        for each in (name, *name.parents)
    )
