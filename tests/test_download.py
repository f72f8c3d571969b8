"""Downloads over a connection that drops."""

import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest
import timm
from classifier.pictures import write
from huggingface_hub import constants, file_download

from lifelong.cli import main
from lifelong.data.sources.download import Download
from lifelong.errors import InputError

CONTENT = random.Random(0).randbytes(10_000)


class Dropping(BaseHTTPRequestHandler):
    """Promises all the rest of CONTENT, and hangs up after the next of the server's `limits`."""

    def do_GET(self):
        asked = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.server.asked.append(asked)
        start, size = asked * self.server.honours_range, len(CONTENT)
        if start >= size:
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", size - start)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        self.end_headers()
        return self.wfile.write(CONTENT[start:][: next(self.server.limits, None)])


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1000)
    monkeypatch.setattr(file_download, "time", Mock())  # no pause between attempts
    with HTTPServer(("127.0.0.1", 0), Dropping) as server:
        server.asked, server.limits, server.honours_range = [], iter(()), True
        url = f"http://127.0.0.1:{server.server_port}/birds.tgz"
        server.download = Download("birds.tgz", hashlib.md5(CONTENT).hexdigest(), [url])
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("honours_range", "asked"), [(True, [0, 3000, 3000, 7000]), (False, [0, 3000, 0, 4000])]
)
def test_a_dropped_download_asks_for_the_rest(server, tmp_path, honours_range, asked):
    server.limits, server.honours_range = iter([3000, 0, 4000]), honours_range
    server.download.save_in(tmp_path)
    assert server.asked == asked
    assert files_in(tmp_path) == {"birds.tgz": CONTENT}


def test_after_an_outage_the_file_has_no_name_and_the_next_run_resumes(server, tmp_path):
    server.limits = iter([3000] + [0] * 100)
    with pytest.raises(InputError, match=r"\Abirds.tgz could not be downloaded \(.+\)\Z"):
        server.download.save_in(tmp_path)
    assert files_in(tmp_path) == {".birds.tgz.partial": CONTENT[:3000]}
    server.limits, server.asked = iter(()), []
    server.download.save_in(tmp_path)
    assert server.asked == [3000]
    assert files_in(tmp_path) == {"birds.tgz": CONTENT}


def test_a_run_that_was_killed_after_the_last_byte_is_finished(server, tmp_path):
    (tmp_path / ".birds.tgz.partial").write_bytes(CONTENT)
    server.download.save_in(tmp_path)
    assert files_in(tmp_path) == {"birds.tgz": CONTENT}


@pytest.mark.parametrize("size", [10, 20_000])
def test_a_damaged_start_is_thrown_away(server, tmp_path, size):
    (tmp_path / ".birds.tgz.partial").write_bytes(bytes(size))
    with pytest.raises(InputError, match="wrong checksum"):
        server.download.save_in(tmp_path)
    assert files_in(tmp_path) == {}


@pytest.mark.parametrize("error", [ConnectionResetError(104, "reset"), RuntimeError("cut\nshort")])
def test_a_dropped_connection_to_the_model_hub_is_one_line(error, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(timm, "create_model", Mock(side_effect=error))
    folder, model = write(tmp_path / "photos", {"a": 0}, count=1), tmp_path / "model"
    assert main(["learn", str(folder), "-o", str(model)]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "cannot fetch the weights of vit_tiny" in line and type(error).__name__ in line
    assert not model.exists()
