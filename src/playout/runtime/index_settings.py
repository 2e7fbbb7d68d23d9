"""Where the user's pip and uv look for packages, read without running either."""

import configparser
import os
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
import platformdirs

from playout.runtime.errors import InputError, blame
from playout.runtime.files import as_path, exists, read_text, validate

_TRUE = ("1", "y", "yes", "t", "true", "on")
_PIP_SECTIONS = ("global", "install", "download")  # each overrides those before it
_TIMEOUT_SECONDS = 30.0


@dataclass
class IndexSettings:
    """One tool's settings. Addresses may hold credentials, so never print them as they are."""

    index: str | None = None  # None is the public one
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    is_offline: bool = False  # so only `find_links` may be used
    trusted_hosts: list[str] = field(default_factory=list)
    ca_bundle: str | None = None
    client_certificate: str | None = None
    proxy: str | None = None  # None leaves it to HTTPS_PROXY and its like
    timeout: float = _TIMEOUT_SECONDS


def is_url(place: str) -> bool:
    """A place to look in is a URL or a path."""
    return "://" in place or place.startswith("file:")


def pip_settings() -> IndexSettings:
    """From pip's files and `PIP_` variables, with pip's precedence."""
    values = _pip_file_values()
    for name, value in os.environ.items():
        if name.startswith("PIP_") and value:
            values[_pip_key(name.removeprefix("PIP_"))] = value
    with blame("pip's timeout"):
        timeout = validate(values.get("timeout", _TIMEOUT_SECONDS), float)
    bundles = (os.environ.get(each) for each in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))
    return IndexSettings(
        index=values.get("index-url"),
        extra_indexes=values.get("extra-index-url", "").split(),
        find_links=values.get("find-links", "").split(),
        is_offline=values.get("no-index", "").lower() in _TRUE,
        trusted_hosts=values.get("trusted-host", "").split(),
        ca_bundle=values.get("cert") or next(filter(None, bundles), None),
        client_certificate=values.get("client-cert"),
        proxy=values.get("proxy"),
        timeout=timeout,
    )


def _pip_key(name: str) -> str:
    key = name.lower().replace("_", "-").removeprefix("--")
    return {"default-timeout": "timeout", "pypi-url": "index-url"}.get(key, key)


def _pip_file_values() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    for path in filter(exists, _pip_files()):
        with blame(path):
            try:
                parser.read_string(read_text(path))
            except configparser.Error:  # whose message may quote a password
                raise InputError("it is not a valid file of pip's settings") from None
    sections = filter(parser.has_section, _PIP_SECTIONS)
    return {_pip_key(key): value for each in sections for key, value in parser.items(each) if value}


def _pip_files() -> Iterator[Path]:
    """Each overrides those before it."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return
    is_windows = os.name == "nt"
    name = "pip.ini" if is_windows else "pip.conf"
    for folder in platformdirs.site_config_dir("pip", False, multipath=True).split(os.pathsep):
        yield Path(folder, name)
    if not is_windows:
        yield Path("/etc", name)
    if not (chosen and exists(chosen)):
        yield as_path("~/pip" if is_windows else "~/.pip") / name
        own = platformdirs.user_config_path("pip", False, roaming=True)
        yield (
            as_path("~/.config/pip") if sys.platform == "darwin" and not own.is_dir() else own
        ) / name
    yield Path(sys.prefix, name)
    if chosen:
        yield as_path(chosen)


class _UvIndex(msgspec.Struct):
    url: str
    name: str | None = None
    default: bool = False
    explicit: bool = False  # it serves only the packages that name it
    format: str = "simple"


class _UvFile(msgspec.Struct, rename="kebab"):
    index: list[_UvIndex] = []
    index_url: str | None = None
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool = False
    offline: bool = False
    allow_insecure_host: list[str] = []
    https_proxy: str | None = None
    pip: _UvFile | None = None


def uv_settings() -> IndexSettings:
    """From uv's files and `UV_` variables, with uv's precedence."""
    layers = [_uv_variables()]
    for file in _uv_files():
        layers += [file.pip, file] if file.pip else [file]
    settings = IndexSettings(client_certificate=os.environ.get("SSL_CLIENT_CERT") or None)
    for layer in layers:
        _add_uv_layer(settings, layer)
    return settings


def _add_uv_layer(settings: IndexSettings, layer: _UvFile) -> None:
    """Earlier layers override later ones, and lists are joined."""
    for index in layer.index:
        if index.format == "flat":
            settings.find_links.append(_with_credentials(index))
        elif index.default:
            settings.index = settings.index or _with_credentials(index)
        elif not index.explicit:
            settings.extra_indexes.append(_with_credentials(index))
    settings.index = settings.index or layer.index_url
    settings.extra_indexes += layer.extra_index_url
    settings.find_links += layer.find_links
    settings.is_offline |= layer.no_index or layer.offline
    settings.trusted_hosts += [host.rpartition("://")[2] for host in layer.allow_insecure_host]
    settings.proxy = settings.proxy or layer.https_proxy


def _uv_variables() -> _UvFile:
    def variable(name: str) -> str:
        return os.environ.get(f"UV_{name}", "")

    indexes = [_named_index(each, False) for each in variable("INDEX").split()]
    indexes += [_named_index(each, True) for each in variable("DEFAULT_INDEX").split()]
    return _UvFile(
        index=indexes,
        index_url=variable("INDEX_URL") or None,
        extra_index_url=variable("EXTRA_INDEX_URL").split(),
        find_links=[each for each in variable("FIND_LINKS").split(",") if each],
        offline=variable("OFFLINE").lower() in _TRUE,
        allow_insecure_host=variable("INSECURE_HOST").split(),
    )


def _named_index(text: str, is_default: bool) -> _UvIndex:
    """From "URL" or "NAME=URL"."""
    name, equals, url = text.partition("=")
    if equals and ":" not in name:
        return _UvIndex(url, name, is_default)
    return _UvIndex(text, None, is_default)


def _with_credentials(index: _UvIndex) -> str:
    """A named index takes them from UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD."""
    name = "".join(each if each.isalnum() else "_" for each in (index.name or "").upper())
    given = [os.environ.get(f"UV_INDEX_{name}_{part}", "") for part in ("USERNAME", "PASSWORD")]
    if not any(given):
        return index.url
    parts = urlsplit(index.url)
    credentials = ":".join(quote(each, safe="") for each in given)
    return parts._replace(netloc=f"{credentials}@{parts.netloc.rpartition('@')[2]}").geturl()


def _uv_files() -> list[_UvFile]:
    """The project's, the user's and the system's. Each overrides those after it."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        groups = [[as_path(chosen)]]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in _TRUE:
        groups = []
    else:
        folders = (Path.cwd(), *Path.cwd().parents)
        project = [each / name for each in folders for name in ("uv.toml", "pyproject.toml")]
        groups = [project, *_uv_shared_files()]
    firsts = (next(filter(None, map(_read_uv_file, group)), None) for group in groups)
    return [file for file in firsts if file]


def _uv_shared_files() -> list[list[Path]]:
    """The places of the user's file, and of the system's. uv follows XDG on macOS too."""
    if os.name == "nt":
        user = [os.environ.get("APPDATA", "")]
        system = [os.environ.get("PROGRAMDATA", "")]
    else:
        user = [os.environ.get("XDG_CONFIG_HOME") or "~/.config"]
        system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    return [[as_path(each) / "uv" / "uv.toml" for each in group] for group in (user, system)]


def _read_uv_file(path: Path) -> _UvFile | None:
    if not exists(path):
        return None
    with blame(path):
        try:
            plain: Any = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"it is not valid TOML: {error}") from None
        if path.name == "pyproject.toml":
            plain = validate(plain.get("tool", {}), dict[str, Any]).get("uv")
        return None if plain is None else _anchored(validate(plain, _UvFile), path.parent)


def _anchored(file: _UvFile, folder: Path) -> _UvFile:
    """In uv's files, a relative path starts at the file's own folder."""

    def anchor(place: str) -> str:
        return place if is_url(place) else str(folder / as_path(place))

    for index in file.index:
        index.url = anchor(index.url)
    file.index_url = file.index_url and anchor(file.index_url)
    file.extra_index_url = [*map(anchor, file.extra_index_url)]
    file.find_links = [*map(anchor, file.find_links)]
    file.pip = file.pip and _anchored(file.pip, folder)
    return file
