"""What a mask is told about the instruments in a text."""

from finagent_memory.schema.basis import StatedBasis
from finagent_memory.store.engine.scope import bind
from finagent_memory.store.engine.snapshot import Snapshot
from finagent_memory.store.instruments.spans import aliases_of, spans_in, whole_master
from finagent_memory.store.recall.about import known_master
from tests.store.instruments.master import load


async def test_spans_and_aliases_are_those_of_the_basis_or_of_the_whole_master(desk):
    await load(desk)
    store = desk.server.store
    scope = await bind(
        await store.tenants.get(desk.tenant_id), await store.authenticate(desk.alpha.secret), None
    )
    snapshot = await Snapshot.of(store.resources, scope, StatedBasis(as_of="2015-01-01"))
    then, whole = await known_master(snapshot), await whole_master(snapshot)
    text = "Facebook rose, and Facebook will be Meta Platforms."

    async def named(known):
        return [(text[start:end], ids) for start, end, ids in await spans_in(known, text, snapshot.as_of)]

    assert await named(then) == 2 * [("Facebook", ("meta",))]
    assert await named(whole) == [*await named(then), ("Meta Platforms", ("meta",))]
    assert aliases_of(then, "meta") == (["Facebook, Inc."], ["FB"], ["0001326801"])
    assert aliases_of(whole, "meta").symbols == ["FB", "META"]
