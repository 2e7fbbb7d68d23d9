"""One file from the user's package index, checked against its hash. Nothing in it is run."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2
from unearth import Link, PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.collector import (
    LinkCollectError,
    fetch_page,
    parse_html_page,
    parse_json_response,
)
from unearth.fetchers import PyPIClient

from playout.runtime.errors import InputError, blame
from playout.runtime.files import as_path, check_length
from playout.runtime.index_settings import IndexSettings, is_url, pip_settings, uv_settings

MAX_DOWNLOAD_BYTES = 2**28
_FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, LinkCollectError, OSError, ValueError)


def download(package: str, filename: str, sha256: str) -> bytes:
    """A file of a package, from the first place named by pip's or uv's settings that has it.

    The public index is asked only if neither tool's settings replace it or forbid it.

    Raises:
        InputError: No place has the file with this hash. It gives each one's cause.
    """
    causes: list[str] = []
    for settings, page in _pages(package):
        try:
            with _client(settings, page) as client:
                return _checked(client, _find(client, page, filename), sha256)
        except _FAILURES as error:
            causes.append(f"{page.redacted}: {error}")
    raise InputError("; ".join(causes) or "pip's or uv's settings allow no index")


def _pages(package: str) -> Iterator[tuple[IndexSettings, Link]]:
    """The pages and folders that may list the file, each with the settings that reach it."""
    pip = pip_settings()
    uv = uv_settings()
    # A network's proxy and certificates are often told to only one of the two.
    uv = replace(uv, ca_bundle=pip.ca_bundle, proxy=uv.proxy or pip.proxy, timeout=pip.timeout)
    for settings in (pip, uv):
        for place in settings.find_links:
            yield settings, _link(place)
    if pip.is_offline or uv.is_offline:
        return
    pip = replace(pip, proxy=pip.proxy or uv.proxy)
    if not (pip.index or uv.index):
        pip.index = _public_index()
    extras = [(settings, index) for settings in (pip, uv) for index in settings.extra_indexes]
    for settings, index in (*extras, (pip, pip.index), (uv, uv.index)):
        if index:
            yield settings, Link(f"{_link(index).url.rstrip('/')}/{package}/")


def _public_index() -> str:
    return PackageFinder().sources[0]["url"]


def _link(place: str) -> Link:
    try:
        urlsplit(place)
    except ValueError:  # whose message may quote a password
        raise InputError("an index in pip's or uv's settings is not a valid address") from None
    return Link(place) if is_url(place) else Link.from_path(as_path(place).absolute())


@contextmanager
def _client(settings: IndexSettings, page: Link) -> Iterator[Any]:
    context = httpx2.create_ssl_context()
    if settings.ca_bundle:
        with blame(settings.ca_bundle):
            context.load_verify_locations(as_path(settings.ca_bundle))
    if settings.client_certificate:
        with blame(settings.client_certificate):
            context.load_cert_chain(as_path(settings.client_certificate))
    proxy = settings.proxy
    with PyPIClient(
        trusted_hosts=settings.trusted_hosts,
        verify=context,
        proxy=proxy if proxy is None or "://" in proxy else f"http://{proxy}",
        timeout=settings.timeout,
        follow_redirects=True,
        auth=MultiDomainBasicAuth(prompting=False, index_urls=[page.url]),
    ) as client:
        yield client


def _find(client: Any, page: Link, filename: str) -> Link:
    found = next(
        (each for each in _links(client, page, filename) if each.filename == filename), None
    )
    if found is None:
        raise InputError("it does not list the file")
    return found


def _links(client: Any, page: Link, filename: str) -> list[Link]:
    if page.filename == filename:
        return [page]
    if page.is_file and page.file_path.is_dir():
        if not (page.file_path / "index.html").exists() or (page.file_path / filename).exists():
            return [Link.from_path(each) for each in page.file_path.iterdir()]
        page = Link.from_path(page.file_path / "index.html")
    listing = fetch_page(client, page)
    is_json = "json" in listing.content_type
    return list((parse_json_response if is_json else parse_html_page)(listing))


def _checked(client: Any, link: Link, sha256: str) -> bytes:
    data = bytearray()
    # Some servers label a .tar.gz as gzip-encoded, and it must not be unpacked on the way.
    with client.stream(
        "GET", link.url_without_fragment, headers={"Accept-Encoding": "identity"}
    ) as response:
        if not response.is_success:
            raise InputError(f"the file's address answers {response.status_code}")
        for chunk in response.iter_raw():
            data += chunk
            check_length(len(data), MAX_DOWNLOAD_BYTES, "the file")
    if hashlib.sha256(data).hexdigest() != sha256:
        raise InputError(f"the file there does not have the SHA-256 {sha256}")
    return bytes(data)
