"""The digest by which a retry is recognised as the same request."""

import hashlib
from typing import cast

import msgspec
from msgspec import Struct

from ..format.events import canonical_json
from ..pacing import HASHED_PER_CHARACTER, off_loop, paced


async def request_digest(key: str, request: Struct, *, has_raw_json: bool) -> str:
    canonical = canonical_json(await _with_sorted_payloads(request) if has_raw_json else request)
    digest = hashlib.sha256(key.encode())
    await off_loop(digest.update, canonical, characters=len(canonical) // HASHED_PER_CHARACTER)
    return digest.hexdigest()


async def _with_sorted_payloads(request: Struct) -> Struct:
    """The request with its raw JSON in canonical form, so that its digest is that of a decoded one."""
    changes: dict[str, object] = {}
    for name, value in msgspec.structs.asdict(request).items():
        if isinstance(value, msgspec.Raw):
            changes[name] = msgspec.Raw(canonical_json(msgspec.json.decode(value)))
        elif isinstance(value, list) and value and isinstance(value[0], Struct):
            items = cast(list[Struct], value)
            changes[name] = [await _with_sorted_payloads(item) async for item in paced(items)]
    return msgspec.structs.replace(request, **changes)
