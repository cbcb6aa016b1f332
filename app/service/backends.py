"""Opens what a store depends on: Neo4j and the models."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import structlog

from ...store.embedding.embedder import Embedder, load_embedder
from ...store.embedding.reranker import Reranker
from ...store.graph.connection import Connection, Database
from ..database.jars import fetch_jars, jar_folder, pinned_jars
from ..database.process import ManagedNeo4j
from ..database.supervision import supervise
from ..settings import Settings

T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True)
class Backends:
    connection: Connection
    embedder: Embedder
    reranker: Reranker | None


@asynccontextmanager
async def open_backends(settings: Settings) -> AsyncGenerator[Backends]:
    """Start any managed Neo4j while the models load. The caller must have locked the data folder."""
    await _download_neo4j(settings)
    async with AsyncExitStack() as stack:
        booting = asyncio.create_task(stack.enter_async_context(_neo4j(settings)))
        try:
            embedder, reranker = await stack.enter_async_context(open_models(settings))
            connection = await booting
        finally:
            booting.cancel()
            await asyncio.gather(booting, return_exceptions=True)
        yield Backends(connection, embedder, reranker)


async def download_all(settings: Settings) -> None:
    await _download_neo4j(settings)
    async with open_models(settings):
        pass


async def _download_neo4j(settings: Settings) -> None:
    if settings.neo4j_uri is None:
        await fetch_jars(pinned_jars(), jar_folder(settings.cache_dir), settings.maven_url)


@asynccontextmanager
async def open_models(settings: Settings) -> AsyncGenerator[tuple[Embedder, Reranker | None]]:
    url, key, cache_dir = settings.embedding_url, settings.embedding_api_key, settings.cache_dir
    embedder = await _in_daemon_thread(
        partial(load_embedder, settings.embedding_model, url=url, api_key=key, cache_dir=cache_dir)
    )
    reranker = None
    try:
        if model := settings.rerank_model:
            reranker = await _in_daemon_thread(partial(Reranker, model, cache_dir=cache_dir))
        yield embedder, reranker
    finally:
        await embedder.aclose()
        if reranker:
            await reranker.aclose()


def external_connection(settings: Settings) -> Connection | None:
    if settings.neo4j_uri is None:
        return None
    return Connection(
        settings.neo4j_uri, settings.neo4j_user, settings.neo4j_password or "", settings.neo4j_database
    )


@asynccontextmanager
async def connected(connection: Connection, *, restoring: bool = False) -> AsyncGenerator[Database]:
    database = Database(connection)
    try:
        await database.connect(restoring=restoring)
        yield database
    finally:
        await database.close()


@asynccontextmanager
async def _neo4j(settings: Settings) -> AsyncGenerator[Connection]:
    if connection := external_connection(settings):
        yield connection
        return
    server = ManagedNeo4j(settings)
    log.info("Starting Neo4j", uri=server.uri)
    await server.start()
    supervisor = asyncio.create_task(supervise(server))
    try:
        yield server.connection
    finally:
        supervisor.cancel()
        await asyncio.gather(supervisor, return_exceptions=True)
        await server.stop()


async def _in_daemon_thread(load: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but Ctrl-C does not have to wait for a download to end."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(load())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)
