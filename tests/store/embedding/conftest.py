import pytest

from finagent_memory.store.embedding.embedder import DEFAULT_MODEL, load_embedder
from tests.neo4j_server import download_settings


@pytest.fixture(scope="session")
def model_cache():
    return download_settings()["cache_dir"]


@pytest.fixture(scope="session")
async def minilm(model_cache):
    embedder = load_embedder(DEFAULT_MODEL, url=None, api_key=None, cache_dir=model_cache)
    yield embedder
    await embedder.aclose()


@pytest.fixture(scope="session")
def minilm_folder(minilm, model_cache):
    return model_cache / "models" / DEFAULT_MODEL.replace("/", "--")
