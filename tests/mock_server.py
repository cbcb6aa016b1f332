"""An HTTP server with scripted replies, in place of an embedding endpoint, an LLM or a model hub."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from finagent_memory.store.embedding import openai_api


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
def mock_server(monkeypatch):
    """Set its `reply` to a function from a request to a status, headers and content."""
    monkeypatch.setattr(openai_api, "FIRST_PAUSE_SECONDS", 0)
    with MockServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
