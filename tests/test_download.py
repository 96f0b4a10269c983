"""The real download code against a server on loopback."""

import hashlib
import io
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from afakit import __version__
from afakit.datasets._catalogue import RemoteFile, catalogue
from afakit.datasets._download import ATTEMPTS, MIRROR, DownloadError, fetch

CONTENT = bytes(range(256)) * 600


def zipped(member, content=CONTENT):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("README", "Another file.")
        opened.writestr(member, content)
    return archive.getvalue()


@pytest.fixture
def server(monkeypatch):
    """Serves /BEHAVIOUR/set/file.bin, and records the paths asked for."""
    monkeypatch.delenv(MIRROR, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            behaviour = self.path.split("/")[1]
            if behaviour == "absent" or (behaviour == "flaky" and len(asked) == 1):
                return self.send_error(404 if behaviour == "absent" else 503)
            if behaviour == "busy" or (behaviour == "limited" and len(asked) == 1):
                self.send_response(429)
                self.send_header("Retry-After", "37")
                return self.end_headers()
            if behaviour == "picky" and self.headers["User-Agent"] != f"afakit/{__version__}":
                return self.send_error(403)
            bodies = {"wrong": CONTENT[::-1], "zip": zipped("inner.bin")}
            bodies["nested"] = zipped("part.zip", zipped("inner.bin"))
            body = bodies.get(behaviour, CONTENT)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body[:999] if behaviour == "short" else body)

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


def remote(base, *behaviours):
    urls = [f"{base}/{behaviour}/set/file.bin" for behaviour in behaviours]
    return RemoteFile(
        name="set/file.bin", urls=urls, sha256=["0", hashlib.sha256(CONTENT).hexdigest()]
    )


@pytest.mark.parametrize(
    ("behaviours", "requests"), [(["good"], 1), (["flaky"], 2), (["absent", "good"], 2)]
)
def test_a_file_arrives_after_retries_and_fallbacks(server, tmp_path, capsys, behaviours, requests):
    base, asked = server
    fetch(remote(base, *behaviours), tmp_path / "file", pause=0)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert len(asked) == requests
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("behaviour", "cause", "requests"),
    [("short", "cut short", ATTEMPTS), ("wrong", "SHA-256", ATTEMPTS), ("absent", "404", 1)],
)
def test_a_failure_names_file_cause_and_remedy_and_leaves_nothing(
    server, tmp_path, behaviour, cause, requests
):
    base, asked = server
    with pytest.raises(DownloadError, match=rf"(?s)set/file\.bin.*{cause}.*{MIRROR}"):
        fetch(remote(base, behaviour), tmp_path / "file", pause=0)
    assert not list(tmp_path.iterdir())
    assert len(asked) == requests


def test_a_server_that_asks_for_a_wait_gets_it_and_is_not_asked_for_ever(
    server, tmp_path, monkeypatch
):
    base, asked = server
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    fetch(remote(base, "limited"), tmp_path / "file", pause=0)
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert (sum(waits), len(asked)) == (37, 2)
    with pytest.raises(DownloadError, match="429"):
        fetch(remote(base, "busy"), tmp_path / "other", pause=0)
    assert len(asked) == 2 + ATTEMPTS


def test_the_user_agent_names_afakit(server, tmp_path):
    base, _ = server
    fetch(remote(base, "picky"), tmp_path / "file", pause=0)
    assert (tmp_path / "file").read_bytes() == CONTENT


def with_second_url(base, url):
    file = remote(base, "absent")
    return file.model_copy(update={"urls": (*file.urls, f"{base}/{url}")})


@pytest.mark.parametrize("url", ["zip/all.zip#inner.bin", "nested/all.zip#part.zip#inner.bin"])
def test_a_second_url_may_name_a_member_of_a_zip(server, tmp_path, url):
    base, asked = server
    fetch(with_second_url(base, url), tmp_path / "file", pause=0)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert asked == ["/absent/set/file.bin", f"/{url.partition('#')[0]}"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("zip/all.zip#other.bin", "holds no other.bin"),
        ("zip/all.zip#README", "SHA-256"),
        ("good/all.zip#inner.bin", "not a zip archive"),
    ],
)
def test_a_bad_archive_is_named_and_leaves_nothing(server, tmp_path, url, cause):
    base, _ = server
    with pytest.raises(DownloadError, match=cause):
        fetch(with_second_url(base, url), tmp_path / "file", pause=0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["grid", "parkinsons", "spambase", "wine"])
def test_a_uci_table_falls_back_on_the_same_file_in_its_archive(name):
    (file,) = catalogue()[name].files
    _, in_archive = file.urls
    assert in_archive.endswith(f".zip#{Path(file.name).name}")


def test_a_mirror_url_replaces_the_official_one(server, tmp_path, monkeypatch):
    base, asked = server
    monkeypatch.setenv(MIRROR, f"{base}/mirror/")
    fetch(remote(base, "absent"), tmp_path / "file")
    assert asked == ["/mirror/set/file.bin"]


def test_a_mirror_folder_is_checked_like_a_server(server, tmp_path, monkeypatch):
    base, asked = server
    monkeypatch.setenv(MIRROR, str(tmp_path))
    (tmp_path / "set").mkdir()
    for content, cause in [(None, "no such file"), (CONTENT[:9], "SHA-256")]:
        if content:
            (tmp_path / "set/file.bin").write_bytes(content)
        with pytest.raises(DownloadError, match=cause):
            fetch(remote(base, "good"), tmp_path / "file")
    (tmp_path / "set/file.bin").write_bytes(CONTENT)
    fetch(remote(base, "good"), tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == CONTENT
    assert not asked
