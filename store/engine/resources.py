"""What reads and writes need from the process, whoever the caller is."""

import asyncio

from ...schema.errors import InvalidInput
from ..embedding.embedder import Embedder
from ..embedding.reranker import Reranker
from ..graph.connection import Database
from ..ledger.cache import Budget
from ..ledger.content import ContentCache
from ..ledger.disk_cache import DiskCache
from ..ledger.ledger import Caches
from ..ledger.tenant import Tenants
from ..options import StoreOptions
from ..search.ranking import RANKER_VERSION


class Resources:
    def __init__(
        self,
        database: Database,
        embedder: Embedder,
        reranker: Reranker | None,
        options: StoreOptions,
        disk_cache: DiskCache | None,
    ) -> None:
        self.database = database
        self.embedder = embedder
        self.reranker = reranker
        self.timezone = options.timezone
        self.entry_options = options
        self.ranker = f"{RANKER_VERSION}/{embedder.name}"
        self.budget = Budget(options.projection_budget_mb * 2**20)
        self.contents = ContentCache(options.content_cache_mb * 2**20)
        self.disk_cache = disk_cache
        self.tenants = Tenants(database, Caches(self.budget, self.contents, disk_cache))
        self.large_scans = asyncio.Semaphore(2)  # Each takes every core, and a score for every row.

    def require_reranker(self) -> Reranker:
        if self.reranker is None:
            raise InvalidInput(
                "rerank needs a model. Start the server with MEMORY_RERANK_MODEL.", field="rerank"
            )
        return self.reranker
