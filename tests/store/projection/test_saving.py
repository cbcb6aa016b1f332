"""A projection that is loaded from its file has the same state as one that is built from the events."""

import os
import subprocess
import sys
from array import array
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest

from finagent_memory.store.format.events import Event
from finagent_memory.store.ledger import frames
from finagent_memory.store.projection.projection import Projection
from finagent_memory.store.search.columns import HashIndex, Table
from finagent_memory.store.search.index import SearchIndex
from finagent_memory.store.search.segment import Segment
from tests.store.projection.made_events import DIMENSIONS, SECRET, built, history, save

PARTS = ("memories", "events", "documents", "mentions")
FILLED_BY_READS = {"mentions._companies", "mentions._rows_kept"}


@pytest.fixture(autouse=True)
def small_frames(monkeypatch):
    monkeypatch.setattr(frames, "_LIST_BYTES", 300)


def state(projection):
    """Every attribute, found by looking, so that a new one is compared too."""
    found = {name: value for name, value in vars(projection).items() if name not in PARTS}
    for part in PARTS:
        found |= {f"{part}.{name}": value for name, value in vars(getattr(projection, part)).items()}
    return {name: plain(value) for name, value in found.items()}


def plain(value):
    """Without spare capacity, or how rows happen to be divided."""
    match value:
        case Table():
            return value.cells[:, : value.count].tolist()
        case HashIndex():
            return plain(value.pairs())
        case SearchIndex():
            count = sum(map(len, value._state[0])) + len(value._state[1].codes)
            segments = [segment for segment, _ in SearchIndex.segments([(value, count)])]
            assert all(each.postings is None or postings_are_right(each) for each in segments)
            return plain(Segment.join(segments)) if segments else None
        case np.ndarray() | array():
            return value.tolist()
        case dict():
            return {key: plain(each) for key, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
        case _ if is_dataclass(value):
            return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value


def postings_are_right(segment):
    return plain(segment.postings) == plain(Segment.join([segment]).sort_postings())


def differences(one, other):
    one, other = state(one), state(other)
    return [name for name in one.keys() | other.keys() if one[name] != other[name]]


async def loaded(path, dimensions=DIMENSIONS):
    projection = Projection("t", "tenant", dimensions)
    async with frames.reading(path) as file:
        await projection.load(file)
    return projection


async def test_the_made_events_reach_all_of_the_state():
    """If this fails, add to made_events.py, so that the other tests show whether the new state is saved."""
    full, empty = await built(history()[0]), await built([])

    unreached = state(full).keys() - differences(full, empty)
    assert unreached == {"ledger", "space", "memories._space", *FILLED_BY_READS}
    assert set(SearchIndex.__slots__) == {"_sealed_bytes", "_state", "dimensions", "nbytes"}


async def test_a_file_from_another_process_gives_the_same_state(tmp_path):
    command = [sys.executable, "-m", "tests.store.projection.made_events", tmp_path / "file"]
    subprocess.run(
        command, check=True, cwd=Path(__file__).parents[3], env=os.environ | {"PYTHONHASHSEED": "1"}
    )

    assert differences(await loaded(tmp_path / "file"), await built(history()[0])) == []


@pytest.mark.parametrize("upto", [0, 1, 700, 1_499])
async def test_later_events_are_left_out_and_can_be_applied_after_loading(tmp_path, upto):
    made, _ = history()
    await save(await built(made), tmp_path / "file", upto)

    projection = await loaded(tmp_path / "file")
    assert differences(projection, await built(made[:upto])) == []
    await projection.extend(made[upto:])
    await projection.mentions.keys_under((), 0, len(projection.mentions.keys))
    assert differences(projection, await built(made)) == []


async def test_events_that_arrive_during_a_save_are_left_out(tmp_path, monkeypatch):
    made, _ = history()
    projection, arriving, run = await built(made[:700]), made[700:], frames.FrameWriter.run

    async def after_more_events(*arguments):
        await projection.extend(arriving[:3])
        del arriving[:3]
        return await run(*arguments)

    monkeypatch.setattr(frames.FrameWriter, "run", after_more_events)
    await save(projection, tmp_path / "file", 700)

    assert projection.event_count > 1_000
    assert differences(await loaded(tmp_path / "file"), await built(made[:700])) == []


@pytest.mark.parametrize("dimensions", [DIMENSIONS, 0])
async def test_nothing_is_saved_of_what_was_erased(tmp_path, dimensions):
    made, secrets = history()
    await save(await built(made, dimensions), tmp_path / "before", len(made))
    projection = await loaded(tmp_path / "before", dimensions)
    for seq in secrets:
        projection.erase(seq)
    await save(projection, tmp_path / "after", len(made))

    assert SECRET.lower().encode() in (tmp_path / "before").read_bytes().lower()
    assert SECRET.lower().encode() not in (tmp_path / "after").read_bytes().lower()
    never_seen = await built([Event(e.header) if e.header.seq in secrets else e for e in made], dimensions)
    assert differences(await loaded(tmp_path / "after", dimensions), never_seen) == []


async def test_a_changed_byte_or_a_missing_end_is_noticed(tmp_path):
    made, path = history(60)[0], tmp_path / "file"
    await save(await built(made), path, len(made))
    whole = path.read_bytes()

    for at in (*range(0, len(whole), len(whole) // 30), len(whole) - 1):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(frames.Damaged):
                await loaded(path)
