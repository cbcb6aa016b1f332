"""Reading and writing JSON in pieces gives what doing it at once would. Tiny pieces test every boundary."""

import json
from contextlib import contextmanager, suppress
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from finagent_memory.protocols.wire import encoding, scanner
from finagent_memory.protocols.wire.arguments import DecodeOptions, decode, decode_incrementally
from finagent_memory.protocols.wire.free_json import checked_json
from finagent_memory.protocols.wire.incremental import run_now
from finagent_memory.protocols.wire.json import LazyJson, decode_fully, members_of
from finagent_memory.schema import limits
from finagent_memory.schema.errors import InvalidInput, MalformedRequest
from finagent_memory.schema.memories import StoreBatch, StoredBatch
from finagent_memory.schema.traces import TraceLines
from finagent_memory.schema.workspace import PutFile

texts = st.text('a"\\u,:[]{} \né€😀', max_size=40)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**40) | st.sampled_from([0.5, 1e-9]) | texts,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=12,
)


@contextmanager
def tiny_pieces(size=24):
    with patch.object(scanner, "PIECE_BYTES", size):
        yield


def read(text):
    return run_now(scanner.parse_lazily(text))


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(values, st.booleans(), st.sampled_from([None, 0, 30]), st.integers(20, 40))
def test_a_document_in_pieces_is_the_same_document(value, escaped, indent, size):
    text = json.dumps(value, ensure_ascii=escaped, indent=indent)
    with tiny_pieces(size):
        for sent in (text, text.encode(), text.encode("utf-8-sig"), text.encode("utf-16")):
            found = read(sent)

            assert run_now(decode_fully(found)) == value
            assert run_now(checked_json(found, "payload")) == msgspec.json.encode(value)
            assert not isinstance(found, LazyJson) or len(found) == len(value)


def test_a_string_is_cut_between_characters_wherever_they_fall():
    for escaped in (True, False):
        for padding in range(14):
            value = "a" * padding + '😀😀\\"€\\\\u😀\n😀é' * 4
            with tiny_pieces():
                assert read(json.dumps(value, ensure_ascii=escaped)) == value


def test_every_slip_of_one_byte_is_judged_as_the_standard_parser_judges_it():
    text = '{"a long name, longer than a piece": [1, {}, "x", [' + " " * 30 + '], 2], "b": [[3, 4], "\\""]}'
    refused = 0
    for at in range(len(text)):
        for slip in ("", ",", "]", '"', text[at] + ","):
            damaged = text[:at] + slip + text[at + 1 :]
            expected = found = MalformedRequest
            with suppress(ValueError):
                expected = json.loads(damaged)
            with tiny_pieces(), suppress(MalformedRequest):
                found = run_now(decode_fully(read(damaged)))

            assert found == expected, damaged
            refused += found is MalformedRequest
    assert 0 < refused < 5 * len(text)


@pytest.mark.parametrize(
    "memory",
    [
        {"text": "fine", "payload": json.loads("[" * limits.NESTING_DEPTH + "]" * limits.NESTING_DEPTH)},
        {"text": "deep", "payload": json.loads("[" * 65 + "]" * 65)},
        {"text": "not finite", "payload": [0] * 30 + [float("nan")]},
        {"text": "half a pair", "payload": {"a": "x" * 30 + "\ud800"}},
        {"text": "labels", "keywords": ["a"] * 257},
        {"text": "labels as text", "keywords": json.dumps(["a"] * 30)},
        {"text": ["a"] * 30},
        {"text": "misspelt", "paylod": [0] * 30},
    ],
)
def test_arguments_in_pieces_get_the_same_answer(memory):
    def answer(arguments):
        try:
            return decode(StoreBatch, arguments)
        except InvalidInput as refusal:
            return refusal.detail

    arguments = {"memories": [{"text": "first"}, memory]}
    expected = answer(arguments)
    with tiny_pieces():
        assert answer(run_now(members_of(read(json.dumps(arguments))))) == expected


def test_a_payload_in_pieces_may_reach_its_limit_as_compact_json(monkeypatch):
    payload = {"rows": [{}] * 50, "note": "é" * 40}
    compact = msgspec.json.encode(payload)
    with tiny_pieces():
        arguments = run_now(members_of(read(json.dumps({"memories": [{"text": "t", "payload": payload}]}))))

    monkeypatch.setattr(limits, "PAYLOAD_BYTES", len(compact))
    batch = run_now(decode_incrementally(StoreBatch, arguments, DecodeOptions(raw_payloads=True)))
    assert batch.memories[0].payload == msgspec.Raw(compact)
    monkeypatch.setattr(limits, "PAYLOAD_BYTES", len(compact) - 1)
    with pytest.raises(InvalidInput, match=r"memories\[0\].payload must be at most"):
        decode(StoreBatch, arguments)


def test_base64_is_decoded_in_steps_and_padded_only_at_its_end(monkeypatch):
    monkeypatch.setattr("finagent_memory.protocols.wire.arguments._CHARACTERS_PER_STEP", 4)

    assert decode(PutFile, {"path": "p", "body": "YWJjZGVmZw=="}).body == b"abcdefg"
    with pytest.raises(InvalidInput, match="base64"):
        decode(PutFile, {"path": "p", "body": "YQ==YQ=="})


async def test_a_reply_in_chunks_is_the_same_reply(monkeypatch):
    monkeypatch.setattr(encoding, "CHUNK_BYTES", 6)
    reply = {
        "file": TraceLines(bytes(range(50)), 'é"😀\0' * 9),
        "omitted": StoredBatch([]),
        "items": [{"a": [1]}, msgspec.Raw(b"[{}]"), "x"],
        "empty": {},
    }

    chunks = await encoding.encode_in_chunks(reply)

    assert len(chunks) > 10
    assert "".join(chunk.decode() for chunk in chunks) == msgspec.json.encode(reply).decode()
