"""Sessions, workspace files, traces and consolidation."""

from finagent_memory.schema.limits import (
    BATCH_SIZE,
    BATCH_VALUES,
    CONTEXT_TOKENS,
    LABELS_PER_FIELD,
    PAGE_SIZE,
    PAYLOAD_BYTES,
    QUERY_CHARS,
    TEXT_CHARS,
)
from finagent_memory.schema.sessions import CONTENT_CHARS
from finagent_memory.schema.workspace import FILE_BYTES
from tests.bench.limits.case import Case
from tests.bench.limits.cases.reading import full_page
from tests.bench.limits.cases.storing import AWKWARD_TEXTS, LONG_TEXTS, MANY_MEMORIES
from tests.bench.limits.inputs import (
    empty_objects,
    json_object,
    labels,
    many_keys,
    prose,
    random_bytes,
    words,
)
from tests.bench.limits.tenant import OWNER, SESSION

_COMPRESSING = {"context_manager_mode": "mem0", "token_limit": 2_000}
_BIG_FILE = {"path": "big.bin"}


def _page(t, make=prose):
    return SESSION | {"source_type": "web_search", "content": make(t.size(CONTENT_CHARS))}


def _compressing(shape, make):
    """A page that puts its session over the token limit, and the read that then compresses it."""

    def page(t):
        t.call("update_session", **SESSION, settings=_COMPRESSING)
        return _page(t, make)

    adding = Case("add_fetched", f"a page of {shape}", page, beyond="content")
    return adding, Case(
        "get_chat_messages", f"compressing a page of {shape}", lambda t: SESSION, after=adding
    )


def _session_to_compress(t):
    for _ in range(3):
        t.call("add_fetched", **_page(t))
    return SESSION | {"settings": _COMPRESSING}


def _question(t):
    return SESSION | {"query": prose(t.size(QUERY_CHARS))}


def _largest_context(t):
    return SESSION | {"query": "What rose by a million?", "max_tokens": t.size(CONTEXT_TOKENS)}


def _with_a_message(t):
    t.call("add_message", **SESSION, role="user", content=prose(t.size(CONTENT_CHARS)))
    return SESSION


_LONG_SESSION = Case(
    "add_fetched",
    "ten pages of 2,000,000 characters",
    lambda t: [_page(t) for _ in range(10)],
    beyond="content",
)
_COMPRESSED_SESSION = Case(
    "update_session", "turning compression on for three long pages", _session_to_compress
)

_SESSIONS = [
    *Case(
        "add_message",
        "2,000,000 characters and 1 MiB of metadata",
        lambda t: {
            **SESSION,
            "role": "user",
            "content": prose(t.size(CONTENT_CHARS)),
            "metadata": many_keys(t.size(PAYLOAD_BYTES)),
        },
        beyond="content",
    ).on_every_protocol(),
    Case(
        "update_session",
        "a prompt of 2,000,000 characters",
        lambda t: SESSION | {"system_prompt": prose(t.size(CONTENT_CHARS))},
        beyond="system_prompt",
    ),
    *(case for shape, make in AWKWARD_TEXTS.items() for case in _compressing(shape, make)),
    _LONG_SESSION,
    _COMPRESSED_SESSION,
    *(
        Case(operation, f"{what}{data}", arguments, beyond=beyond, after=stored)
        for data, stored in (("ten long pages", _LONG_SESSION), ("a compressed session", _COMPRESSED_SESSION))
        for operation, what, arguments, beyond in (
            ("get_session", "", lambda t: SESSION, "session_id"),
            ("get_session_stats", "", lambda t: SESSION, "session_id"),
            ("get_chat_messages", "the longest query, on ", _question, "query"),
            ("get_session_context", "200,000 tokens of ", _largest_context, "max_tokens"),
        )
    ),
    Case(
        "get_session_context",
        "the longest query, which no passage answers",
        _question,
        beyond="query",
        after=_LONG_SESSION,
    ),
    Case(
        "keep_from_session",
        "the longest text, with 256 keywords",
        lambda t: SESSION | {"text": prose(t.size(TEXT_CHARS)), "keywords": labels(t.size(LABELS_PER_FIELD))},
        beyond="text",
        after=_LONG_SESSION,
    ),
    Case(
        "clear_fetched",
        "a compressed session",
        lambda t: SESSION,
        beyond="source_type",
        after=_COMPRESSED_SESSION,
    ),
    Case(
        "clear_session",
        "a compressed session",
        _with_a_message,
        beyond="session_id",
        after=_COMPRESSED_SESSION,
    ),
    Case(
        "forget_session",
        "a cleared session",
        lambda t: SESSION | OWNER,
        beyond="reason",
        after=_COMPRESSED_SESSION,
    ),
]

_MANY_VERSIONS = Case(
    "put_file",
    "24 versions of 15 MiB",
    lambda t: [_BIG_FILE | {"body": random_bytes(t.size(15 * 2**20))} for _ in range(24)],
)
_TEXT_FILE = Case(
    "put_file",
    "16 MiB of text",
    lambda t: _BIG_FILE | {"body": words(t.size(FILE_BYTES)).encode()},
    beyond="path",
)
_MANY_FILES = Case(
    "put_file",
    "1,000 small files",
    lambda t: [{"path": f"{n}.txt", "body": b"Hold"} for n in t.times(PAGE_SIZE)],
)

_FILES = [
    *Case(
        "put_file", "16 MiB", lambda t: _BIG_FILE | {"body": random_bytes(t.size(FILE_BYTES))}, beyond="body"
    ).on_every_protocol(),
    _MANY_VERSIONS,
    _TEXT_FILE,
    _MANY_FILES,
    *Case("get_file", "16 MiB", lambda t: _BIG_FILE, beyond="path", after=_TEXT_FILE).on_every_protocol(),
    Case("get_file_text", "16 MiB", lambda t: _BIG_FILE, beyond="path", after=_TEXT_FILE),
    Case(
        "list_file_versions",
        "24 versions of 15 MiB",
        lambda t: _BIG_FILE,
        beyond="path",
        after=_MANY_VERSIONS,
    ),
    Case("list_files", "a page of 1,000", full_page, beyond="limit", after=_MANY_FILES),
    Case("delete_file", "16 MiB", lambda t: _BIG_FILE, beyond="path", after=_TEXT_FILE),
    Case("forget_file", "16 MiB", lambda t: _BIG_FILE | OWNER, beyond="reason", after=_TEXT_FILE),
    Case("verify_ledger", "24 versions of 15 MiB", lambda t: {}, beyond="hash", after=_MANY_VERSIONS),
    Case(
        "list_events",
        "24 versions of 15 MiB",
        lambda t: {"ledger": "entries", **full_page(t)},
        beyond="limit",
        after=_MANY_VERSIONS,
    ),
]

# Fifteen of them nearly fill the largest export.
_LARGE_TRACES = Case(
    "log_process",
    "15 traces with 1 MiB of {} and 1 MiB of metadata",
    lambda t: [
        {
            "process_name": "place_order",
            "data": empty_objects(t.size(PAYLOAD_BYTES)),
            "metadata": json_object(t.size(PAYLOAD_BYTES)),
        }
        for _ in range(15)
    ],
    beyond="data",
)


def _many_traces(t):
    return {
        "traces": [{"process_name": "place_order", "data": json_object(6_000)} for _ in t.times(BATCH_SIZE)]
    }


_TRACES = [
    _LARGE_TRACES,
    Case(
        "list_traces", "30 MiB of traces", lambda t: {"limit": PAGE_SIZE}, beyond="limit", after=_LARGE_TRACES
    ),
    Case("export_traces", "30 MiB of traces", lambda t: {}, beyond="run_id", after=_LARGE_TRACES),
    *(
        Case(
            "consolidate", data, lambda t: {"pattern_threshold": 2}, beyond="pattern_threshold", after=stored
        )
        for data, stored in (
            ("30 MiB of traces", _LARGE_TRACES),
            ("5,000 memories", MANY_MEMORIES),
            ("300 long texts", LONG_TEXTS),
        )
    ),
    Case("forget_traces", "30 MiB of traces", lambda t: OWNER, beyond="reason", after=_LARGE_TRACES),
    Case("log_processes", "5,000 traces of 6 KB", _many_traces, beyond="traces"),
    Case(
        "log_processes",
        "30 traces with 1 MiB of {}",
        lambda t: {"traces": [{"process_name": "place_order", "data": empty_objects(PAYLOAD_BYTES)}] * 30},
        exceeds=BATCH_VALUES,
    ),
]

CASES = _SESSIONS + _FILES + _TRACES
