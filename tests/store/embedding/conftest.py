import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from finagent_memory.store.embedding.embedder import DEFAULT_MODEL, load_embedder
from tests.neo4j_server import download_settings


@pytest.fixture(scope="session")
def model_cache():
    return download_settings()["cache_dir"]


@pytest.fixture(scope="session")
async def minilm(model_cache):
    embedder = load_embedder(DEFAULT_MODEL, url=None, api_key=None, cache_dir=model_cache)
    yield embedder
    await embedder.aclose()


@pytest.fixture(scope="session")
def minilm_folder(minilm, model_cache):
    return model_cache / "models" / DEFAULT_MODEL.replace("/", "--")


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.json = json.loads(body) if body else None
        self.server.requests.append(self)
        status, headers, content = self.server.reply(self)
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def mock_server():
    """Set its `reply` to a function from a request to a status, headers and content."""
    with MockServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
