"""Declarations that the store copies between by name, and that must therefore agree."""

from typing import get_args

from finagent_memory.schema.fields import (
    SERVED_STATUSES,
    SERVED_VALIDITIES,
    WITHDRAWN_STATUSES,
    Status,
    Validity,
)
from finagent_memory.schema.memories import Memory, NewMemory
from finagent_memory.store.format.events import Content
from finagent_memory.store.projection.status import STATUSES, VALIDITIES, StatusCode, ValidityCode


def test_every_field_of_the_content_can_be_stored_and_is_shown():
    fields = set(Content.__struct_fields__) - {"place"}  # Only storing a document sets that.

    assert fields <= set(NewMemory.__struct_fields__)
    assert fields <= set(Memory.__struct_fields__)


def test_every_status_and_validity_has_a_code():
    assert set(STATUSES.values()) == set(get_args(Status))
    assert set(VALIDITIES.values()) == set(get_args(Validity))


def test_the_ranges_of_codes_that_masks_test_match_the_schema():
    served = {name for code, name in STATUSES.items() if StatusCode.PENDING < code < StatusCode.CORRECTED}
    withdrawn = {name for code, name in STATUSES.items() if code >= StatusCode.CORRECTED}
    in_force = {name for code, name in VALIDITIES.items() if code <= ValidityCode.CURRENT}

    assert served == set(SERVED_STATUSES)
    assert withdrawn == set(WITHDRAWN_STATUSES)
    assert in_force == set(SERVED_VALIDITIES)
