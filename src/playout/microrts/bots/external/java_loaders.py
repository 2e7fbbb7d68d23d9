"""Class loaders, each with a bot's classes, a copy of the engine, and our own in java_sources.

Bots' jars hold different classes of the same name, and reach into the engine's packages, so no
two class paths share a loader. Static fields belong to a loader, so games at the same time have
different ones. A later game takes over an idle one, whose code Java has already optimised.
"""

import atexit
import hashlib
import os
import shutil
import tempfile
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from weakref import WeakSet

from jpype import JClass

from playout.microrts.bots.external import jvm
from playout.microrts.bots.external.java_classpath import (
    GAME_CLASS,
    BotSource,
    ClassPath,
    files_of,
    read_class,
)
from playout.microrts.formats import archive
from playout.runtime.errors import SetupError

_SOURCES = Path(__file__).with_name("java_sources")
_TELLING_CLASSES = (GAME_CLASS, "rts/units/Unit.class", "ai/core/AI.class")  # of an engine
# The fetched bots can share static fields, as they do in MicroRTS-Py. Java optimises each loader's
# code anew, which keeps a core busy for long, so they get one for every two cores, up to this.
_MOST_SHARED_LOADERS = 4


class Loader:
    """`games` has whatever uses it now."""

    def __init__(self, classpath: ClassPath) -> None:
        self.games = WeakSet[object]()
        addresses = [JClass("java.io.File")(str(path)).toURI().toURL() for path in classpath]
        parent = JClass("java.lang.ClassLoader").getPlatformClassLoader()
        loader = JClass("java.net.URLClassLoader")(addresses, parent)
        self.bots = JClass(loader.loadClass("playout.Bots"))
        self.contestant = JClass(loader.loadClass("playout.Contestant"))
        self.team = JClass(loader.loadClass("playout.Team"))

    def folder_of(self, class_name: str) -> Path:
        """Where a bot may keep files from game to game, until this process ends."""
        folder = self._scratch / class_name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @cached_property
    def _scratch(self) -> Path:
        return _temporary_folder()


class _Pool:
    """The loaders of one class path, while its files are as `stamps` describes them."""

    def __init__(self, classpath: ClassPath, stamps: object) -> None:
        self.stamps = stamps
        # Bots load "maps/..." as if run from microRTS's folder. Java then tries the class path.
        self._classpath = (_our_classes(classpath), *classpath, archive.folder())
        self._loaders: list[Loader] = []

    def least_used(self, may_share: bool) -> Loader:
        most = min(max((os.process_cpu_count() or 1) // 2, 1), _MOST_SHARED_LOADERS)
        is_full = may_share and len(self._loaders) >= most
        if not is_full and all(each.games for each in self._loaders):
            self._loaders.append(Loader(self._classpath))
        return min(self._loaders, key=lambda each: len(each.games))


_pools: dict[ClassPath, _Pool] = {}
_lock = threading.Lock()


def take_loader(source: BotSource, game: object | None) -> Loader:
    """A loader for as long as `game` lives. Raises `SetupError`."""
    jvm.start()
    classpath = source.classpath
    with _lock, jvm.java_errors(SetupError):
        stamps = _stamps(classpath)
        if classpath not in _pools or _pools[classpath].stamps != stamps:
            _pools[classpath] = _Pool(classpath, stamps)
        loader = _pools[classpath].least_used(source.is_fetched)
        if game is not None:
            loader.games.add(game)
        return loader


def _stamps(classpath: ClassPath) -> object:
    """What changes when a bot is compiled anew."""
    try:
        return [
            (file, file.stat().st_mtime_ns, file.stat().st_size) for file in files_of(classpath)
        ]
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}") from None


def _our_classes(classpath: ClassPath) -> Path:
    """java_sources, compiled for this Java and this engine, and kept in the user's cache."""
    sources = sorted(_SOURCES.glob("*.java"))
    java_version = str(JClass("java.lang.System").getProperty("java.specification.version"))
    engine = [read_class(classpath, name) for name in _TELLING_CLASSES]
    parts = java_version, engine, [source.read_bytes() for source in sources]
    digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
    kept = archive.folder().with_name("java") / digest
    if kept.exists():
        return kept
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        made = _temporary_folder(kept.parent) / "classes"
    except OSError:  # the cache is read-only or full
        made = _temporary_folder() / "classes"
    _compile(sources, classpath, made)
    with suppress(OSError):  # likewise, or another process was quicker
        made = made.rename(kept)
    return made


def _compile(sources: list[Path], classpath: ClassPath, folder: Path) -> None:
    is_there = JClass("java.lang.ModuleLayer").boot().findModule("jdk.compiler").isPresent()
    if not is_there:
        home = JClass("java.lang.System").getProperty("java.home")
        raise SetupError(
            f"a Java bot needs Java's compiler, which {home} lacks; install a JDK, or set JAVA_HOME"
        )
    complaints = JClass("java.io.ByteArrayOutputStream")()
    words = ["-proc:none", "-sourcepath", _SOURCES, "-nowarn", "-d", folder]
    words += ["-classpath", os.pathsep.join(map(str, classpath)), *sources]
    compiler = JClass("javax.tools.ToolProvider").getSystemJavaCompiler()
    if compiler.run(None, complaints, complaints, *map(str, words)):
        first = " ".join(str(complaints.toString()).partition("error:")[2].split())[:300]
        raise SetupError(
            f"playout's Java classes do not compile against this engine ({first}); "
            "engine= needs microRTS, and its jdom and minimal-json unless you run `playout fetch`"
        )


def _temporary_folder(parent: Path | None = None) -> Path:
    """A new folder, which is removed when this process ends."""
    folder = tempfile.mkdtemp(prefix="playout-", dir=parent)
    owner = os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # and not a fork of it
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)
