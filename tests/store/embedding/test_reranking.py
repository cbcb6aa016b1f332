import shutil

import onnx
import pytest

from finagent_memory.schema.errors import StartupError
from finagent_memory.store.embedding.reranker import Reranker, blend
from finagent_memory.store.search.ranking import Hit

COUNTS_SECOND_TEXT = """
<ir_version: 8, opset_import: ["": 13]>
count (int64[1, n] input_ids, int64[1, n] token_type_ids) => (float[1, 1] logits) {
    second = Cast<to = 1>(token_type_ids)
    logits = ReduceSum(second)
}
"""


def scored(*scores):
    return [Hit(position, score, None, {"keyword": score}) for position, score in enumerate(scores)]


async def test_each_text_is_paired_with_the_query_and_cut_to_fit(minilm_folder, tmp_path):
    shutil.copy(minilm_folder / "tokenizer.json", tmp_path)
    onnx.save(onnx.parser.parse_model(COUNTS_SECOND_TEXT), tmp_path / "model.onnx")
    reranker = Reranker(str(tmp_path), cache_dir=tmp_path)

    assert await reranker.scores("why", ["oil", "oil and gold", "oil " * 9999]) == [2, 4, 381]
    await reranker.aclose()


def test_an_embedding_model_is_refused_as_a_reranker(minilm_folder, tmp_path):
    with pytest.raises(StartupError, match="cross-encoder"):
        Reranker(str(minilm_folder), cache_dir=tmp_path)


def test_both_opinions_count_and_unread_hits_stay_behind():
    blended = blend(scored(3.0, 2.8, 1.0, 0.9), [-8.0, 4.0, -2.0])

    assert [hit.position for hit in blended] == [1, 0, 2, 3]
    assert [hit.score for hit in blended] == pytest.approx([4.8, 3.0, 2.0, 0.9])
    assert all(sum(hit.parts.values()) == pytest.approx(hit.score) for hit in blended)


def test_the_reranker_decides_between_equal_hits_and_equal_scores_change_nothing():
    assert [hit.position for hit in blend(scored(1.0, 1.0), [0.0, 1.0])] == [1, 0]
    assert blend(scored(2.0, 1.0), [5.0, 5.0]) == scored(2.0, 1.0)
    assert blend([], []) == []
