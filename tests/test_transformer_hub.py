"""transformer against a mock Hugging Face hub on loopback, which is also the proxy for every other host."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from samples import GERMAN, OTHER_GERMAN, run_cli, write_vertical

import benchkit

REPOSITORY = "mock/encoder"


class HubHandler(BaseHTTPRequestHandler):
    def send_file(self):
        hub = self.server
        hub.requests.append(self.path)
        path = self.path.partition("?")[0]
        content = hub.files.get(path.rpartition("/")[2]) if path.startswith(f"/{REPOSITORY}/resolve/") else None
        if path == f"/api/models/{REPOSITORY}":
            siblings = [{"rfilename": name} for name in hub.files]
            content = json.dumps({"id": REPOSITORY, "sha": hub.revision, "siblings": siblings}).encode()
        self.send_response(404 if content is None else 200)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", hub.revision)
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content or b"")))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content or b"")

    do_GET = do_HEAD = do_POST = do_CONNECT = send_file  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(encoder, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files = {path.name: path.read_bytes() for path in encoder.iterdir()}
        server.requests, server.revision = [], "a" * 40
        for name in ("HF_ENDPOINT", "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "127.0.0.1")
        for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_TOKEN", "DISABLE_SAFETENSORS_CONVERSION"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("BENCHKIT_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_transformer(directory, output_name):
    gold, train = write_vertical(directory / "gold.tsv", GERMAN), write_vertical(directory / "train.tsv", OTHER_GERMAN)
    arguments = ["--gold", gold, "--train", train, "--trials", "1", "--out", output_name]
    options = ["--option", f"transformer.encoder={REPOSITORY}", "--option", "transformer.epochs=1"]
    run_cli("run", "--plugins", "transformer", *arguments, *options, cwd=directory)
    return benchkit.open_run(directory / output_name).gold().systems[0]


def test_pickled_weights_are_rejected_without_a_conversion_request(hub, tmp_path):
    hub.files["pytorch_model.bin"] = hub.files.pop("model.safetensors")
    assert "does not appear to have a file named model.safetensors" in run_transformer(tmp_path, "out").failure.detail
    assert not [path for path in hub.requests if any(part in path for part in ("discussions", "commits", "convert"))]
    assert not [path for path in hub.requests if "refs" in path or path.endswith(".bin")]


def test_a_new_revision_of_the_encoder_invalidates_the_model(hub, tmp_path):
    model_counts = []
    for index, revision in enumerate(("a" * 40, "a" * 40, "b" * 40)):
        hub.revision = revision
        system = run_transformer(tmp_path, f"out{index}")
        assert (system.failure, system.versions[REPOSITORY]) == (None, revision)
        model_counts.append(len(list(tmp_path.glob("cache/models/*/model-*"))))
    assert model_counts == [1, 1, 2]
