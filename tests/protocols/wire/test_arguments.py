import json
from datetime import date

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from finagent_memory.protocols.wire.arguments import decode, fields_of
from finagent_memory.protocols.wire.json import parse
from finagent_memory.schema import limits
from finagent_memory.schema.errors import InvalidInput, MalformedRequest
from finagent_memory.schema.fields import Request
from finagent_memory.schema.memories import ListMemories, StoreBatch, StoreMemory
from finagent_memory.schema.search import Search


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("field", "given", "meant"),
    [
        ("keywords", "fx", ["fx"]),
        ("keywords", '["fx", "rates"]', ["fx", "rates"]),
        ("keywords", "[draft", ["[draft"]),
        ("keywords", "a,b", ["a,b"]),
        ("limit", 5.0, 5),
        ("limit", "5", 5),
        ("limit", None, 10),
        ("half_life_days", "1e1", 10.0),
        ("expand", "True", True),
        ("payload", '{"pe": null}', {"pe": None}),
    ],
)
def test_unambiguous_forms_are_understood(field, given, meant):
    value = getattr(decode(Search, {"query": "q", field: given}), field)

    assert (value, type(value)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("arguments", "detail"),
    [
        ({"limit": 5.5}, "limit must be a whole number."),
        ({"limit": True}, "limit must be a whole number."),
        ({"limit": 10**400}, "limit must be at most 1,000."),
        ({"half_life_days": "nan"}, "half_life_days must be a number."),
        ({"half_life_days": "1e999"}, "half_life_days must be a finite number."),
        ({"expand": "perhaps"}, "expand must be true or false."),
        ({"as_of": ["2020", "2021"]}, "as_of must be one string, not a list."),
        ({"symbols": ["A", None]}, "symbols[1] must be a string."),
        ({"symbols": [""]}, "symbols[0] must not be empty."),
        ({"basis": {"as_of_seq": -1}}, "basis.as_of_seq must be at least 0."),
        ({"basis": "now"}, "basis must be a JSON object."),
        ({"asof": "2020"}, "asof is not a known field: use as_of."),
        ({"a whole sentence": 1}, "The request has an unknown field."),
        ({"query": None}, "query is required."),
    ],
)
def test_a_refusal_is_a_sentence_about_its_field(arguments, detail):
    with pytest.raises(InvalidInput) as refusal:
        decode(Search, {"query": "q", **arguments})

    assert refusal.value.detail == detail


def test_a_payload_may_reach_its_limits_and_no_further():
    for fits, too_much in [
        (nested(limits.NESTING_DEPTH), nested(limits.NESTING_DEPTH + 1)),
        ("x" * (limits.PAYLOAD_BYTES - 2), "x" * (limits.PAYLOAD_BYTES - 1)),
    ]:
        assert decode(StoreMemory, {"text": "t", "payload": fits}).payload == fits
        with pytest.raises(InvalidInput, match="payload must"):
            decode(StoreMemory, {"text": "t", "payload": too_much})


def test_a_type_left_to_msgspec_is_refused_by_name_without_its_value():
    class Dated(Request):
        day: date

    assert decode(Dated, {"day": "2024-03-01"}).day == date(2024, 3, 1)
    with pytest.raises(InvalidInput) as refusal:
        decode(Dated, {"day": "a secret"})
    assert refusal.value.field == "day"
    assert "secret" not in refusal.value.detail


@pytest.mark.parametrize("body", [b"{", b'{"a": 1,}', b'"\xff"', b"9" * 5_000])
def test_broken_json_is_malformed(body):
    with pytest.raises(MalformedRequest):
        parse(body)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(st.data(), st.sampled_from([Search, ListMemories, StoreMemory, StoreBatch]))
def test_any_json_is_decoded_or_refused_as_invalid(data, kind):
    arguments = data.draw(st.dictionaries(st.sampled_from(sorted(fields_of(kind))), values, max_size=2))
    try:
        assert isinstance(decode(kind, arguments), kind)
    except InvalidInput as refusal:
        assert refusal.detail.startswith(refusal.field)
