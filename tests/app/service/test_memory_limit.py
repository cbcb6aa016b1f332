import pytest

from finagent_memory.app.service import memory_limit

GB = 10**9


@pytest.mark.parametrize(("limit", "budget"), [("max", 2048), (8 * GB, 2048), (GB, 75), (GB // 2, 64)])
def test_the_caches_shrink_to_fit_a_containers_limit(tmp_path, monkeypatch, limit, budget):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(memory_limit, "_CONTAINER_LIMITS", [tmp_path / "missing", tmp_path / "memory.max"])

    assert memory_limit.cache_budget_mb(2048, other_caches_mb=20) == budget
