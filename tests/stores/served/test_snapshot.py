import numpy as np

from twinseek.stores.served.snapshot import Candidate, GenerationCache, ServedSnapshot


def test_a_candidate_is_fetched_once():
    class Counting(ServedSnapshot):
        fetch_passages = None

        def fetch_candidates(self, rows):
            fetched.append(rows)
            return {row: Candidate(f"d{9 - row}", 0, b"", np.float16([row, 1]).tobytes()) for row in rows}

    fetched, snapshot = [], Counting()
    assert snapshot.keys(np.array([2, 1, 2])) == [("d7", 0), ("d8", 0), ("d7", 0)]
    assert snapshot.vectors(np.array([1, 3])).tolist() == [[1, 1], [3, 1]]
    assert snapshot.order(np.array([1, 2, 3])).tolist() == [2, 1, 0]
    assert fetched == [[2, 1], [3]]


def test_an_answer_is_kept_for_its_generation_and_key_alone():
    cache, answers = GenerationCache(), iter(range(9))
    asked = [(1, None), (1, None), (1, "other"), (2, None), (1, None)]
    assert [cache.get(generation, answers.__next__, key) for generation, key in asked] == [0, 0, 1, 2, 3]
