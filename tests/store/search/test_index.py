import sys
import tracemalloc

import numpy as np
import pytest

from finagent_memory.store.search.index import SearchIndex
from finagent_memory.store.search.ranking import nearest, rank
from finagent_memory.store.search.vectors import dot_products
from tests.store.search.rows import Row, corpus_of, query, vector


def test_rows_keep_their_numbers_past_the_largest_segment():
    rows = [Row(str(n % 1000)) for n in range(140_000)]

    hits = rank(corpus_of(rows), query("7", limit=1000))

    assert sorted(hit.position for hit in hits) == list(range(7, 140_000, 1000))


@pytest.mark.parametrize("erased", [5, 299], ids=["old", "recent"])
def test_an_erased_row_loses_its_terms_and_its_vector(erased):
    rows = [Row("filler", vector(0, 9))] * 300
    rows[erased] = rows[100] = Row("secret", vector(9, 0))
    before, after = corpus_of(rows, 2), corpus_of(rows, 2)
    after.parts = before.parts

    def matches(corpus):
        by_keyword = {hit.position for hit in rank(corpus, query("secret"))}
        return by_keyword, {position for position, _ in nearest(corpus, vector(9, 0), 10, 0.5)}

    assert matches(before) == ({erased, 100}, {erased, 100})
    before.parts[0][0].erase(erased)
    assert matches(after) == ({100}, {100})


def test_a_vector_of_another_size_is_refused():
    with pytest.raises(ValueError, match="4 dimensions"):
        SearchIndex(4).add("text", bytes(6))


def test_a_short_memory_takes_under_560_bytes_and_the_index_knows_it():
    texts = [f"Stocks close higher as trader {n % 500} weighs the outlook for rates" for n in range(3000)]
    corpus_of([Row(text) for text in texts])  # fills the shared cache of words
    tracemalloc.start()
    corpus = corpus_of([Row(text, bytes(384)) for text in texts], 384)
    rank(corpus, query("stocks"))
    index = corpus.parts[0][0]
    del corpus
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert used / len(texts) < 560
    assert index.nbytes == pytest.approx(used, rel=0.1)


def test_scanning_loses_no_reference_to_none():
    vectors = np.ones((4, 8), np.int8)
    before = sys.getrefcount(None)
    for _ in range(1000):
        dot_products(vectors, vectors[:1])

    assert sys.getrefcount(None) > before - 500
