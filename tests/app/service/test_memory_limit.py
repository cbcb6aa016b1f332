import platform
import subprocess
import sys

import pytest

from finagent_memory.app.service import memory_limit

GB = 10**9

# Prints how many MB stay resident after a thread has used and freed 40 MiB.
FREEING_IN_A_THREAD = """
import asyncio, ctypes, sys, psutil
from finagent_memory.app.service.memory_limit import release_free_memory

def work():
    for _ in range(3):
        len([b"x" * (20 * 2**20) for _ in range(2)])

async def main():
    releasing = sys.argv[1] == "True" and asyncio.create_task(release_free_memory())
    await asyncio.sleep(0)
    before = psutil.Process().memory_info().rss
    await asyncio.to_thread(work)
    ctypes.CDLL(None).malloc_trim(0)
    print((psutil.Process().memory_info().rss - before) // 10**6)

asyncio.run(main())
"""


@pytest.mark.parametrize(("limit", "budget"), [("max", 2048), (8 * GB, 2048), (GB, 75), (GB // 2, 64)])
def test_the_caches_shrink_to_fit_a_containers_limit(tmp_path, monkeypatch, limit, budget):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(memory_limit, "_CONTAINER_LIMITS", [tmp_path / "missing", tmp_path / "memory.max"])

    assert memory_limit.cache_budget_mb(2048, other_caches_mb=20) == budget


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It is glibc that keeps freed memory.")
def test_under_a_limit_a_thread_gives_back_the_memory_that_it_frees():
    def kept(releasing):
        return int(subprocess.check_output([sys.executable, "-c", FREEING_IN_A_THREAD, str(releasing)]))

    assert kept(releasing=True) < 10 < kept(releasing=False)
