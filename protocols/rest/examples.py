"""Example bodies for /docs, where the required fields alone would be refused or would mean nothing."""

from typing import Any

_INSTRUMENT = {"instrument_id": "quillon", "symbol": "QLLN"}

EXAMPLES: dict[str, dict[str, Any]] = {
    "correct_memory": {"text": "Quillon pays $0.25 a share", "reason": "Misplaced decimal"},
    "create_grant": {"pool_id": "alpha", "reader_pool_id": "risk"},
    "create_instrument": _INSTRUMENT,
    "create_instruments": {"instruments": [_INSTRUMENT]},
    "create_memories": {"memories": [{"text": "Copper stocks fall"}, {"text": "Oil is flat"}]},
    "create_run": {"name": "momentum", "clock": "2024-03-01"},
    "add_message": {"role": "user", "content": "Is copper tight?"},
    "expire_memories": {"source": ["an example feed"]},
    "forget_memories": {"source": ["an example feed"], "dry_run": True},
    "keep_from_session": {"text": "Copper is tight"},
    "mask": {"value": "Quillon rose on 2024-03-01"},
    "record_outcome": {"value": 0.02, "horizon": "5d"},
    "set_policy": {"visibility": "pool", "pool_id": "alpha", "review_kinds": ["lesson"]},
    "store_document": {"title": "A note on copper", "text": "Copper stocks fell in March."},
    "unmask": {"value": "A reply from the model"},
    "update_session": {"system_prompt": "You trade copper."},
}
