import json
import logging

import pytest
import structlog

from finagent_memory.app import logs
from finagent_memory.app.service.logfile import tail
from finagent_memory.app.settings import Settings

SECRET = "short ACME before Friday"


@pytest.fixture
def log_file(tmp_path):
    """Configures logging on request, and puts the process's own back afterwards."""
    root, ours = logging.getLogger(), logging.getLogger("finagent_memory")
    before = root.handlers[:], root.level, ours.level, structlog.get_config()
    root.handlers.clear()

    def configure(**settings):
        logs.configure_logging(Settings(**settings), file=tmp_path / "server.log", stderr=False)
        return tmp_path / "server.log"

    yield configure
    for handler in root.handlers:
        handler.close()
    root.handlers[:] = before[0]
    root.setLevel(before[1])
    ours.setLevel(before[2])
    structlog.configure(**before[3])
    logging.captureWarnings(False)
    logging.raiseExceptions = True


def leak():
    raise KeyError(SECRET)


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_an_exception_is_logged_as_its_type_and_place_alone(log_file, log_format):
    path = log_file(log_format=log_format)
    try:
        leak()
    except KeyError as error:
        structlog.get_logger().exception("Ours")
        structlog.get_logger().error("As a value", error=error)
        structlog.get_logger().error("In a group", exc_info=ExceptionGroup(SECRET, [error]))
        logging.getLogger("library").exception("Theirs")

    lines = path.read_text().splitlines()
    assert len(lines) == 4
    assert all("KeyError at app/test_logs.py:" in line and SECRET not in line for line in lines)


def test_a_library_cannot_paste_a_request_into_the_log(log_file):
    path = log_file(log_format="json", log_level="DEBUG")
    library = logging.getLogger("library")

    library.warning(f"Bad request: {SECRET}")
    library.warning("Bad request: %s", SECRET)
    library.warning("Connection lost")
    library.debug("Chatter")

    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line["event"] for line in lines] == ["Message withheld", "Bad request: %s", "Connection lost"]
    assert all(line["logger"] == "library" and "test_logs.py" in line["at"] for line in lines)
    assert SECRET not in path.read_text()


def test_the_level_filters_and_the_request_id_reaches_every_line(log_file):
    path = log_file(log_format="json", log_level="WARNING")

    with structlog.contextvars.bound_contextvars(request_id="r1"):
        structlog.get_logger().info("Quiet")
        structlog.get_logger().warning("Ours")
        logging.getLogger("library").error("Theirs")

    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [(line["event"], line["request_id"]) for line in lines] == [("Ours", "r1"), ("Theirs", "r1")]


def test_a_value_cannot_forge_a_second_line(log_file):
    path = log_file()

    structlog.get_logger().info("Request", agent_id="a\nERROR forged\x1b[2J")

    [line] = path.read_text().splitlines()
    assert line.endswith(r'Request agent_id="a\nERROR forged\u001b[2J"')


def test_files_rotate_and_a_follower_keeps_up(log_file, monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 200)
    path = log_file()
    log = structlog.get_logger()
    log.info("Line", number=0)
    follower = tail(path, 1, follow=True)
    assert next(follower).endswith("number=0\n")

    for number in range(1, 6):
        log.info("Line", number=number)
        assert next(follower).endswith(f"number={number}\n")
    follower.close()
    for number in range(100):
        log.info("Line", number=number)

    assert len(list(path.parent.iterdir())) == 1 + logs.FILES_KEPT
