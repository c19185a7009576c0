"""Downloads from a stand-in hub on loopback, through the real hub client."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import close_session, constants

from hintgate.errors import ModelUnavailable
from hintgate.infra.models.encoders import MiniLMEmbedder
from hintgate.infra.models.hub import ModelSource, ModelStore
from hintgate.infra.models.runtime import Runtime

SOURCE = ModelSource("acme/tiny", "a" * 40)
BODY = b'{"model_type": "bert"}'


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", SOURCE.revision)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(BODY[:5] if self.server.cuts_off and "safetensors" in self.path else BODY)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.cuts_off, server.requests = 200, False, 0
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(
            constants,
            "HUGGINGFACE_CO_URL_TEMPLATE",
            url + "/{repo_id}/resolve/{revision}/{filename}",
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", lambda _: None)  # the client's pauses between retries
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
        close_session()


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "models", lambda _: None)


@pytest.fixture
def converts(monkeypatch):
    def convert(weights, config, target):
        (target / "model.bin").write_bytes(weights.read_bytes())

    monkeypatch.setattr("hintgate.infra.models.hub._convert", convert)


@pytest.mark.parametrize(("fault", "value"), [("status", 403), ("cuts_off", True)])
def test_a_failed_download_is_explained_and_the_next_try_works(hub, store, converts, fault, value):
    setattr(hub, fault, value)
    with pytest.raises(ModelUnavailable, match=r"acme/tiny could not be downloaded.*again"):
        store.path(SOURCE)
    hub.status, hub.cuts_off = 200, False
    assert (store.path(SOURCE) / "model.bin").read_bytes() == BODY


def test_a_model_in_hand_needs_no_hub(hub, store, converts):
    store.path(SOURCE)
    hub.requests = 0
    assert store.path(SOURCE).exists()
    assert hub.requests == 0


def test_damaged_weights_are_never_installed(hub, store):
    for _ in range(2):
        with pytest.raises(ModelUnavailable, match=r"is damaged.*Delete .*acme--tiny"):
            store.path(SOURCE)


def test_a_damaged_stored_model_says_what_to_delete(hub, store, converts):
    model = MiniLMEmbedder(Runtime(store))
    model.source = SOURCE
    with pytest.raises(ModelUnavailable, match=f"Delete {store.path(SOURCE)}"):
        model.load()
