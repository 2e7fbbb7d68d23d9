"""Where a Java bot's classes come from: its own jars, the engine, and libraries."""

import os
import zipfile
from pathlib import Path, PurePath
from typing import NamedTuple

from playout.microrts.bots.options import JavaOptions
from playout.microrts.formats.archive import fetched_file, is_fetched
from playout.runtime.errors import InputError, SetupError, choose_name
from playout.runtime.files import as_path, exists

# The class, and its jar under lib/bots in MicroRTS-Py's archive.
JAVA_BOTS = {
    "coac": ("ai.coac.CoacAI", "Coac"),
    "mayari": ("mayariBot.mayari", "mayariBot"),
    "tiamat": ("ai.competition.tiamat.Tiamat", "TiamatBot"),
    "droplet": ("GNS.Droplet", "Droplet"),
    "izanagi": ("ai.competition.IzanagiBot.Izanagi", "Izanagi"),
    "mixed-bot": ("ai.JZ.MixedBot", "MixedBot"),
    "guided-rojo": ("ai.competition.GRojoA3N.GuidedRojoA3N", "GRojoA3N"),
    "rojo": ("ai.competition.rojobot.Rojo", "GRojoA3N"),
}
ENGINE_JAR = "microrts.jar"
GAME_CLASS = "rts/GameState.class"

type ClassPath = tuple[Path, ...]  # jars and folders of classes; the first to have a class gives it


class BotSource(NamedTuple):
    class_name: str
    classpath: ClassPath
    is_fetched: bool  # whether all its classes come from MicroRTS-Py's archive


def find_bot(options: JavaOptions) -> BotSource:
    """Raises `SetupError` if a jar or folder is missing."""
    name = str(options.bot)
    is_all_fetched = options.jar is None and options.engine is None
    if options.jar is not None:
        return BotSource(name, _paths(options.jar) + _engine(options), is_all_fetched)
    if "." in name:
        return BotSource(name, _engine(options), is_all_fetched)
    class_name, own = JAVA_BOTS[choose_name("Java bot", name, JAVA_BOTS)]
    # As in MicroRTS-Py, the engine comes first, and some take classes from the others' jars.
    jars = dict.fromkeys([own, *(jar for _, jar in JAVA_BOTS.values())])
    engine = _engine(options)
    bots = tuple(_fetched(f"lib/bots/{jar}.jar") for jar in jars)
    return BotSource(class_name, engine + bots, is_all_fetched)


def _engine(options: JavaOptions) -> ClassPath:
    """Behind another engine, the fetched jar supplies the libraries that microRTS needs."""
    if options.engine is None:
        return (_fetched(ENGINE_JAR),)
    paths = _paths(options.engine)
    if read_class(paths, GAME_CLASS) is None:
        raise SetupError(f"{options.engine}: it is no compiled microRTS, as it has no {GAME_CLASS}")
    return (*paths, fetched_file(ENGINE_JAR)) if is_fetched() else paths


def _fetched(name: str) -> Path:
    try:
        return fetched_file(name)
    except InputError as error:
        raise SetupError(str(error)) from None


def _paths(given: str | os.PathLike[str]) -> ClassPath:
    """One jar or folder, or several as in Java's class path."""
    parts = [str(given)] if exists(given) else str(given).split(os.pathsep)
    if not all(parts):
        raise SetupError(f"{given}: no such file or folder")
    return tuple(path for part in parts for path in _expand(part))


def _expand(part: str) -> list[Path]:
    """As in Java, "lib/*" stands for the jars in that folder."""
    path = as_path(part).absolute()
    if path.name == "*" and path.parent.is_dir():
        return sorted(path.parent.glob("*.jar", case_sensitive=False))
    if not exists(path):
        raise SetupError(f"{part}: no such file or folder")
    if not path.is_dir() and not zipfile.is_zipfile(path):
        raise SetupError(f"{part}: it is neither a jar nor a folder of classes")
    return [path]


def advice_on_missing(source: BotSource) -> str:
    """What to do if Java does not find the bot's class."""
    files = [name for path in source.classpath for name in _names_in(path)]
    short_name = source.class_name.rpartition(".")[2].casefold()
    namesakes = {file.suffix: file for file in files[::-1] if file.stem.casefold() == short_name}
    rule = "bot= takes the class's full name, and jar= what holds its outermost package"
    if ".class" in namesakes:
        return f"{rule} (there is {namesakes['.class'].as_posix()})"
    if ".java" in namesakes:
        return f"{namesakes['.java']} is only its source, which must be compiled first"
    return rule


def _names_in(path: Path) -> list[PurePath]:
    if path.is_dir():
        return [file.relative_to(path) for file in path.rglob("*")]
    with zipfile.ZipFile(path) as jar:
        return [*map(PurePath, jar.namelist())]


def read_class(classpath: ClassPath, name: str) -> bytes | None:
    """The class file, such as "rts/GameState.class", that Java would load."""
    for path in classpath:
        try:
            file = path / name if path.is_dir() else zipfile.Path(path, name)
            if file.exists():
                return file.read_bytes()
        except (OSError, zipfile.BadZipFile) as error:
            raise SetupError(f"{path}: {error}") from None
    return None


def files_of(classpath: ClassPath) -> tuple[Path, ...]:
    """The jars, and the class files in the folders."""
    return tuple(
        file
        for path in classpath
        for file in (sorted(path.rglob("*.class")) if path.is_dir() else [path])
    )
