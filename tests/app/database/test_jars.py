import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from finagent_memory.app.database.jars import NEO4J_VERSION, Jar, fetch_jars, pinned_jars
from finagent_memory.schema.errors import StartupError

CONTENT = {f"org/{name}.jar": name.encode() * 1000 for name in ("kernel", "bolt")}
JARS = [Jar(hashlib.sha256(body).hexdigest(), len(body), path) for path, body in CONTENT.items()]


class Repository(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.removeprefix("/maven/")
        self.server.requests.append(path)
        body = CONTENT[path]
        fault = self.server.faults.pop() if self.server.faults and "bolt" in path else None
        self.send_response(404 if fault == "missing" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": body[:10], "altered": body.upper()}.get(fault, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def repository():
    with ThreadingHTTPServer(("127.0.0.1", 0), Repository) as server:
        server.requests, server.faults = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/maven"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


async def test_a_second_start_downloads_only_what_is_damaged(repository, tmp_path):
    await fetch_jars(JARS, tmp_path, repository.url)
    await fetch_jars(JARS, tmp_path, repository.url)
    assert sorted(repository.requests) == sorted(CONTENT)

    (tmp_path / "bolt.jar").write_bytes(b"damaged")
    await fetch_jars(JARS, tmp_path, repository.url)

    assert repository.requests[2:] == ["org/bolt.jar"]
    assert (tmp_path / "bolt.jar").read_bytes() == CONTENT["org/bolt.jar"]


async def test_a_passing_fault_is_retried(repository, tmp_path):
    repository.faults = ["cut"]

    await fetch_jars(JARS, tmp_path, repository.url)

    assert all(jar.is_in(tmp_path) for jar in JARS)


@pytest.mark.parametrize(
    ("fault", "cause"), [("altered", "checksum is wrong"), ("missing", "HTTP 404"), ("cut", "Error")]
)
async def test_a_broken_download_gets_one_line_and_is_not_kept(repository, tmp_path, fault, cause):
    repository.faults = [fault] * 3

    with pytest.raises(
        StartupError, match=rf"^Could not download bolt\.jar .*{cause}.*MEMORY_MAVEN_URL.*\.$"
    ):
        await fetch_jars(JARS, tmp_path, repository.url)

    assert [path.name for path in tmp_path.iterdir()] == ["kernel.jar"]


def test_the_pinned_jars_are_of_the_stated_version_and_fit_in_one_folder():
    names = [jar.name for jar in pinned_jars()]

    assert f"neo4j-{NEO4J_VERSION}.jar" in names
    assert len(set(names)) == len(names)
