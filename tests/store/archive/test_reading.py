"""A damaged archive is refused by name before any database is touched."""

import json
import random
import zipfile
from typing import get_args

import pytest

from finagent_memory.store.archive import layout
from finagent_memory.store.archive.layout import ArchiveError
from finagent_memory.store.archive.reader import open_archive
from finagent_memory.store.format.events import AnyEventData
from tests.store.archive.stored_backup import FORMAT_1


def events_in(path):
    with open_archive(path) as archive:
        return [record for ledger in archive.manifest.heads for record in archive.records(ledger)]


def test_the_stored_backup_of_todays_format_has_every_type_of_event():
    stored = events_in(FORMAT_1.with_name(f"format-{layout.FORMAT}.zip"))

    assert {type(record.header.data) for record in stored} == set(get_args(AnyEventData))


@pytest.fixture
def unpacked(tmp_path):
    with zipfile.ZipFile(FORMAT_1) as packed:
        packed.extractall(tmp_path)
    assert events_in(tmp_path) == events_in(FORMAT_1) != []
    return tmp_path


@pytest.fixture
def mirror(unpacked):
    """As a mirror has no checksums, only the chain guards it."""
    (unpacked / layout.CHECKSUMS).unlink()
    return unpacked


def change_lines(folder, sign, change):
    """Put `change(line)`, a list of lines, in the place of the first line that holds `sign`."""
    path = next(path for path in sorted(folder.glob("ledgers/*/*")) if sign in path.read_bytes())
    lines = path.read_bytes().splitlines()
    place = next(place for place, line in enumerate(lines) if sign in line)
    lines[place : place + 1] = [json.dumps(line).encode() for line in change(json.loads(lines[place]))]
    path.write_bytes(b"\n".join(lines) + b"\n")


def change_manifest(folder, change):
    path = folder / layout.MANIFEST
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("sign", "change", "cause"),
    [
        (b"Lehman files", lambda line: [line | {"content": '{"text":"Lehman thrives"}'}], "was altered"),
        (b"Lehman files", lambda line: [line | {"content": None, "erased_by": 1}], "lost its content"),
        (b"Lehman files", lambda line: [line, line], "was altered"),
        (b"Lehman files", lambda line: [[]], "is damaged"),
        (b"tombstone.left", lambda line: [], "was altered"),
    ],
)
def test_an_edited_event_is_refused(mirror, sign, change, cause):
    change_lines(mirror, sign, change)

    with pytest.raises(ArchiveError, match=cause):
        events_in(mirror)


def test_an_edited_vector_fails_its_checksum(unpacked):
    change_lines(unpacked, b"Lehman files", lambda line: [line | {"vector": "AAAA"}])

    with pytest.raises(ArchiveError, match="checksum"):
        events_in(unpacked)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=layout.FORMAT + 1), "Upgrade"),
        (lambda manifest: manifest.update(schema=1_000), "newer release"),
        (lambda manifest: manifest.update(written_at=0), "first copy"),
        (lambda manifest: manifest.pop("model"), "manifest.json is damaged"),
        (lambda manifest: manifest["heads"]["default"].update(seq=3), "cut short"),
        (lambda manifest: manifest["heads"]["default"].update(seq=1), "does not end as"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(mirror, change, cause):
    change_manifest(mirror, change)

    with pytest.raises(ArchiveError, match=cause):
        events_in(mirror)


def test_a_file_that_is_cut_short_or_has_a_bit_flipped_never_reads_differently(tmp_path):
    whole, events, path, chance = FORMAT_1.read_bytes(), events_in(FORMAT_1), tmp_path / "x", random.Random(0)
    refused = 0
    for place in (0, *chance.sample(range(len(whole)), 150)):
        flipped = bytes([whole[place] ^ 1 << chance.randrange(8)])
        for damaged in (whole[:place], whole[:place] + flipped + whole[place + 1 :]):
            path.write_bytes(damaged)
            try:
                assert events_in(path) == events  # Nothing reads some of a ZIP file's bytes.
            except ArchiveError:
                refused += 1
    assert refused > 250
