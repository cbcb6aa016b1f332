"""The `finagent-memory` command, with a hash in place of each stored text's vector.

That loads a million memories in minutes instead of an hour. Queries still go through the real model, and an
exact scan costs the same whatever the vectors hold.
"""

from hashlib import shake_128
from unittest.mock import patch

from finagent_memory.app.cli import main
from finagent_memory.store.embedding.embedder import OnnxEmbedder


async def hash_documents(embedder, texts):
    return [shake_128(text.encode()).digest(embedder.dimensions) for text in texts]


if __name__ == "__main__":
    with patch.object(OnnxEmbedder, "embed_documents", hash_documents):
        main(prog_name="finagent-memory")
