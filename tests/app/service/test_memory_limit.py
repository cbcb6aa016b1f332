import pytest

from finagent_memory.app.service import memory_limit

GB = 10**9


@pytest.mark.parametrize(
    ("limit", "budget"), [("max", 2 * GB), (8 * GB, 2 * GB), (GB, 80 * 10**6), (GB // 2, 64 * 2**20)]
)
def test_the_caches_shrink_to_fit_a_containers_limit(tmp_path, monkeypatch, limit, budget):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(memory_limit, "_CONTAINER_LIMITS", [tmp_path / "missing", tmp_path / "memory.max"])

    assert memory_limit.cache_budget(2 * GB, other_caches=20 * 10**6) == budget
