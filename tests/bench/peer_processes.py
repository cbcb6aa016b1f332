"""Each peer as a worker process in its own environment, with its own database on a given folder."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from finagent_memory.store.embedding.embedder import DEFAULT_MODEL
from tests.bench.service import ProcessFailed, running
from tests.bench.timing import SelfTimed
from tests.neo4j_server import PrivateNeo4j, download_settings

_WORKERS = Path(__file__).with_name("workers")
_VARIABLES = {
    "MEM0_TELEMETRY": "False",
    "GRAPHITI_TELEMETRY_ENABLED": "false",
    "EMBEDDING_DIM": "384",
    # Both insist on a client for an LLM, which neither calls here.
    "OPENAI_API_KEY": "unused",
    "OPENAI_BASE_URL": "http://127.0.0.1:9/v1",
}


class Peer:
    def __init__(self, process, log):
        self._process, self._log = process, log

    def call(self, method, *arguments):
        return self._ask(method, arguments)[0]

    def timed(self, method, *arguments):
        """As the peer's own process timed it, so the pipe costs it nothing."""
        return SelfTimed(self._ask(method, arguments)[1])

    def _ask(self, method, arguments):
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            raise ProcessFailed(f"The peer stopped:\n{self._log.read_text()[-2000:]}")
        return json.loads(reply)


@contextmanager
def mem0(python, folder):
    with (
        _postgres(python.parent, folder / "postgres") as connection,
        _worker(
            python, "with_mem0", folder, connection=connection, history=str(folder / "history.db")
        ) as peer,
    ):
        yield peer


@contextmanager
def graphiti(python, folder):
    with (
        running(PrivateNeo4j(folder)) as neo4j,
        _worker(
            python, "with_graphiti", folder, uri=neo4j.uri, user=neo4j.user, password=neo4j.password
        ) as peer,
    ):
        yield peer


@contextmanager
def _worker(python, script, folder, **options):
    model = download_settings()["cache_dir"] / "models" / DEFAULT_MODEL.replace("/", "--")
    log = folder / "worker.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [python, _WORKERS / f"{script}.py"],
            env=os.environ | _VARIABLES | {"MEM0_DIR": str(folder)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process,
    ):
        try:
            print(json.dumps({"model": str(model), **options}), file=process.stdin, flush=True)
            yield Peer(process, log)
        except BaseException:
            process.kill()
            raise


@contextmanager
def _postgres(programs, kept):
    """PostgreSQL on a socket in a private folder. Its files are in `kept` whenever it is not running."""
    if not (programs / "pg_ctl").exists():
        raise ProcessFailed(
            f"{programs} has no pg_ctl. Install postgresql and pgvector in Mem0's environment."
        )
    # It refuses to run as root, and another user may not reach `kept`.
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="bench-postgres-") as name:
        home, data = Path(name), Path(name) / "data"

        def run(program, *arguments):
            command = [programs.absolute() / program, "-D", data, *arguments]
            ended = subprocess.run(command, user=user.pw_uid, cwd=home, capture_output=True, text=True)
            if ended.returncode:
                raise ProcessFailed(f"{program} failed:\n{ended.stderr[-2000:]}")

        if kept.exists():
            shutil.move(kept, data)
        for path in (home, *home.rglob("*")):
            shutil.chown(path, user.pw_uid)
        if not data.exists():
            run("initdb", "--username=bench", "--auth=trust", "--encoding=UTF8")
        run("pg_ctl", "start", "--wait", "-l", home / "log", "-o", f"-c listen_addresses='' -k {home}")
        try:
            yield f"host={home} user=bench dbname=postgres"
        finally:
            run("pg_ctl", "stop", "--mode=fast")
            shutil.move(data, kept)
