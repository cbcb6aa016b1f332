"""A full garbage collection stops every request, for as long as it takes to visit each tracked object."""

import gc
from types import SimpleNamespace

from finagent_memory.store.blinding.lexicon import Lexicon
from finagent_memory.store.format.events import Listing, encode
from finagent_memory.store.linking.mentions import first_uses
from finagent_memory.store.linking.names import name_forms
from finagent_memory.store.projection.master import Master
from finagent_memory.store.projection.multimap import Multimap
from finagent_memory.store.times import NEVER

COUNT = 500


def tracked_from(root):
    """Of the objects that are reached from this one, those that the collector must visit."""
    for _ in range(3):  # Each collection stops tracking one more level of nested tuples.
        gc.collect()
    seen, waiting = set(), [root]
    while waiting:
        found = waiting.pop()
        if gc.is_tracked(found) and not callable(found) and id(found) not in seen:
            seen.add(id(found))
            waiting += gc.get_referents(found)
    return len(seen)


async def test_a_master_in_full_use_has_few_tracked_objects_for_each_instrument():
    master, names = Master(), [f"Zentrix{number} Systems Inc" for number in range(COUNT)]
    for number, name in enumerate(names):
        header = SimpleNamespace(subject=str(number), known_at=0, seq=number + 1, recorded_at=0)
        listing = Listing(symbol=f"Z{number}", names=(name,), cik=f"{number + 1:010}")
        master.apply(SimpleNamespace(header=header, content=encode(listing)))
    known = master.at(COUNT, NEVER)
    lexicon = await Lexicon.of(known[each] for each in known.ids())

    assert all(known.matches(key) for name in names for key in first_uses(f"{name} rose."))
    assert COUNT <= tracked_from([master, lexicon]) < 3 * COUNT


def test_a_long_name_keeps_its_whole_form_and_only_beginnings_that_a_phrase_can_hold():
    forms = name_forms(" ".join(["Zentrix"] * 20))

    assert {form.word_count for form in forms} == {*range(1, 13), 20}


def test_a_key_keeps_its_values_in_order_however_many_they_are():
    index = Multimap()
    for value in range(40):
        index.add("key", value)
        assert list(index["key"]) == list(range(value + 1))
