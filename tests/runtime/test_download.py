"""Downloading one file, from indexes on the loopback address."""

import base64
import hashlib
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from playout.runtime import download as downloading
from playout.runtime import index_settings
from playout.runtime.errors import InputError

DATA = b"\x1f\x8b the archive"
NAME = "thing-1.0.tar.gz"
SECRET = "pa:ss@word"
QUOTED = "pa%3Ass%40word"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="puts settings where Linux does")


class Index(BaseHTTPRequestHandler):
    """/open, /json, /private and /bad list the file. Asked as a proxy, it answers for itself."""

    def do_GET(self):
        self.server.asked.append(self.path)
        _, index, *_, last = urlsplit(self.path).path.split("/")
        login = base64.b64encode(f"me:{SECRET}".encode()).decode()
        if index == "private" and self.headers["Authorization"] != f"Basic {login}":
            self.answer(401)
        elif index not in ("open", "json", "private", "bad"):
            self.answer(404)
        elif last == NAME:
            self.answer(200, DATA + b"!" * (index == "bad"), **{"Content-Encoding": "gzip"})
        elif index == "json":
            listing = json.dumps({"files": [{"url": f"../files/{NAME}"}]}).encode()
            self.answer(200, listing, "application/vnd.pypi.simple.v1+json")
        else:
            links = f'<a href="thing-2.0.tar.gz"></a><a href="../files/{NAME}#sha256=0"></a>'
            self.answer(200, links.encode())

    def answer(self, status, body=b"", kind="text/html", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def serve(context=None):
        server = HTTPServer(("127.0.0.1", 0), Index)
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.asked = []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def public(tmp_path, monkeypatch, serve):
    """A user with no settings, and a stand-in for the public index."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "XDG_", "SSL_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def is_in_scratch(path):
        return Path(path).absolute().is_relative_to(tmp_path) and Path(path).exists()

    monkeypatch.setattr(index_settings, "exists", is_in_scratch)
    server = serve()
    monkeypatch.setattr(downloading, "_public_index", lambda: f"http://{server.host}/open")
    return server


@pytest.fixture
def configure(monkeypatch):
    def configure(settings, host):
        for name, value in settings.items():
            text = value.replace("HOST", host)
            if name.isupper():
                monkeypatch.setenv(name, text)
            else:
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_text(text)
                Path(name).chmod(0o600)

    return configure


def download():
    return downloading.download("thing", NAME, hashlib.sha256(DATA).hexdigest())


def test_one_page_and_one_file_are_asked_for_and_nothing_is_run(public, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    monkeypatch.setitem(sys.modules, "pip", None)
    assert download() == DATA
    assert public.asked == ["/open/thing/", f"/open/files/{NAME}"]


@pytest.mark.parametrize(
    "settings",
    [
        {"PIP_INDEX_URL": "http://HOST/open/"},
        {"PIP_INDEX_URL": "http://HOST/json"},
        {"PIP_INDEX_URL": f"http://me:{QUOTED}@HOST/private"},
        {"PIP_INDEX_URL": "http://HOST/private", ".netrc": f"default login me password {SECRET}"},
        {
            "PIP_INDEX_URL": "http://HOST/open",
            "PIP_EXTRA_INDEX_URL": "http://HOST/a http://HOST/bad",
        },
        {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "absent http://HOST/open/thing/"},
        {".config/pip/pip.conf": f"[global]\nindex_url = http://me:{QUOTED}@HOST/private"},
        {".pip/pip.conf": "[download]\nindex-url=http://HOST/open\n[global]\nindex-url=absent"},
        {".pip/pip.conf": "[global]\nindex-url = absent", "PIP_INDEX_URL": "http://HOST/open"},
        {
            "mine.ini": "\ufeff[global]\r\nindex-url: http://HOST/open",
            "PIP_CONFIG_FILE": "mine.ini",
        },
        {"UV_INDEX_URL": "http://HOST/open"},
        {
            "UV_DEFAULT_INDEX": "our-lab=http://HOST/private",
            "UV_INDEX_OUR_LAB_USERNAME": "me",
            "UV_INDEX_OUR_LAB_PASSWORD": SECRET,
        },
        {".config/uv/uv.toml": '[[index]]\nurl = "http://HOST/open"\ndefault = true'},
        {".config/uv/uv.toml": 'index-url = "absent"', "uv.toml": 'index-url = "http://HOST/open"'},
        {"pyproject.toml": '[tool.uv.pip]\nindex-url = "http://HOST/open"'},
        {"a.toml": 'index-url = "http://HOST/open"', "UV_CONFIG_FILE": "a.toml"},
    ],
)
def test_the_users_index_replaces_the_public_one(settings, configure, serve, public):
    configure(settings, serve().host)
    assert download() == DATA
    assert not public.asked


@pytest.mark.parametrize(
    "settings",
    [
        {"PIP_NO_INDEX": "true", "PIP_FIND_LINKS": "local/thing"},
        {"PIP_INDEX_URL": "file://HOST/local"},
        {".config/uv/uv.toml": 'no-index = true\nfind-links = ["../../local/thing"]'},
    ],
)
def test_a_folder_may_serve(settings, configure, tmp_path, public):
    Path("local/thing").mkdir(parents=True)
    Path("local/thing", NAME).write_bytes(DATA)
    configure(settings, str(tmp_path))
    assert download() == DATA
    assert not public.asked


@pytest.mark.parametrize("name", ["PIP_EXTRA_INDEX_URL", "UV_INDEX"])
def test_an_extra_index_without_the_file_leaves_the_public_one(name, configure, serve, public):
    extra = serve()
    configure({name: f"http://me:{QUOTED}@HOST/empty"}, extra.host)
    assert download() == DATA
    assert extra.asked == ["/empty/thing/"]
    assert len(public.asked) == 2


@pytest.mark.parametrize("name", ["PIP_PROXY", "HTTP_PROXY"])
def test_a_proxy_is_used(name, configure, serve, public):
    proxy = serve()
    configure({name: "http://HOST"}, proxy.host)
    assert download() == DATA
    assert proxy.asked[0] == f"http://{public.host}/open/thing/"
    assert not public.asked


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_certificates_are_checked_as_the_settings_say(configure, serve, monkeypatch):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    subprocess.run(["openssl", *request.split(), *files.split()], check=True, capture_output=True)
    Path("client.pem").write_text(Path("key.pem").read_text() + Path("ca.pem").read_text())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("client.pem")
    configure({"PIP_INDEX_URL": "https://HOST/open"}, serve(context).host)
    with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
        download()
    trusts = dict.fromkeys(["PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"], "ca.pem")
    for name, value in (trusts | {"PIP_TRUSTED_HOST": "127.0.0.1"}).items():
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert download() == DATA
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations("ca.pem")
    configure({"PIP_CERT": "ca.pem", "PIP_CLIENT_CERT": "client.pem"}, "")
    assert download() == DATA


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"PIP_INDEX_URL": "http://HOST/bad"}, "does not have the SHA-256"),
        ({"PIP_INDEX_URL": "http://me:hunter2@HOST/private"}, r"\*\*\*@.*401"),
        ({"UV_INDEX_URL": "http://me:hunter2@HOST/empty"}, "404"),
        ({"PIP_INDEX_URL": "http://me:hunter2@[HOST/open"}, "not a valid address"),
        ({"PIP_NO_INDEX": "yes"}, "allow no index"),
        ({"UV_OFFLINE": "1"}, "allow no index"),
        ({"PIP_CERT": "absent.pem"}, "absent.pem: No such file"),
        ({".pip/pip.conf": "index-url = http://me:hunter2@HOST"}, r"pip\.conf: it is not a valid"),
        ({"uv.toml": "index = 3"}, r"uv\.toml: Expected `array`"),
    ],
)
def test_a_failure_names_its_cause_and_no_password(
    settings, cause, configure, serve, public, caplog
):
    configure(settings, serve().host)
    with pytest.raises(InputError, match=cause) as error:
        download()
    assert "hunter2" not in f"{error.value}{caplog.text}"
    assert not public.asked
