"""The vectors of recently embedded texts."""

from collections import OrderedDict
from hashlib import blake2b

_ENTRY_BYTES = 200


class VectorCache:
    """Least recently used, bounded in bytes. It keeps digests, so no text outlives its memory here."""

    def __init__(self, capacity: int = 8 << 20) -> None:
        self._free = capacity
        self._vectors: OrderedDict[bytes, bytes] = OrderedDict()

    def get(self, text: str) -> bytes | None:
        key = _key(text)
        vectors = self._vectors.get(key)
        if vectors is not None:
            self._vectors.move_to_end(key)
        return vectors

    def put(self, text: str, vectors: bytes) -> None:
        key = _key(text)
        if key in self._vectors:
            return
        self._vectors[key] = vectors
        self._free -= len(vectors) + _ENTRY_BYTES
        while self._free < 0:
            self._free += len(self._vectors.popitem(last=False)[1]) + _ENTRY_BYTES


def _key(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
