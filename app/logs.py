"""Log lines that can be shared: no traceback, no exception message, nothing that a caller sent.

An exception's message often quotes the input that caused it, and libraries paste requests into their
own messages. So an exception appears as its type and source line, and a library's message only when it is
a literal in the library's source.
"""

import inspect
import json
import logging
import re
import sys
import threading
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any, cast

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from .settings import Settings

FILE_BYTES = 10_000_000
FILES_KEPT = 5
_PACKAGE = "finagent_memory"


def configure_logging(settings: Settings, *, file: Path | None = None, stderr: bool = True) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level]
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        _reduce_exceptions,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: logging.getLogger(_PACKAGE),
    )
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[_withhold_library_text, *shared],
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.JSONRenderer() if settings.log_format == "json" else _as_text,
        ],
        use_get_message=False,
    )
    handlers: list[logging.Handler] = [logging.StreamHandler()] if stderr else []
    if file is not None:
        handlers.append(
            RotatingFileHandler(
                file, maxBytes=FILE_BYTES, backupCount=FILES_KEPT, encoding="utf-8", delay=True
            )
        )
    for handler in handlers:
        handler.setFormatter(formatter)
    # Below WARNING, libraries report every request, whatever LOG_LEVEL asks of the service.
    logging.basicConfig(handlers=handlers, level=max(level, logging.WARNING), force=True)
    logging.getLogger(_PACKAGE).setLevel(level)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # or a full disk would print the record with a traceback


def log_uncaught_exceptions() -> None:
    """Replace the interpreter's own tracebacks."""
    log = structlog.get_logger()
    threading.excepthook = lambda failure: log.error("A thread failed", exc_info=failure.exc_value)
    sys.unraisablehook = lambda failure: log.error("Clean-up failed", exc_info=failure.exc_value)


def describe(error: BaseException) -> str:
    """An exception's type and the line that raised it, such as `KeyError at store/storing/gate.py:41`."""
    if isinstance(error, BaseExceptionGroup):
        return describe(cast("BaseExceptionGroup[BaseException]", error).exceptions[0])
    frames = list(traceback.walk_tb(error.__traceback__))
    if not frames:
        return type(error).__name__
    ours = [
        (frame, line) for frame, line in frames if frame.f_globals.get("__name__", "").startswith(_PACKAGE)
    ]
    lines = dict.fromkeys(
        _source_line(frame.f_code.co_filename, line) for frame, line in [frames[-1], *ours[-1:]]
    )
    return f"{type(error).__name__} at {' from '.join(lines)}"


def _source_line(filename: str, line: int) -> str:
    return f"{'/'.join(Path(filename).parts[-2:])}:{line}"


def _reduce_exceptions(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    event.pop("stack_info", None)
    raised: Any = event.pop("exc_info", None)
    if raised is True:
        raised = sys.exception()
    if raised:
        event["exception"] = raised if isinstance(raised, BaseException) else raised[1]
    return {
        name: describe(value) if isinstance(value, BaseException) else value for name, value in event.items()
    }


def _withhold_library_text(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    record: logging.LogRecord = event["_record"]
    if record.name.startswith(_PACKAGE):
        event["event"] = record.getMessage()
    else:
        event["event"] = str(record.msg).strip() if _is_literal(record) else "Message withheld"
        event.update(logger=record.name, at=_source_line(record.pathname, record.lineno))
    return event


def _is_literal(record: logging.LogRecord) -> bool:
    frame = inspect.currentframe()
    while frame is not None:
        code = frame.f_code
        if (code.co_filename, code.co_name) == (record.pathname, record.funcName):
            return isinstance(record.msg, str) and record.msg in code.co_consts
        frame = frame.f_back
    return False


def _as_text(_logger: WrappedLogger, _method: str, event: EventDict) -> str:
    message = json.dumps(str(event.pop("event", "")))[1:-1]
    start = f"{event.pop('timestamp')} {event.pop('level').upper():<7} {message}"
    return " ".join([start, *(f"{name}={_quoted(str(value))}" for name, value in event.items())])


def _quoted(value: str) -> str:
    return value if re.fullmatch(r"[\w.:/@+-]+", value, re.ASCII) else json.dumps(value)
