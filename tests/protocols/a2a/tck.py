"""Run the official A2A TCK against a running server: `python -m tests.protocols.a2a.tck FOLDER`.

FOLDER is a checkout of a2aproject/a2a-tck, installed in its own `.venv`. The server is at MEMORY_URL. The TCK
sends no key, so it talks to a proxy on loopback that adds MEMORY_API_KEY. Further arguments go to pytest.
"""

import argparse
import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

_SCRIPTED = "expects the canned reply of the TCK's own scripted agent"
EXPECTED_FAILURES = {
    "test_task_has_text_artifact[jsonrpc]": _SCRIPTED,
    "test_task_has_file_artifact[jsonrpc]": _SCRIPTED,
    "test_task_has_file_url_artifact[jsonrpc]": _SCRIPTED,
    "test_task_has_data_artifact[jsonrpc]": _SCRIPTED,
    "test_returns_message_with_text_part[jsonrpc]": _SCRIPTED,
    "test_must_requirement[CORE-SEND-003-jsonrpc]": "asks for -32005, but counts any error as a failure",
}
# The card offers no push notifications, and these tests would open a webhook on every network interface.
_PUSH_TESTS = "tests/compatibility/core_operations/test_push_notifications.py"


@contextmanager
def proxy(url, key):
    """Yields the proxy's URL. The Host header is passed on, so that the card names the proxy."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            headers = {**self.headers, "Authorization": f"Bearer {key}"}
            if self.path.startswith("/.well-known/"):
                # A client of 1.0 must send this with every request, but the TCK omits it for the card.
                headers["A2A-Version"] = "1.0"
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as upstream:
                upstream.request(self.command, self.path, body, headers)
                response = upstream.getresponse()
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() not in ("connection", "transfer-encoding"):
                        self.send_header(name, value)
                self.end_headers()
                while chunk := response.read1():
                    self.wfile.write(chunk)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run(folder, url, key, pytest_arguments=()):
    """Whether the TCK ran, and nothing failed but what is expected to."""
    report = folder / "reports" / "junitreport.xml"
    report.unlink(missing_ok=True)
    with proxy(url, key) as origin:
        command = [folder / ".venv/bin/python", "run_tck.py", "--sut-host", origin, "--transport", "jsonrpc"]
        status = subprocess.run([*command, "--", "--ignore", _PUSH_TESTS, *pytest_arguments], cwd=folder)
    if status.returncode not in (0, 1) or not report.exists():
        return False
    cases = ElementTree.parse(report).iter("testcase")
    failed = [case.get("name") for case in cases if {"failure", "error"} & {child.tag for child in case}]
    for name in failed:
        print(f"{name}: {EXPECTED_FAILURES.get(name, 'UNEXPECTED')}")
    return set(failed) <= EXPECTED_FAILURES.keys()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    arguments, for_pytest = parser.parse_known_args()
    folder = arguments.folder.resolve()
    if not (folder / ".venv/bin/python").exists():
        parser.error(f"{folder} has no .venv: install the TCK there, as docs/a2a.md shows")
    if not (key := os.environ.get("MEMORY_API_KEY")):
        parser.error("set MEMORY_API_KEY to an agent's key")
    url = os.environ.get("MEMORY_URL", "http://127.0.0.1:8000")
    sys.exit(0 if run(folder, url, key, for_pytest) else 1)


if __name__ == "__main__":
    main()
