"""Fetch Neo4j's jars from a Maven repository, each checked against a pinned SHA-256 sum."""

import asyncio
import hashlib
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx

from ...schema.errors import StartupError
from ..progress import progress_bar

NEO4J_VERSION = "5.26.30"
PARALLEL_DOWNLOADS = 8
ATTEMPTS = 3


@dataclass(frozen=True)
class Jar:
    sha256: str
    size: int
    path: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def is_in(self, folder: Path) -> bool:
        try:
            with (folder / self.name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError:
            return False


def pinned_jars() -> list[Jar]:
    lines = Path(__file__).with_name("jars.txt").read_text().splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [Jar(sha256, int(size), path) for sha256, size, path in rows]


def jar_folder(cache_dir: Path) -> Path:
    return cache_dir / f"neo4j-{NEO4J_VERSION}"


async def fetch_jars(jars: Sequence[Jar], folder: Path, repository: str | None) -> None:
    """Download the jars that are missing or damaged. When none is, nothing is sent or written."""
    missing = await asyncio.to_thread(lambda: [jar for jar in jars if not jar.is_in(folder)])
    if not missing:
        return
    from jgo.constants import MAVEN_CENTRAL_URL  # slow to import, and needed only for the first download

    total = sum(jar.size for jar in missing)
    with progress_bar(f"Downloading Neo4j {NEO4J_VERSION} ({total / 1e6:.0f} MB, once)") as show:
        received = 0

        def advance(count: int) -> None:
            nonlocal received
            received += count
            show(received, total)

        await _download_all(missing, folder, repository or MAVEN_CENTRAL_URL, advance)


async def _download_all(
    jars: Sequence[Jar], folder: Path, repository: str, advance: Callable[[int], None]
) -> None:
    queue = iter(sorted(jars, key=lambda jar: -jar.size))

    async def work(client: httpx.AsyncClient) -> None:
        for jar in queue:
            await _download(client, jar, folder, advance)

    try:
        async with (
            httpx.AsyncClient(base_url=repository, follow_redirects=True, timeout=60) as client,
            asyncio.TaskGroup() as workers,
        ):
            for _ in range(PARALLEL_DOWNLOADS):
                workers.create_task(work(client))
    except* StartupError as failures:
        raise failures.exceptions[0] from None
    except* OSError:
        raise StartupError(
            f"Cannot write Neo4j to {folder}. Free some space, or set another MEMORY_CACHE_DIR."
        ) from None


async def _download(
    client: httpx.AsyncClient, jar: Jar, folder: Path, advance: Callable[[int], None]
) -> None:
    cause = ""
    for attempt in range(ATTEMPTS):
        await asyncio.sleep(attempt / 4)
        content = bytearray()
        try:
            async with client.stream("GET", jar.path) as response:
                response.raise_for_status()
                async for chunk in response.aiter_bytes():
                    content += chunk
                    advance(len(chunk))
                    if len(content) > jar.size:
                        break
        except httpx.HTTPStatusError as error:
            cause = f"HTTP {error.response.status_code}"
        except httpx.HTTPError as error:
            cause = "certificate not trusted" if "CERTIFICATE" in str(error) else type(error).__name__
        else:
            if hashlib.sha256(content).hexdigest() == jar.sha256:
                _save(folder / jar.name, content)
                return
            cause = "its checksum is wrong"
        advance(-len(content))
    raise StartupError(
        f"Could not download {jar.name} from {client.base_url.host} ({cause}). "
        "Start again to resume, or set MEMORY_MAVEN_URL to a mirror."
    )


def _save(path: Path, content: bytearray) -> None:
    # Servers that share a cache may download at once, so each writes under a name of its own.
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_suffix(f".{secrets.token_hex(4)}.part")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
