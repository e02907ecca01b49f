"""The default ranking: its kernel against a NumPy twin, and what it must never do."""

import numpy as np
import pytest

from tests.samples import corpus, ids
from twinseek.retrieval.auto import features
from twinseek.retrieval.features import WEIGHTS
from twinseek.retrieval.options import Options


def test_lift_and_neighbours_agree_with_numpy(new_index):
    documents = corpus(300)
    vectors = {document["id"]: document["vector"] / np.linalg.norm(document["vector"]) for document in documents}
    with new_index(documents).searcher.open("badum kolak", Options(vector=np.ones(16))) as search:
        candidates = search.retriever.gather(search.query, 100, None)
        values, keys = features(candidates), search.snapshot.keys(candidates.keys)
    cosines = np.array(list(vectors.values())) @ np.full(16, 0.25)
    offsets = np.array([vectors[id] for id, _ in keys]) - np.mean(list(vectors.values()), axis=0)
    assert values["dense"] == pytest.approx(offsets @ np.full(16, 0.25) / cosines.std(), abs=5e-3)

    scores = sum(WEIGHTS[name] * values[name] for name in WEIGHTS.keys() - {"lift", "neighbours"})
    pool = np.argsort(-scores)[:48]
    directions = offsets[pool] / np.linalg.norm(offsets[pool], axis=1, keepdims=True)
    alike = np.maximum(directions @ directions.T, 0) ** 3 * (1 - np.eye(48))
    gaps = np.maximum(scores[pool] - scores[pool, None], 0)
    gain = np.minimum(1.3 / (alike.sum(axis=1) + 0.3), 0.8 / ((alike * (gaps > 0)).sum(axis=1) + 1e-9))
    assert values["lift"][pool] == pytest.approx(gain * (alike * gaps).sum(axis=1), abs=5e-3)
    nearness = sum(WEIGHTS[name] * values[name][pool] for name in ("dense", "closeness"))
    expected = alike**2 @ nearness / (alike**2).sum(axis=1) - nearness
    assert values["neighbours"][pool] == pytest.approx(expected, abs=2e-2)
    assert not np.delete(values["lift"], pool).any()


@pytest.mark.parametrize(("holders", "siblings"), [(1, 1), (1, 60), (30, 1), (30, 30)])
def test_a_sibling_never_passes_the_passages_that_match_better(new_index, holders, siblings):
    def page(id, code):
        return {"id": id, "text": f"what to do about error {code} on the pump", "vector": np.arange(16)}

    index = new_index(corpus(200) + [page(f"right{n}", "E4471") for n in range(holders)])
    index.add([page(f"other{n}", f"E{n + 1000}") for n in range(siblings)])
    hits = index.search("how to fix error E4471", holders, vector=np.arange(16) + 1)
    assert ids(hits) == sorted(f"right{n}" for n in range(holders))
    assert len({hit.score for hit in hits}) == 1


@pytest.mark.parametrize(("alpha", "mode"), [(0, "sparse"), (1, "dense")])
def test_the_ends_of_alpha_are_the_channels(new_index, alpha, mode):
    index, options = new_index(corpus(300)), {"query": "badum kolak", "vector": np.ones(16)}
    assert ids(index.search(alpha=alpha, **options)) == ids(index.search(mode=mode, **options))
