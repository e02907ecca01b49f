import pytest

from tests.conftest import MINILM
from tests.samples import corpus, ids
from twinseek import TwinseekError


class Longest:
    def score(self, query, texts):
        return list(map(len, texts))


def test_the_weight_runs_from_the_fused_order_to_the_rerankers(new_index):
    index = new_index(corpus(200, dimensions=0))
    fused = index.search("badop kolak", 30)
    assert ids(index.search("badop kolak", 30, rerank=Longest(), rerank_weight=0)) == ids(fused)
    alone = index.search("badop kolak", 30, rerank=Longest(), rerank_weight=1)
    assert ids(alone) == ids(sorted(fused[:20], key=lambda hit: -len(hit.text)) + fused[20:])
    assert alone[0].stages["rerank"] == (1, len(alone[0].text))
    blended = index.search("badop kolak", 30, rerank=Longest())
    assert ids(fused) != ids(blended) != ids(alone)
    assert [hit.score for hit in blended] == sorted((hit.score for hit in blended), reverse=True)
    pages = [index.search("badop kolak", 6, offset=offset, rerank=Longest()) for offset in range(0, 30, 6)]
    assert [id for page in pages for id in ids(page)] == ids(blended)


def test_blending_leaves_an_identifiers_holder_first(new_index):
    index = new_index([{"id": "holder", "text": "KT-1700"}, {"id": "wordy", "text": "KT models from 1700 watts " * 9}])
    assert ids(index.search("KT-1700", rerank=Longest(), rerank_weight=0.9)) == ["holder", "wordy"]


def test_the_default_cross_encoder(new_index):
    texts = {"answer": "About 3.7 million people live in Berlin.", "echo": "How many people like to live in Berlin?"}
    index = new_index([{"id": id, "text": text} for id, text in texts.items()], MINILM)
    assert ids(index.search("how many people live in Berlin", rerank=True, rerank_weight=1)) == ["answer", "echo"]


def test_a_reranker_that_gives_too_few_scores_is_named(new_index):
    class Lazy:
        def score(self, query, texts):
            return [1.0]

    with pytest.raises(TwinseekError, match="one finite score for each"):
        new_index(corpus(50, dimensions=0)).search("badak", rerank=Lazy())
