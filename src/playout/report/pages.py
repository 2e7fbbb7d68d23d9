"""Self-contained HTML pages. Users' text is escaped wherever it goes."""

import base64
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from playout.formats.files import write_bytes
from playout.report.tables import Table
from playout.runtime import VERSION

REPORT_FILE = "report.html"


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
) -> Path:
    """`plots` are PNG files in `folder`, which go inside the page. `links` lead to files there."""
    images = {name: base64.b64encode((folder / name).read_bytes()).decode() for name in plots}
    template = _templates().get_template(REPORT_FILE)
    page = template.render(
        title=title, version=VERSION, tables=tables, images=images, links=list(links)
    )
    write_bytes(folder / REPORT_FILE, page.encode(errors="replace"))
    return folder / REPORT_FILE
