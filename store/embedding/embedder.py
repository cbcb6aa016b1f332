"""Turn texts into int8 vectors: with a local model, with an endpoint, or not at all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from .endpoint import EndpointEmbedder
from .models import DEFAULT_MODEL
from .onnx import OnnxEmbedder

__all__ = ["DEFAULT_MODEL", "Embedder", "NoEmbedder", "OnnxEmbedder", "load_embedder"]


class Embedder(Protocol):
    name: str  # recorded in the store: vectors made under two names cannot be compared
    dimensions: int
    fault: str | None  # the last failure, until the next success

    async def embed_query(self, text: str) -> bytes:
        """One vector. Raises `Unavailable` when the model fails."""
        ...

    async def embed_documents(self, texts: Sequence[str]) -> list[bytes]:
        """For each text, one vector for each of its windows. Raises `Unavailable` when the model fails."""
        ...

    async def aclose(self) -> None: ...


class NoEmbedder:
    """Makes no vectors, so search uses keywords alone."""

    name: str = "none"
    dimensions: int = 0
    fault: str | None = None

    async def embed_query(self, text: str) -> bytes:
        return b""

    async def embed_documents(self, texts: Sequence[str]) -> list[bytes]:
        return [b""] * len(texts)

    async def aclose(self) -> None:
        pass


def load_embedder(model: str, *, url: str | None, api_key: str | None, cache_dir: Path) -> Embedder:
    """Open a model, downloading it first if need be. Blocks, and raises `StartupError`."""
    if model.lower() == "none":
        return NoEmbedder()
    if url:
        return EndpointEmbedder(model, url, api_key)
    return OnnxEmbedder(model, cache_dir)
