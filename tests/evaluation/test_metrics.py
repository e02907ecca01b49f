import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from twinseek.evaluation.differences import difference
from twinseek.evaluation.kinds import kind_of
from twinseek.evaluation.metrics import measure

ids = st.sampled_from([f"d{number}" for number in range(25)])


@given(st.lists(ids, unique=True, min_size=1), st.dictionaries(ids, st.integers(0, 4), min_size=1), st.integers(1, 30))
def test_metrics_agree_with_pytrec_eval(ranking, grades, k):
    names = [f"ndcg_cut.{k}", f"recall.{k}", "recip_rank", f"map_cut.{k}", f"P.{k}"]
    run = {"q": {id: -float(rank) for rank, id in enumerate(ranking[:k])}}
    expected = pytrec_eval.RelevanceEvaluator({"q": grades}, set(names)).evaluate(run)["q"]
    assert measure(ranking, grades, k) == pytest.approx([expected[name.replace(".", "_")] for name in names])


@pytest.mark.parametrize("count", [2, 3, 5, 14, 50, 1_000, 100_000])
def test_the_interval_is_students(count):
    scores, baseline = 0.5 + 0.02 * np.random.default_rng(count).random((2, count))
    found, expected = difference(scores, baseline), stats.ttest_rel(scores, baseline).confidence_interval()
    assert (found.low - found.mean, found.high - found.mean) == pytest.approx(np.array(expected) - found.mean, rel=1e-3)
    assert (found.wins, found.losses) == ((scores > baseline).sum(), (scores < baseline).sum())


@pytest.mark.parametrize(("count", "clear"), [(1, False), (5, False), (6, True)])
def test_a_sweep_of_a_few_queries_is_no_clear_difference(count, clear):
    assert difference(np.ones(count), np.zeros(count)).is_gain is clear
    assert difference(np.zeros(count), np.ones(count)).is_loss is clear


@pytest.mark.parametrize(
    ("kind", "queries"),
    {
        "identifier": ["PAY-4021", "max_wal_size", "fetchRow", "C++", "--dry-run", "os.path", "4021", "SSO", "E11 E12"],
        "mixed": ["what does PAY-4021 mean?", "PCI-DSS tokenization", "upgrade to 1.2.3", "call fetchRow()"],
        "natural language": [
            "refund",
            "high-speed flow, e.g. in 2020",
            "the 3rd of 12 steps",
            "is DNA stable?",
            "退款",
        ],
    }.items(),
)
def test_kinds_of_query(kind, queries):
    assert {query: kind_of(query) for query in queries} == dict.fromkeys(queries, kind)
