"""The vectors of recently embedded texts."""

from hashlib import blake2b

from cachetools import LRUCache

_ENTRY_BYTES = 200  # About what the key and the bookkeeping take.


class VectorCache:
    """An LRU cache, bounded in bytes. Its keys are digests, so it never holds a forgotten memory's text."""

    def __init__(self, capacity: int = 8 << 20) -> None:
        self._vectors = LRUCache[bytes, bytes](capacity, lambda vectors: len(vectors) + _ENTRY_BYTES)

    def get(self, text: str) -> bytes | None:
        return self._vectors.get(_key(text))

    def put(self, text: str, vectors: bytes) -> None:
        if len(vectors) + _ENTRY_BYTES <= self._vectors.maxsize:
            self._vectors[_key(text)] = vectors


def _key(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
