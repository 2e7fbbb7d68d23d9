"""Self-contained HTML pages. Users' text is escaped wherever it goes."""

import base64
import re
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2

from playout.report.tables import Table
from playout.runtime import VERSION
from playout.runtime.files import read_start
from playout.runtime.outputs import FileKind, write_file

REPORT_FILE = "report.html"
_START_BYTES = 2**16
# How every release's pages begin, and what follows the style in each of the two templates.
_OPENING = rb'<!doctype html>\s+<html lang="en">\s.*?--p0: #2a72d4; --p1: #d9482b;.*?</style>'
_IN_REPORT = rb'\s+<h1>[^<]*</h1>\s+<p class="note">playout \d'
_IN_VIEWER = rb'.*<canvas id="board"'


def _is_page(sign: bytes, path: Path) -> bool:
    return bool(re.match(b"(?>%b)%b" % (_OPENING, sign), read_start(path, _START_BYTES), re.DOTALL))


REPORT_PAGE = FileKind("a report that playout made", partial(_is_page, _IN_REPORT))
VIEWER_PAGE = FileKind("a game's page that playout made", partial(_is_page, _IN_VIEWER))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("playout.report"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def viewer_page(data: dict[str, Any]) -> str:
    return _templates().get_template("viewer.html").render(data=data)


def write_page(
    folder: Path,
    title: str,
    tables: Iterable[Table],
    plots: Iterable[str] = (),
    links: Iterable[tuple[str, str]] = (),
    *,
    force: bool = False,
) -> Path:
    """`plots` are PNG files in `folder`, which go inside the page. `links` lead to files there."""
    images = {name: base64.b64encode((folder / name).read_bytes()).decode() for name in plots}
    template = _templates().get_template(REPORT_FILE)
    page = template.render(
        title=title, version=VERSION, tables=tables, images=images, links=list(links)
    )
    write_file(folder / REPORT_FILE, page.encode(errors="replace"), REPORT_PAGE, force=force)
    return folder / REPORT_FILE
