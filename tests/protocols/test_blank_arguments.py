"""Models fill the optional fields that they do not need with blanks. MCP and A2A take those as unset."""

import json
from dataclasses import replace

import pytest
from a2a.types import Part

from finagent_memory.protocols.dispatch import blank_rule_for
from finagent_memory.protocols.extensions import Permission, Request, Writer, operation
from finagent_memory.protocols.table import built_in_operations
from finagent_memory.protocols.wire.arguments import fields_of, required_fields
from finagent_memory.schema.errors import InvalidInput
from tests.desk import Refused, ask

OPERATIONS = {name: each for name, each in built_in_operations().items() if each.for_agents}
BLANKS = ["", " \n", None, [], [""], {}]
LABELS = {"summary": "Copper", "keywords": ["metals"], "symbols": ["HG"], "source": "LME"}


@pytest.fixture(params=["mcp", "a2a"])
async def agent(desk, request):
    return desk.alpha.over(request.param)


def filled(name, blank, **stated):
    kind = OPERATIONS[name].input
    return {field: blank for field in fields_of(kind) if field not in required_fields(kind)} | stated


def labels_of(memory):
    return {name: memory[name] for name in LABELS}


async def refusal_of(call):
    with pytest.raises(Refused) as refusal:
        await call
    return refusal.value


@pytest.mark.parametrize("blank", BLANKS, ids=repr)
def test_every_operation_drops_its_blanks_or_is_a_removal_that_refuses_them(blank):
    refusing = set()
    for name, each in OPERATIONS.items():
        try:
            left = blank_rule_for(each)(each.input, filled(name, blank), "")
        except InvalidInput:
            refusing.add(name)
            continue
        stated = {field for field, value in left.items() if value is not None}
        assert stated <= ({"text", "body"} if name == "put_file" else set()), name

    removals = {"expire_memories", "prune_graph_memories", "clear_session", "clear_fetched", "delete_file"}
    assert refusing >= removals if blank is not None else not refusing
    assert all(OPERATIONS[name].writes for name in refusing)


async def test_a_store_and_a_search_filled_with_blanks_act_as_without_them(agent):
    plain = await agent.store("Copper inventories are falling")

    for blank in BLANKS:
        one = filled("create_memory", blank, text=plain["text"])
        stored = await agent.call("create_memory", **one, idempotency_key=blank)
        del one["on_duplicate"]
        batch = await agent.call("create_memories", **filled("create_memories", blank, memories=[one]))
        found = await agent.search_ids(**filled("search_memories", blank, query="copper"))

        assert [stored["memory_id"]] == [batch["memories"][0]["memory_id"]] == found == [plain["memory_id"]]


async def test_a_required_blank_is_still_refused_and_so_is_any_over_rest(agent):
    assert (await refusal_of(agent.store("", kind=""))).detail == "text must not be blank."
    assert (await refusal_of(agent.store("Gold", as_off=""))).field == "as_off"
    assert await agent.texts(as_of="") == []
    assert (await refusal_of(agent.over("rest").texts(as_of=""))).field == "as_of"


async def test_an_empty_payload_is_returned_exactly(agent):
    for payload in ("", [], {}):
        stored = await agent.store("Gold", payload=payload, keywords=[], symbols=[], derived_from=[])

        assert stored["payload"] == payload


async def test_a_file_may_be_empty_or_white_space(agent):
    for content, text in [({"text": " \n"}, " \n"), ({"text": "a"}, "a"), ({"body": "Yg=="}, "b"), ({}, "")]:
        await agent.call("put_file", **filled("put_file", "", path="plan.md", **content))

        assert (await agent.call("get_file_text", path="plan.md"))["text"] == text


@pytest.mark.parametrize(
    "blanks",
    [
        filled("correct_memory", ""),
        filled("correct_memory", []),
        filled("correct_memory", None, keywords=[], symbols=[], derived_from=[]),
        {"symbols": [], "source": "", "valid_to": ""},
    ],
)
async def test_a_correction_filled_with_blanks_clears_nothing(agent, blanks):
    stored = await agent.store("Copper is at 4.10", payload={"price": 4.1}, **LABELS)
    change = {"memory_id": stored["memory_id"], "reason": "Less sure", "confidence": 0.5}

    corrected = await agent.call("correct_memory", **blanks | change)

    assert (labels_of(corrected), corrected["payload"]) == (LABELS, {"price": 4.1})


@pytest.mark.parametrize(
    "change",
    [
        {"symbols": [], "summary": ""},
        {"symbols": [], "confidence": 0.5, "kind": None},
        {"keywords": [], "symbols": [], "derived_from": []},
    ],
)
async def test_a_correction_can_still_clear_a_field(agent, change):
    stored = await agent.store("Copper is at 4.10", **LABELS)

    corrected = await agent.call("correct_memory", memory_id=stored["memory_id"], reason="Wrong", **change)

    assert labels_of(corrected) == {name: change.get(name, value) for name, value in LABELS.items()}


async def test_an_empty_list_of_ids_matches_nothing_unless_the_other_lists_are_empty_too(agent):
    await agent.store("Gold", source="LME")
    lists = {
        name: []
        for name, shape in fields_of(OPERATIONS["list_memories"].input).items()
        if hasattr(shape, "item_type")
    }

    assert await agent.texts(memory_id=[]) == await agent.texts(source=[""]) == []
    assert await agent.texts(**lists) == await agent.texts(source="") == ["Gold"]


async def test_a_blank_filter_never_widens_an_expiry(agent):
    await agent.store("Gold", kind="lesson", symbols=["GC"])
    await agent.store("Copper", kind="lesson")

    for name, blank in [("symbols", []), ("symbols", [""]), ("known_before", ""), ("payload", {})]:
        refusal = await refusal_of(agent.call("expire_memories", kind="lesson", **{name: blank}))
        assert refusal.field == name and "leave it out" in refusal.detail
    await agent.call("expire_memories", source="", reason="")
    assert len(await agent.texts()) == 2

    await agent.call("expire_memories", symbols=["GC"], kind=None, reason="")
    assert await agent.texts() == ["Copper"]


async def test_a_blank_never_widens_the_clearing_of_a_session(agent):
    await agent.call("add_fetched", session_id="s", source_type="web_search", content="Gold rose")
    before = await agent.call("get_session", session_id="s")

    for name, field in [("clear_fetched", "source_type"), ("clear_session", "preserve_web")]:
        assert (await refusal_of(agent.call(name, session_id="s", **{field: ""}))).field == field
    assert "Gold rose" in json.dumps(before) and "Gold rose" in json.dumps(
        await agent.call("get_session", session_id="s")
    )

    await agent.call("clear_fetched", session_id="s", source_type="web_search", agent_id="")
    assert "Gold rose" not in json.dumps(await agent.call("get_session", session_id="s"))


def test_an_extension_that_removes_is_guarded_by_its_declaration():
    class Tidy(Request, kw_only=True):
        symbol: str | None = None

    @operation(needs=Permission.WRITE, for_agents=True)
    async def tidy(request: Tidy, writer: Writer) -> Tidy:
        """Tidy up."""

    assert blank_rule_for(tidy)(Tidy, {"symbol": ""}, "") == {}
    for removal in (replace(tidy, needs=Permission.AMEND), replace(tidy, name="purge_notes")):
        with pytest.raises(InvalidInput, match="symbol is empty"):
            blank_rule_for(removal)(Tidy, {"symbol": ""}, "")


@pytest.mark.parametrize("blank", ["", None, []], ids=repr)
async def test_the_original_a2a_actions_take_blanks(desk, blank):
    async def do(action, **arguments):
        return await ask(desk.alpha.a2a(), Part(text=json.dumps({"action": action, **arguments})))

    await desk.alpha.call("create_memories", memories=[{"text": f"Fill {n}"} for n in range(11)])
    unkeyed = await do("store", value="Gold", key=blank, text=blank)
    await do("store", value="Copper", key="HG", fact_key=blank)

    by_key = await do("retrieve", key="HG", query=blank, memory_id=blank)
    by_id = await do("retrieve", key=blank, query=blank, memory_id=unkeyed["memory_id"])
    searched = await do("search", key="copper", query=blank)

    assert by_key["memories"][0]["text"] == searched["results"][0]["memory"]["text"] == "Copper"
    assert (by_id["text"], by_id["fact_key"]) == ("Gold", None)
    assert len((await do("list", key=blank, value=blank, query=blank, limit=blank))["memories"]) == 10
    assert await do("stats", key=blank, value=blank, query=blank)
    assert (await do("store", value=blank, text="Zinc", query=blank))["text"] == "Zinc"
    assert (await do("store", value={"tin": 30}, payload=blank))["payload"] == {"tin": 30}
